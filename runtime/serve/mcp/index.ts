// `@agentc/core/serve/mcp`: each agent as a tool of an MCP server.

export { type McpOptions, mcp } from "./protocol.js";
