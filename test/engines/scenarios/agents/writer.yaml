name: writer
description: Drafts a text.
signature: "topic:string -> draft:string, words:integer"
functions:
  - name: checkTone
    description: Rates a text.
    signature: "text:string -> polite:boolean"
    idempotent: true
