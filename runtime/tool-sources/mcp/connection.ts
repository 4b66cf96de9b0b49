import type { CallToolResult, Client } from "@modelcontextprotocol/client";
import { AgentError, OutcomeUnknownError } from "../../api/errors.js";
import { redact } from "../../contract/credentials.js";
import type { SourceCall } from "../../contract/definition.js";
import type { JsonValue } from "../../contract/json.js";
import { MAX_TIMEOUT_MS } from "../../contract/limits.js";
import { shorten } from "../../support/text.js";
import { describeError, propertiesOf } from "../../support/unknown.js";
import { hideSecrets, redactJson } from "../secrets.js";
import { type Endpoint, type EndpointOptions, type Link, type LinkFailure, resolveEndpoint } from "./endpoint.js";
import { errorText, isLostReply, resultValue, withMedia } from "./results.js";
import { type ListedTool, listTools, type ToolSchemas, toolSchemaChanges } from "./tool-list.js";

/** Not every server announces a change to its tools. */
const TOOL_LIST_TTL_MS = 5 * 60_000;
const MAX_REASON_CHARS = 2_000;

/** The connection had ended before the request was sent, so it is safe to send it on a new one. */
export class StaleConnectionError extends AgentError {
  constructor(message: string) {
    super("mcp-failed", message);
  }
}

interface ConnectedClient {
  readonly endpoint: Endpoint;
  readonly client: Client;
}

/** One session with one server, opened by its first use. Its errors carry no `cause`, which could hold a secret. */
export class Connection {
  readonly #options: EndpointOptions;
  #session: Promise<ConnectedClient> | undefined;
  #link: Link | undefined;
  #listing: { readonly tools: Promise<Map<string, ListedTool>>; readonly expires: number } | undefined;
  #closed = false;
  #broken = false;

  constructor(options: EndpointOptions) {
    this.#options = options;
  }

  /** False once it has failed or ended. */
  get usable(): boolean {
    return !this.#broken && !this.#closed;
  }

  /** The server's tools as they may be written to the lock file. */
  async snapshot(): Promise<ListedTool[]> {
    const session = await this.#open();
    const { secrets, paths } = session.endpoint.privateValues;
    const tools = redactJson([...(await this.#tools(session)).values()], secrets);
    return JSON.parse(JSON.stringify(tools), (key, part: JsonValue) =>
      key === "description" && typeof part === "string" ? redact(part, paths) : part,
    );
  }

  async call(request: SourceCall, locked: ToolSchemas): Promise<JsonValue> {
    const session = await this.#open();
    const { secrets } = session.endpoint.privateValues;
    const live = this.#requireUnchanged(request.tool, locked, await this.#tools(session), secrets);
    const result = await this.#send(session, request, live);
    const value = redactJson(resultValue(result), secrets);
    if (result.isError) throw new Error(errorText(value));
    return withMedia(value, result, secrets);
  }

  async close(): Promise<void> {
    this.#closed = true;
    await this.#link?.close();
  }

  #open(): Promise<ConnectedClient> {
    this.#session ??= this.#connect().catch((error: unknown) => {
      this.#broken = true;
      throw error;
    });
    return this.#session;
  }

  async #connect(): Promise<ConnectedClient> {
    const endpoint = await resolveEndpoint(this.#options);
    try {
      // Most servers speak the older handshake, and some of them exit when they are probed for the newer one.
      return await this.#handshake(endpoint, "legacy").catch(async (error: unknown) => {
        const { ProtocolError, SdkHttpError } = endpoint.sdk;
        if (!(error instanceof ProtocolError || error instanceof SdkHttpError)) throw error;
        // Servers word a refusal of `initialize` in many ways, so any of them leads to negotiation.
        await this.#link?.close();
        return this.#handshake(endpoint, "auto");
      });
    } catch (error) {
      // Closing first drains the process's stderr, which the message quotes.
      await this.#link?.close();
      const { reason } = this.#explain(endpoint, error);
      throw new AgentError("mcp-failed", `Could not connect to the MCP server "${this.#options.name}": ${reason}`);
    }
  }

  async #handshake(endpoint: Endpoint, mode: "legacy" | "auto"): Promise<ConnectedClient> {
    if (this.#closed) throw new Error("the connection was closed");
    this.#link = endpoint.createLink();
    const client = new endpoint.sdk.Client({ name: "agentc", version: "1" }, { versionNegotiation: { mode } });
    client.setNotificationHandler("notifications/tools/list_changed", () => {
      this.#listing = undefined;
    });
    await client.connect(this.#link.transport);
    client.onclose = (): void => {
      this.#broken = true;
    };
    return { endpoint, client };
  }

  async #tools({ endpoint, client }: ConnectedClient): Promise<Map<string, ListedTool>> {
    if (!this.#listing || this.#listing.expires <= Date.now()) {
      this.#listing = { tools: listTools(client, endpoint.sdk), expires: Date.now() + TOOL_LIST_TTL_MS };
    }
    try {
      return await this.#listing.tools;
    } catch (error) {
      this.#broken = true;
      const { reason, outcome, maybeStale } = this.#explain(endpoint, error);
      const message = `Could not list the tools of the MCP server "${this.#options.name}": ${reason}`;
      // Listing has no effect, so it is safe to repeat on a new connection even if the session only may have ended.
      throw outcome === "stale" || maybeStale
        ? new StaleConnectionError(message)
        : new AgentError("mcp-failed", message);
    }
  }

  #requireUnchanged(
    name: string,
    locked: ToolSchemas,
    tools: Map<string, ListedTool>,
    secrets: readonly string[],
  ): ListedTool {
    const changesIn = (tool: ToolSchemas): string[] =>
      toolSchemaChanges(locked, tool).flatMap((change) => (change.cosmetic ? [] : change.text));
    const live = tools.get(name);
    if (live && changesIn(live).length === 0) return live;
    // The lock holds no secrets, so a schema that quotes one matches only once it is hidden.
    const changes = live ? changesIn(redactJson(live, secrets)) : ["the server no longer has this tool"];
    if (live && changes.length === 0) return live;
    // The next call looks again, in case the server is rolled back.
    this.#listing = undefined;
    const lines = [
      `The tool "${name}" of the MCP server "${this.#options.name}" differs from mcp.lock.json, so it was not called:`,
      ...changes.map((change) => `  ${change}`),
      "Run `agentc mcp sync`, review the change, then run `agentc build`.",
    ];
    throw new AgentError("mcp-drift", lines.join("\n"));
  }

  async #send({ endpoint, client }: ConnectedClient, request: SourceCall, live: ListedTool): Promise<CallToolResult> {
    const { tool, signal } = request;
    const server = `the MCP server "${this.#options.name}"`;
    if (this.#closed) throw new AgentError("closed", `The connection to ${server} was closed before the call.`);
    if (!client.transport) throw new StaleConnectionError(`The connection to ${server} ended before the call.`);
    // With no output schema the client checks none: a call that has acted must not fail over the shape of its reply.
    const toolDefinition = { name: tool, inputSchema: { ...propertiesOf(live.inputSchema), type: "object" as const } };
    const unknownOutcome = (reason: string): Error =>
      new OutcomeUnknownError(`"${tool}" was sent to ${server}, but no result came back: ${reason}`);
    signal.throwIfAborted();
    request.onSend?.();
    try {
      return await client.callTool(
        { name: tool, arguments: request.arguments },
        // The caller's signal decides when to give up, not the client's 60 seconds. This timer also keeps the host alive.
        { signal, timeout: MAX_TIMEOUT_MS, toolDefinition },
      );
    } catch (error) {
      if (error instanceof endpoint.sdk.ProtocolError) {
        const message = hideSecrets(describeError(error), endpoint.privateValues.secrets);
        throw isLostReply(error) ? unknownOutcome(message) : new Error(message);
      }
      this.#broken = true;
      const { reason, outcome } = this.#explain(endpoint, error);
      if (outcome === "unknown") throw unknownOutcome(reason);
      const message = `Could not call "${tool}" on ${server}: ${reason}`;
      throw outcome === "stale" ? new StaleConnectionError(message) : new AgentError("mcp-failed", message);
    }
  }

  #explain(endpoint: Endpoint, error: unknown): LinkFailure {
    const failure: LinkFailure = this.#link?.explain(error) ?? { reason: describeError(error), outcome: "refused" };
    const { secrets, paths, settings } = endpoint.privateValues;
    const shown = redact(hideSecrets(failure.reason, secrets), [...paths, ...settings]);
    return { ...failure, reason: shorten(shown, MAX_REASON_CHARS) };
  }
}
