name: b
signature: 'report -> answer'
contextFields: [report]
systemPrompt: Read {{report}}.
functions:
  - namespace: outer
    functions:
      - namespace: inner
        functions: []
