name: b
signature: 'question -> answer'
