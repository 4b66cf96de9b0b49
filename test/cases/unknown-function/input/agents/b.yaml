name: b
signature: 'question -> answer'
functions:
  - function: email.read
  - agent: writer
    forwardTools: [checkTon]
