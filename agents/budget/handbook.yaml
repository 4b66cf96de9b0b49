name: handbook
description: Answers a question from a staff handbook.
# On Claude and Nova, the prompt up to `text` is cached, so each further question pays a fraction for it.
signature: "text:string(cache), question:string -> answer:string"
systemPrompt: Answer from the handbook, in one sentence. Work out days of leave with leaveLeft.
functions:
  - name: leaveLeft
    description: Gives the days of leave that are left of a year's allowance.
    signature: "allowance:integer, taken:integer -> days:integer"
    handler: ./handlers.ts#leaveLeft
    idempotent: true
