namespace: email
title: Email
description: Sends mail to customers.
functions:
  - name: sendEmail
    description: Emails this customer.
    signature: "customerId:string, subject:string(max 120), body:string -> messageId:string"
    inputs: { customerId: customerId }
