name: a
signature: 'question -> answer'
functions:
  - module: emails
