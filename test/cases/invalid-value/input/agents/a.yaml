name: a
signature: 'question -> answer'
maxTurns: 0
clarification: no
description:
contextFields: question
functions:
  - name: f
    description: Does it.
    signature: 'x -> y'
    approval: requierd
    timeoutMs: 5s
    handler: handlers
  - search
