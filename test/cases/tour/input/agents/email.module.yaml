namespace: email
title: Email
functions:
  - name: sendEmail
    description: Sends an email.
    signature: 'to:string(format email), body:string ->'
    approval: required
    timeoutMs: 5000
  - name: listInbox
    description: Lists unread subjects.
    signature: '-> subjects:string[]'
