models:
  main: { provider: anthropic, model: claude-sonnet-4-5, fallback: [backup] }
  backup: { provider: openai, model: gpt-5, fallback: [main] }
  utility: { provider: openai, model: gpt-5-mini, fallback: [utility] }
