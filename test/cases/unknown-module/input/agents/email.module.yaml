namespace: email
functions:
  - name: send
    description: Does it.
    signature: 'x -> y'
