import { AgentError } from "../../api/errors.js";
import type { Environment, SourceCall, ToolConnections } from "../../contract/definition.js";
import type { JsonValue } from "../../contract/json.js";
import { retry, unlessAborted } from "../../support/async.js";
import { sourceArguments } from "../arguments.js";
import { Connection, StaleConnectionError } from "./connection.js";
import type { TransportSettings } from "./endpoint.js";
import type { ToolSchemas } from "./tool-list.js";

export interface McpServerConfig {
  /** Its key under `mcpServers`. */
  readonly name: string;
  readonly transport: TransportSettings;
  /** The locked schemas, by the tool's name on the server. */
  readonly tools: { readonly [tool: string]: ToolSchemas };
}

/** Long enough for a server that keeps state, such as a browser, to outlast a slow model call. */
export const IDLE_MS: number = 5 * 60_000;
export const MAX_IDLE_CONNECTIONS = 16;

interface PooledConnection {
  readonly key: string;
  readonly connection: Connection;
  openCalls: number;
}

/** The connections of one agent object to one server: one for each scope and set of headers. */
export class ConnectionPool implements ToolConnections {
  readonly #config: McpServerConfig;
  readonly #env: Environment;
  /** The entries that take new calls. */
  readonly #current = new Map<string, PooledConnection>();
  /** Longest idle first. */
  readonly #idle = new Map<PooledConnection, ReturnType<typeof setTimeout>>();
  /** Every entry that has not finished closing. */
  readonly #live = new Map<PooledConnection, Promise<void> | undefined>();

  constructor(config: McpServerConfig, env: Environment) {
    this.#config = config;
    this.#env = env;
  }

  async call(request: SourceCall): Promise<JsonValue> {
    const { name, tools } = this.#config;
    const locked = Object.hasOwn(tools, request.tool) ? tools[request.tool] : undefined;
    if (!locked) {
      const problem = `The MCP server "${name}" has no locked tool "${request.tool}".`;
      throw new AgentError("mcp-drift", `${problem} Run \`agentc mcp sync\`, then \`agentc build\`.`);
    }
    const sent = { ...request, arguments: sourceArguments(locked.inputSchema, request.arguments) };
    return retry(
      () => this.#attempt(sent, locked),
      (error, attempt) => (error instanceof StaleConnectionError && attempt === 1 ? 0 : undefined),
    );
  }

  async close(): Promise<void> {
    await Promise.all([...this.#live.keys()].map((entry) => this.#end(entry)));
  }

  async #attempt(request: SourceCall, locked: ToolSchemas): Promise<JsonValue> {
    const { signal } = request;
    signal.throwIfAborted();
    const entry = this.#acquire(request);
    try {
      // Connecting is shared between calls, so one call's signal stops only its own wait.
      return await unlessAborted(entry.connection.call(request, locked), signal);
    } finally {
      // A server may ignore a cancellation and work on, so it is ended as soon as its other calls have finished.
      if (signal.aborted || !entry.connection.usable) this.#retire(entry);
      this.#release(entry);
    }
  }

  #acquire({ scope, headers }: SourceCall): PooledConnection {
    const key = JSON.stringify([scope, Object.entries(headers).sort()]);
    let entry = this.#current.get(key);
    if (!entry?.connection.usable) {
      if (entry?.openCalls === 0) void this.#end(entry);
      const { name, transport } = this.#config;
      entry = { key, connection: new Connection({ name, transport, env: this.#env, headers }), openCalls: 0 };
      this.#current.set(key, entry);
      this.#live.set(entry, undefined);
    }
    this.#stopIdling(entry);
    entry.openCalls++;
    return entry;
  }

  #release(entry: PooledConnection): void {
    if (--entry.openCalls > 0) return;
    if (this.#current.get(entry.key) !== entry) {
      void this.#end(entry);
      return;
    }
    const timer = setTimeout(() => void this.#end(entry), IDLE_MS);
    // Outside Node a timer is a number.
    timer.unref?.();
    this.#idle.set(entry, timer);
    const [longestIdle] = this.#idle.keys();
    if (longestIdle && this.#idle.size > MAX_IDLE_CONNECTIONS) void this.#end(longestIdle);
  }

  #stopIdling(entry: PooledConnection): void {
    clearTimeout(this.#idle.get(entry));
    this.#idle.delete(entry);
  }

  #retire(entry: PooledConnection): void {
    if (this.#current.get(entry.key) === entry) this.#current.delete(entry.key);
  }

  #end(entry: PooledConnection): Promise<void> {
    this.#retire(entry);
    this.#stopIdling(entry);
    const closing = this.#live.get(entry) ?? entry.connection.close().finally(() => this.#live.delete(entry));
    this.#live.set(entry, closing);
    return closing;
  }
}
