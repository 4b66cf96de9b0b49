name: critic
description: Judges a slogan.
signature: "slogan:string -> passed:boolean, advice?:string"
systemPrompt: Pass a slogan only if it has at most six words and no cliché.
functions:
  - name: measure
    description: Counts a slogan's words and finds its clichés.
    signature: "slogan:string -> words:integer, cliches:string[]"
    inputs: { slogan: slogan }
    handler: ./measure.ts#measure
    idempotent: true
