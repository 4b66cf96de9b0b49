name: desk
description: Handles an order.
signature: "task:string, attachment?:string -> reply:string, total?:number"
maxTurns: 320
functions:
  - name: lookUp
    description: Reads a record.
    signature: "key:string -> text:string"
    idempotent: true
  - name: charge
    description: Takes a payment.
    signature: "amount:number -> receipt:string"
  - name: refund
    description: Gives money back.
    signature: "order:string -> refunded:boolean"
    approval: required
  - agent: writer
    forwardTools: true
  - agent: buyer
