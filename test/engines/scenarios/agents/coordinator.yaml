name: coordinator
description: Leads a piece of research.
signature: "task:string -> reply:string"
persistentAgents:
  - { agent: critic, mode: blocking }
  - { agent: researcher, mode: non-blocking, awaitable: true }
