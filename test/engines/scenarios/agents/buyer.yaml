name: buyer
description: Buys an item.
signature: "item:string -> confirmation:string"
functions:
  - name: quote
    description: Reserves an item at a price.
    signature: "item:string -> price:number"
  - name: purchase
    description: Pays for an item.
    signature: "item:string -> id:string"
    approval: required
