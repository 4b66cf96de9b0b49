package: { name: "@acme/agents" }
models:
  main: { provider: anthropic, model: claude-sonnet-4-5, maxOutputTokens: 4096 }
  local:
    provider: openai-compatible
    model: qwen3
    baseURL: "${LLM_URL:-http://127.0.0.1:8080/v1}"
    apiKey: ${LLM_KEY:-none}
