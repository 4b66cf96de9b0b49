import type { JsonSchema } from "../../contract/json.js";

export interface StringMap {
  readonly [name: string]: string;
}

/** A server that runs as a child process. Its strings may hold `${NAME}`. */
export interface StdioSettings {
  readonly command: string;
  readonly args?: readonly string[];
  readonly env?: StringMap;
  /** Relative to the project root, which is the default. */
  readonly cwd?: string;
}

/** A server that speaks streamable HTTP. Its strings may hold `${NAME}`. */
export interface HttpSettings {
  readonly url: string;
  readonly headers?: StringMap;
}

export type TransportSettings = StdioSettings | HttpSettings;

export interface ToolSchemas {
  readonly inputSchema: JsonSchema;
  readonly outputSchema?: JsonSchema;
}

/** A tool as a server lists it, and as the lock file holds it. */
export interface ListedTool extends ToolSchemas {
  readonly name: string;
  readonly description?: string;
}

export interface McpServerConfig {
  /** Its key under `mcpServers`. */
  readonly name: string;
  readonly transport: TransportSettings;
  /** The locked schemas, by the tool's name on the server. */
  readonly tools: { readonly [tool: string]: ToolSchemas };
}
