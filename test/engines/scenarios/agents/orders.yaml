name: orders
signature: "keys:string[] -> reply:string"
functions:
  - { name: lookUp, description: Reads a record., signature: "key:string -> text:string", idempotent: true }
  - name: charge
    description: Takes a payment.
    signature: "amount:number -> receipt:string"
    approval: { when: amount > 100 }
steps:
  - { if: keys.length == 0, then: [fail: There is nothing to do.] }
  - say: Reading {{keys.length}} orders.
  - id: found
    each: keys
    as: key
    concurrency: 2
    do:
      - { id: order, function: lookUp, inputs: { key: key } }
      - { function: charge, inputs: { amount: order.text.length } }
  - { id: tip, ask: How large a tip?, type: number }
  - { id: paid, function: charge, inputs: { amount: tip } }
  - max: 3
    loop:
      - { id: note, agent: clerk, thread: notes, inputs: { last: note.text } }
      - break: note.text == "good"
  - return:
      reply: { $text: "{{found.map(one => one.receipt).join()}} {{paid.receipt}} {{note.text}}, as first released" }
