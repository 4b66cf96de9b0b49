name: brief
signature: "task:string, document?:string, photo?:image -> reply:string"
context: "tenant:string"
historyRounds: 2
functions:
  - { name: lookUp, description: Reads a record., signature: "key:string -> text:string", idempotent: true }
  - { name: refund, description: Gives money back., signature: "key:string -> text:string", approval: required }
