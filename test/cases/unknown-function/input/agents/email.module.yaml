namespace: email
functions:
  - name: sendEmail
    description: Does it.
    signature: 'x -> y'
