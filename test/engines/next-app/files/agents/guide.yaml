name: guide
signature: "question:string -> answer:string"
systemPrompt: You are the guide.
functions:
  - name: capitalOf
    description: Names a country's capital.
    signature: "country:string -> city:string"
    handler: ./atlas.ts#capitalOf
  - runtime: javascript
