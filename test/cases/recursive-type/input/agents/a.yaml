name: a
signature: 'question -> tree:Node'
types:
  Node: 'label, edge:Edge'
  Edge: 'to:Node'
  Value: 'Value | string'
  Folder: 'name, folders:object{ ...Folder }[]'
  Chain: 'next?:Chain(default {})'
