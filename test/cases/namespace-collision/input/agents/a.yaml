name: a
signature: 'question -> answer'
functions:
  - namespace: kb
    functions:
      - name: f
        description: Does it.
        signature: 'x -> y'
  - namespace: kb
    functions:
      - name: f
        description: Does it.
        signature: 'x -> y'
