name: helpdesk
signature: "question:string, customerId:string -> reply:string"
systemPrompt: You are the helpdesk.
functions:
  - name: findOrder
    description: Finds an order.
    signature: "order:string -> state:string"
    idempotent: true
    handler: ./orders.ts#findOrder
  - name: refund
    description: Refunds an amount.
    signature: "amount:number, customerId:string -> paid:boolean"
    inputs: { customerId: customerId }
    approval: required
    handler: ./orders.ts#refund
