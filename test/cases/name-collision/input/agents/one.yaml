name: x-y
signature: 'question -> answer'
