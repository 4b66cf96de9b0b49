package: { name: "@acme/agents" }
