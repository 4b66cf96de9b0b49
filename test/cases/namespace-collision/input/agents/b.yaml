name: b
signature: 'question -> answer'
functions:
  - name: kb
    description: Does it.
    signature: 'x -> y'
  - name: find
    description: Does it.
    signature: 'x -> y'
    namespace: kb
