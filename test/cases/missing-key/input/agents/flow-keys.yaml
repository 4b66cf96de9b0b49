name: flow-keys
signature: 'topic:string -> reply:string'
functions:
  - { name: pay, description: Pays., signature: 'amount:number -> receipt' }
steps:
  - function: pay
  - loop:
      - { id: count, value: (count ?? 0) + 1 }
      - break: count > 2
  - else: []
  - return: {}
