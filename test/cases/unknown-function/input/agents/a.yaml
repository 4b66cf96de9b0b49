name: a
signature: 'question -> answer'
functions:
  - module: email
    only: [sendEmail, sendEmial]
