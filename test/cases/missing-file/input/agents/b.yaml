name: b
signature: 'question -> answer'
systemPrompt: { file: .\prompt.md }
