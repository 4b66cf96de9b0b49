name: flow-rules
signature: 'topics:string[] -> reply:string'
model: main
functions:
  - { name: pay, description: Pays., signature: 'amount:number -> receipt' }
steps:
  - { function: pay, inputs: { amount: 1 }, retries: 2 }
  - break: true
  - { each: topics, do: [{ agent: flow-helper, thread: notes }] }
  - fail: Not yet.
  - say: Goodbye.
