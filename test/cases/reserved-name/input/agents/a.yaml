name: a
signature: 'question -> answer'
functions:
  - name: discover
    description: Does it.
    signature: 'x -> y'
  - name: f
    description: Does it.
    signature: 'x -> y'
    namespace: companion
  - name: companion__spawnAgent
    description: Does it.
    signature: 'x -> y'
