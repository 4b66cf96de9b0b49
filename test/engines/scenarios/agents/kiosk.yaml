name: kiosk
description: Handles an order, with hooks and a limit on model calls.
signature: "task:string -> reply:string"
functions:
  - name: lookUp
    description: Reads a record.
    signature: "key:string -> text:string"
    idempotent: true
  - name: charge
    description: Takes a payment.
    signature: "amount:number -> receipt:string"
  - name: tip
    description: Leaves a tip.
    signature: "->"
    approval: conditional
  - name: consult
    description: Asks an agent that its handler runs.
    signature: "-> text:string"
  - agent: clerk
