name: open
signature: 'question -> answer
maxTurns: 3
