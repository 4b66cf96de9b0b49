# Every part of the language that needs no MCP server and no sandbox.
name: desk
description: Answers a customer's question about an order.
signature: 'question:string, customerId:string, photo?:image -> reply:string, refund?:Money, notes!:string'
context: 'tenantId:string'
systemPrompt: |
  You are helping customer {{customerId}}.
  Reply in JSON like {"a": 1}, never like \{{this}}.
maxTurns: 12
types:
  Policy: 'id:string, title:string "What customers call it", tags:string(minItems 1)[]'
functions:
  - namespace: kb
    title: Knowledge base
    description: Store policies.
    selectionCriteria: Questions about refunds or shipping.
    alwaysInclude: true
    functions:
      - name: findPolicy
        description: Finds the policies on a topic.
        signature: 'topic:string(min 2), tenant:string -> policies:Policy[]'
        inputs: { tenant: context.tenantId }
        idempotent: true
      - name: today
        description: Gives today's date.
        signature: '-> day:date'
        handler: ./handlers.ts#today
  - namespace: team
    functions:
      - agent: writer
        inputs: { customer: customerId }
        forwardTools: [checkTone]
  - module: email
    only: [sendEmail]
persistentAgents:
  - { agent: researcher, mode: non-blocking, awaitable: true }
