name: a
functions:
  - name: find
    signature: 'x -> y'
  - agent: b
