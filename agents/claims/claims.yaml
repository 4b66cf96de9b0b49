name: claims
description: Settles an insurance claim that arrives by email.
signature: "email:string -> reply:string, paid?:number"
functions:
  - name: lookUpPrice
    description: Finds what an item costs new.
    signature: "item:string -> price:number"
    handler: ./handlers.ts#lookUpPrice
    idempotent: true
  - name: addUp
    description: Adds amounts of money.
    signature: "amounts:number[] -> total:number"
    handler: ./handlers.ts#addUp
    idempotent: true
  - name: pay
    description: Pays a claim.
    signature: "amount:number -> receipt:string"
    handler: ./handlers.ts#pay
    approval: { when: amount > 500 }
  - name: checkLetter
    description: Finds what a letter leaves out.
    signature: "text:string, receipt:string -> problems:string[]"
    handler: ./handlers.ts#checkLetter
    idempotent: true
steps:
  - { id: claim, agent: intake }
  - if: claim.items.length == 0
    then:
      - return: { reply: { $text: Please tell us what was damaged. } }

  - id: inflated
    each: claim.items
    do:
      - { id: catalogue, function: lookUpPrice, inputs: { item: item.name } }
      - value: item.amount > catalogue.price
  - { id: sum, function: addUp, inputs: { amounts: claim.items.map(item => item.amount) } }
  - if: inflated.includes(true)
    then:
      - { id: sure, ask: "An item costs less new. Pay {{sum.total}} euros all the same?", type: boolean }
      - { if: "!sure", then: [fail: The claim was refused.] }

  - { id: payment, function: pay, inputs: { amount: sum.total } }
  - say: Paid {{sum.total}} euros, receipt {{payment.receipt}}.

  - max: 3
    loop:
      - id: letter
        agent: correspondent
        thread: letter
        inputs: { amount: sum.total, receipt: payment.receipt, problems: review.problems }
      - { id: review, function: checkLetter, inputs: { text: letter.text, receipt: payment.receipt } }
      - break: review.problems.length == 0
    else: []
  - return: { reply: letter.text, paid: sum.total }
