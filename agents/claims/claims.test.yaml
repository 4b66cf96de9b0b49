stubs:
  pay: { receipt: R-7 }
cases:
  - name: pays a dear claim once a person has agreed, and revises the letter
    input: { email: My bicycle and helmet are ruined. }
    replies:
      intake:
        - finish: { items: [{ name: bicycle, amount: 600 }, { name: helmet, amount: 90 }] }
      correspondent: [We have paid., "We have paid, receipt R-7."]
    answers: [true]
    decisions: { pay: true }
    expect:
      output: { reply: "We have paid, receipt R-7.", paid: 690 }
      messages: ["Paid 690 euros, receipt R-7."]
      steps:
        - claim
        - inflated
        - catalogue: { item: bicycle }
        - catalogue: { item: helmet }
          $result: { price: 55 }
        - sum
        - sure
        - payment: { amount: 690 }
        - letter
        - review
        - letter: { problems: [It does not give the receipt.] }
        - review

  - name: pays nothing when the clerk says no
    input: { email: My helmet is ruined. }
    stubs:
      intake: { items: [{ name: helmet, amount: 90 }] }
    answers: [false]
    expect:
      error: flow-failed
      errorMessage: refused
      steps: [claim, inflated, catalogue, sum, sure]

  - name: asks for details when nothing is claimed
    input: { email: Hello? }
    stubs:
      intake: { items: [] }
    expect:
      output: { reply: Please tell us what was damaged., paid: null }
      steps: [claim]
