name: a
description: Helps.
signature: 'question -> answer'
functions:
  - agent: b
