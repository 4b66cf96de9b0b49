import type { Environment, ToolConnections, ToolSource } from "../../contract/definition.js";
import { ConnectionPool, type McpServerConfig } from "./pool.js";

export type { HttpSettings, StdioSettings } from "../settings.js";
export type { McpServerConfig } from "./pool.js";
export type { ToolSchemas } from "./tool-list.js";

/** Describes an MCP server. Nothing is loaded, read or started before the first call to one of its tools. */
export function mcpServer(config: McpServerConfig): ToolSource {
  return {
    name: config.name,
    credentials: "mcp",
    open: (env: Environment): ToolConnections => new ConnectionPool(config, env),
  };
}
