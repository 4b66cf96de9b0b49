name: duplicate
signature: 'question -> answer'
maxTurns: 3
maxTurns: 4
