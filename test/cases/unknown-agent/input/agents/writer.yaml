name: writer
description: Writes.
signature: 'topic:string, length:integer, tone:class "warm, cold" -> text'
