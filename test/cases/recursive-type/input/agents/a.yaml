name: a
signature: 'question -> tree:Node'
types:
  Node: 'label, edges:Edge[]'
  Edge: 'to:Node'
