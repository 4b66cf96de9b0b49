name: a
signature: 'count:int, title:String -> found:Polcy[], other:Invoice'
types:
  Policy: 'id, text'
