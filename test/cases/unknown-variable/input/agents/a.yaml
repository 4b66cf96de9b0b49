name: a
signature: 'question -> answer'
context: 'tenantId'
systemPrompt: { file: ./a.md }
functions:
  - name: f
    description: Does it.
    signature: 'tenant, topic -> y'
    inputs: { tenant: tenantId, topics: question }
