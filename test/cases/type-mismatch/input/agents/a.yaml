name: a
signature: 'question?, words:number, mood:string -> answer'
context: 'tenant:string'
functions:
  - agent: writer
    inputs: { topic: question, length: words, tone: mood }
