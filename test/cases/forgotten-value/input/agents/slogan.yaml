name: slogan
signature: 'topic:string -> text:string'
functions:
  - { name: write, description: Writes a slogan., signature: 'topic:string -> text:string' }
  - { name: judge, description: Compares two slogans., signature: 'text:string, rival?:string -> isBetter:boolean' }
steps:
  - max: 3
    else: []
    loop:
      - { id: draft, function: write }
      - { id: verdict, function: judge, inputs: { text: draft.text, rival: best } }
      - if: verdict.isBetter
        then:
          - { id: best, value: draft.text }
  - return: { text: best ?? "" }
