name: a
signature: 'question -> answer'
systemPrompt: { file: ./Prompt.md }
functions:
  - name: f
    description: Does it.
    signature: 'x -> y'
    handler: ./handlers.ts#f
