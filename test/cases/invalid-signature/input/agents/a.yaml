name: a
signature: >
  question!:string, age:number(min 9, max 1),
  code:string(pattern "[a-"), question
  -> picture:image, level:class "low, high, low", ok:boolean(min 1)
functions:
  - name: f
    description: Does it.
    signature: 'a:string b:string -> c'
  - name: g
    description: Does it.
    signature: 'user-name -> c'
  - name: h
    description: Does it.
    signature: 'a → b'
