name: a
signature: 'question -> answer'
types:
  Money: 'cents:integer'
functions:
  - name: my-tool
    description: Does it.
    signature: 'x -> y'
  - name: my_tool
    description: Does it.
    signature: 'x -> y'
  - name: b__c
    description: Does it.
    signature: 'x -> y'
    namespace: a
  - name: c
    description: Does it.
    signature: 'x -> y'
    namespace: a__b
