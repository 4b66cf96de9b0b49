name: a
signature: 'title:string(pattern "^(\w+\s?)+$") -> slug:string(pattern "^[a-z]+(-[a-z]+)*$")'
