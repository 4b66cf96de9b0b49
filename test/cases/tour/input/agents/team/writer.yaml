name: writer
description: Writes a friendly reply.
signature: 'facts:string[], customer:string -> text:string'
context: 'locale?:class "en, de"'
model: local
systemPrompt: { file: ./writer.md }
functions:
  - name: checkTone
    description: Rates the tone of a draft.
    signature: 'draft:string -> tone:Tone, score:number(min 0, max 1)'
  - function: email.sendEmail
    approval: conditional
