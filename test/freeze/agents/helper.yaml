name: helper
description: Does one small task.
signature: "task:string -> reply:string"
functions:
  - { name: lookUp, description: Reads a record., signature: "key:string -> text:string", idempotent: true }
  - { name: refund, description: Gives money back., signature: "key:string -> text:string", approval: required }
