name: a
signature: q -> r
