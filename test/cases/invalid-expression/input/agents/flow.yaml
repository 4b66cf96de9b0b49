name: flow
signature: 'name:string, tags:string[], ready:boolean -> reply:string'
steps:
  - { if: ready and name != "", then: [] }
  - { if: name = "Ann", then: [] }
  - { if: tags.contains("new"), then: [] }
  - value: new Date()
  - value: '`Hello ${name}`'
  - say: |
      Hello {{ name | upper }},
      {{#if ready}}it is ready.
  - return: { reply: Thank you }
