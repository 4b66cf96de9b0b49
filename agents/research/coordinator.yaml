name: coordinator
description: Answers a broad question by setting researchers to work side by side.
signature: "question:string -> answer:string"
systemPrompt: |
  Spawn one named researcher for each topic, then wait for all of them.
  For a follow-up question, message the researcher who already knows that topic.
persistentAgents:
  - { agent: researcher, mode: non-blocking, awaitable: true, forwardTools: true }
