name: two
signature: 'question -> answer'
---
name: three
