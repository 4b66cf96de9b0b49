name: braces
signature: 'question -> answer'
systemPrompt: {{question}}
