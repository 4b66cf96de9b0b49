name: a
signature: 'question -> answer'
instructions: Be brief.
maxSteps: 3
tools: []
