name: a
signature: q -> r
functions:
  - { name: look, description: Looks., signature: "-> text:string", handler: ./handlers.ts#look }
