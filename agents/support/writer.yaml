name: writer
description: Words a reply to a customer from a list of facts.
signature: "facts:string[] -> reply:string"
systemPrompt: Write a short, warm reply that holds every fact. Check its tone before you finish.
functions:
  - name: checkTone
    description: Lists what would make a draft sound cold or hard to read.
    signature: "draft:string -> problems:string[]"
    handler: ./tone.ts#checkTone
    idempotent: true
