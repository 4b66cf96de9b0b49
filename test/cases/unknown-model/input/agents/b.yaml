name: b
signature: 'question -> answer'
model: subagnet
