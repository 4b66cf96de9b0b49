name: flow-helper
signature: 'topics:string[] -> note:string'
