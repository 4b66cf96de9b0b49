name: a
signature: 'question -> answer'
