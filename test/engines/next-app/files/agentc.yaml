models:
  main: { provider: openai-compatible, model: mock, baseURL: "${MODEL_URL}" }
