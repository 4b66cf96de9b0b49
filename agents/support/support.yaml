name: support
description: Answers a customer's question about an order.
signature: 'question:string, customerId:string -> reply:string, refund?:number(min 0) "The amount due back, in euros"'
systemPrompt: { file: ./support.md }
maxTurns: 12
types:
  Policy: "id:string, title:string, text:string"
  Order: "id:string, item:string, price:number, daysSinceDelivery:integer"
functions:
  - namespace: kb
    title: Knowledge base
    description: Store policies and the customer's orders.
    functions:
      - name: findPolicy
        description: Finds the policies on a topic.
        signature: "topic:string -> policies:Policy[]"
        idempotent: true
      - name: listOrders
        description: Lists this customer's orders.
        signature: "customerId:string -> orders:Order[]"
        inputs: { customerId: customerId }
        idempotent: true
  - module: email
  - namespace: team
    title: Specialists
    functions:
      - agent: writer
        forwardTools: [checkTone]
