import type { Environment, ToolConnections, ToolServer } from "../../contract/definition.js";
import type { McpServerConfig } from "./config.js";
import { ConnectionPool } from "./pool.js";

export type { HttpSettings, McpServerConfig, StdioSettings, ToolSchemas } from "./config.js";

/** Describes an MCP server. Nothing is loaded, read or started before the first call to one of its tools. */
export function mcpServer(config: McpServerConfig): ToolServer {
  return {
    name: config.name,
    open: (env: Environment): ToolConnections => new ConnectionPool(config, env),
  };
}
