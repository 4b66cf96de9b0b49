name: parcels
description: Quotes and books parcels.
signature: "request:string -> answer:string"
context: "customerId:string"
functions:
  - { name: quote, tool: ./tools.ts#quote, idempotent: true }
  - name: book
    tool: ./tools.ts#book
    inputs: { customerId: context.customerId }
