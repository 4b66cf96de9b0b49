name: flow-reads
signature: 'order:object{ id:string, total:number }, tags:string[] -> reply:string'
steps:
  - say: 'Order {{order.di}} of {{later}}.'
  - { id: later, value: order.total }
  - { id: all, each: tags, do: [{ id: upper, value: item.toUpperCase() }] }
  - value: upper
  - parallel:
      - { id: one, value: 1 }
      - value: one + 1
  - { id: told, say: Done. }
  - value: told
  - return: { reply: thanks }
