name: a
signature: 'question -> answer'
functions:
  - mcp: file
