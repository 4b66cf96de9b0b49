name: indent
signature: 'question -> answer'
functions:
  - name: f
     description: Does it.
