name: help desk
signature: 'question -> answer'
types:
  policy: 'id'
functions:
  - name: kb.find
    description: Does it.
    signature: 'x -> y'
  - name: findEveryPolicyThatMentionsRefundsOrShippingOrWarranty
    description: Does it.
    signature: 'x -> y'
    namespace: knowledge
