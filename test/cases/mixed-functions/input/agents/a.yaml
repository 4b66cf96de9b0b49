name: a
signature: 'question -> answer'
functions:
  - name: f
    description: Does it.
    signature: 'x -> y'
  - namespace: kb
    functions:
      - name: g
        description: Does it.
        signature: 'x -> y'
