name: maker
description: Writes a product slogan, and revises it until the critic passes it.
signature: "product:string -> slogan:string, drafts:integer(min 1)"
systemPrompt: |
  Write a slogan for {{product}}. Show each draft to the same critic, named "critic", who remembers the earlier ones.
  Finish only with a draft that has passed.
persistentAgents:
  - { agent: critic, mode: blocking, forwardTools: true }
