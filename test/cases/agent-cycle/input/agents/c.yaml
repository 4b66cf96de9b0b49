name: c
description: Helps.
signature: 'question -> answer'
functions:
  - agent: a
