name: prices
signature: 'currencies:string[] -> rates:number[]'
vars: { source: bank }
functions:
  - { name: rate, description: Looks up a rate., signature: 'source, currency?:string(default EUR) -> rate:number' }
steps:
  - id: found
    each: currencies
    as: currency
    do:
      - id: latest
        function: rate
        inputs: { source: vars.source }
        onError:
          - value: { rate: 1 }
      - value: latest.rate ?? 0
  - value: found.length
  - return: { rates: found }
