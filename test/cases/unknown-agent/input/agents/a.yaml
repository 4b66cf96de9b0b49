name: a
signature: 'question -> answer'
functions:
  - agent: writter
