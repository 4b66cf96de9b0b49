models:
  main: { provider: openai, model: gpt-5, apiKey: not-a-real-key }
mcpServers:
  crm:
    url: https://crm.example/mcp
    headers:
      Authorization: Bearer not-a-real-token
