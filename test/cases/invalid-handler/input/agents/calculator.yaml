name: calculator
signature: 'question:string -> answer:string'
functions:
  - { name: add, handler: ./handlers.ts#add }
