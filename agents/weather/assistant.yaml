name: assistant
description: Helps someone get ready for the day.
signature: "request:string -> answer:string"
functions:
  - agent: weather-planner
    forwardTools: true
