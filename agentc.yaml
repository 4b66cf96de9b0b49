bindings: ./agents/host.ts
models:
  main: { provider: anthropic, model: claude-sonnet-4-5, maxOutputTokens: 4096 }
mcpServers:
  files:
    command: node
    args: [node_modules/@modelcontextprotocol/server-filesystem/dist/index.js, agents/workshop/orders]
apis:
  shop:
    spec: ./agents/shop/openapi.yaml
    baseURL: "${SHOP_URL}"
    headers: { Authorization: "Bearer ${SHOP_TOKEN}" }
