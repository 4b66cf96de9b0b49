name: scout
description: Works in the background.
signature: "task:string -> reply:string"
functions:
  - { name: refund, description: Gives money back., signature: "key:string -> text:string", approval: required }
  - agent: helper
persistentAgents:
  - { agent: helper, mode: blocking }
