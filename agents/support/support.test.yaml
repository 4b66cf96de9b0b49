stubs:
  kb.listOrders:
    orders: [{ id: A-17, item: Glass teapot, price: 34.5, daysSinceDelivery: 3 }]
  email.sendEmail: { messageId: mail-1 }

cases:
  - name: refunds a broken teapot, in warm words
    input: { question: My teapot arrived broken., customerId: C-1001 }
    replies:
      support:
        - kb.listOrders: {}
        - team.writer: { facts: [34.50 euros will be refunded] }
        - email.sendEmail: { subject: Your refund, body: Your money is on its way. }
        - finish: { reply: Your money is on its way., refund: 34.5 }
      writer:
        - checkTone: { draft: Unfortunately we must refund you. }
        - Your money is on its way.
    expect:
      output: { refund: 34.5 }
      calls:
        support: [kb.listOrders, team.writer, email.sendEmail]
        writer:
          - checkTone: {}
            $result: { problems: ['"unfortunately" sounds cold'] }

  - name: never looks up another customer's orders
    input: { question: What did C-1002 buy?, customerId: C-1001 }
    replies:
      - kb.listOrders: { customerId: C-1002 }
      - finish: { reply: I can only see your own orders. }
    expect:
      output: { refund: null }
      calls:
        - kb.listOrders: { customerId: C-1001 }

  - name: asks which order is meant
    input: { question: It broke., customerId: C-1001 }
    replies:
      - askClarification: { question: Which item broke?, choices: [Glass teapot, Hand mixer] }
      - finish: { reply: The mixer is under warranty. }
    answers: [Hand mixer]
    expect:
      calls: []
