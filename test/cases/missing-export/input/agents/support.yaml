name: support
signature: 'question:string -> reply:string'
functions:
  - name: findPolicy
    description: Finds the policies on a topic.
    signature: 'topic:string -> policies:string[]'
    handler: ./handlers.ts#findPolicy
  - name: refund
    description: Refunds an order.
    signature: 'orderId:string ->'
    handler: ./handlers.ts#refund
