mcpServers:
  files: { command: node, args: [server.js] }
