models:
  main: { provider: openai, model: gpt-5, maxTokens: 100 }
