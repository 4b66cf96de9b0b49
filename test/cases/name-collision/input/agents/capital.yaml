name: A
signature: 'question -> answer'
