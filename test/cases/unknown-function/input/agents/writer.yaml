name: writer
description: Writes.
signature: 'topic:string, length:integer, tone:class "warm, cold" -> text'
functions:
  - name: checkTone
    description: Does it.
    signature: 'x -> y'
