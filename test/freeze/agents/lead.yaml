name: lead
signature: "task:string, document?:string, photo?:image -> reply:string"
context: "tenant:string"
functions:
  - { name: lookUp, description: Reads a record., signature: "key:string -> text:string", idempotent: true }
  - name: charge
    description: Takes a payment.
    signature: "key:string, tenant:string -> text:string"
    inputs: { tenant: context.tenant }
  - { name: refund, description: Gives money back., signature: "key:string -> text:string", approval: required }
  - agent: helper
persistentAgents:
  - { agent: scout, mode: non-blocking, awaitable: true }
