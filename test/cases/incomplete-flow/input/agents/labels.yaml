name: labels
signature: 'level:class "low, mid, high", note?:class "a, b", topic:string -> verdict:string'
steps:
  - switch: level
    cases:
      low: [say: Low.]
      high: [say: High.]
  - { switch: note, cases: { a: [], b: [] } }
  - { switch: topic, cases: { billing: [] } }
  - return: { verdict: level }
