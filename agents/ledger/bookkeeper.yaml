name: bookkeeper
description: Reads invoices one by one, and pays those that are due.
signature: "task:string -> report:string"
maxTurns: 200
compaction:
  instructions: Keep the number of the last invoice that was read.
functions:
  - name: readInvoice
    description: Gives an invoice's text.
    signature: "number:number -> text:string"
    idempotent: true
    handler: ./handlers.ts#readInvoice
  - name: payInvoice
    description: Pays an invoice.
    signature: "number:number -> receipt:string"
    handler: ./handlers.ts#payInvoice
