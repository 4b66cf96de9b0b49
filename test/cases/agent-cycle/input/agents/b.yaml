name: b
description: Helps.
signature: 'question -> answer'
persistentAgents:
  - agent: c
