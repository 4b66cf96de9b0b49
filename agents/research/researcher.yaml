name: researcher
description: Looks one topic up in the library.
signature: "topic:string -> findings:string, sources:string[]"
functions:
  - name: searchLibrary
    description: Finds the notes that hold all of some words.
    signature: "words:string[] -> notes:object{ id:string, text:string }[]"
    handler: ./library.ts#searchLibrary
    idempotent: true
