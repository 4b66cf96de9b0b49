name: branch
signature: 'amount:number -> verdict:string'
steps:
  - if: amount > 100
    then:
      - return: { verdict: { $text: large } }
