name: a
signature: 'question -> answer'
model: gpt-5
