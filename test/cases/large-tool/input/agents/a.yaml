name: a
signature: 'question -> answer'
functions:
  - api: shop
