name: flow-wires
signature: 'amount:string, level:class "low, high", note?:string -> reply:string'
functions:
  - { name: pay, description: Pays., signature: 'amount:number -> receipt' }
steps:
  - function: pay
  - { function: pay, inputs: { amount: amount } }
  - if: level == "hihg"
    then:
      - { id: payment, function: pay, inputs: { amount: 5 } }
  - { if: note, then: [say: '{{note}}'] }
  - return: { reply: payment.receipt }
