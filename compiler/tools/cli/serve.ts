import path from "node:path";
import { MAX_TIMEOUT_MS } from "../../../runtime/contract/limits.js";
import { checkedContext } from "../../../runtime/effects/bindings.js";
import { isLoopback } from "../../../runtime/serve/origins.js";
import { describeError } from "../../../runtime/support/unknown.js";
import { escapeControls } from "../../diagnostics/terminal-text.js";
import { localFolder } from "../project/disk.js";
import { bindAgents } from "../project/execution/bind.js";
import { loadSqlite } from "../project/execution/runtime.js";
import { loadProject } from "../project/load.js";
import { loadAgents } from "../project/load-part.js";
import { startServer } from "../server/local-server.js";
import { type ProtocolOptions, protocolsOf, reserveStandardOutput, serveStdio } from "../server/protocols.js";
import { LEASE_MS } from "../terminal/conversation.js";
import { parseObject } from "../terminal/inputs.js";
import { exitAfterOutput, Problem, type ProjectOptions } from "../terminal/report.js";
import { MAX_PORT, wholeNumber } from "./flags.js";

export interface ServeOptions extends ProjectOptions, ProtocolOptions {
  readonly host?: string | undefined;
  readonly port?: string | undefined;
  readonly token?: string | undefined;
  readonly context?: string | undefined;
  readonly db?: string | undefined;
  readonly grace?: string | undefined;
}

function log(text: string): void {
  process.stderr.write(`${escapeControls(text).replaceAll("\n", "\n  ")}\n`);
}

/** Resolves at the first SIGTERM or Ctrl-C. The second ends the process at once. */
function stopSignal(): Promise<void> {
  return new Promise((resolve) => {
    const signals = ["SIGTERM", "SIGINT"];
    const stop = (): void => {
      for (const signal of signals) process.off(signal, stop);
      resolve();
    };
    for (const signal of signals) process.on(signal, stop);
  });
}

export async function serve(names: readonly string[], options: ServeOptions): Promise<never> {
  const { host = "" } = options;
  const token = options.token || undefined;
  const port = wholeNumber("--port", options.port, 0, MAX_PORT);
  const graceMs = wholeNumber("--grace", options.grace, 0, MAX_TIMEOUT_MS);
  const context = options.context === undefined ? undefined : parseObject(options.context, "--context");
  const database = options.db === undefined ? undefined : path.resolve(options.db);
  if (!isLoopback(host) && token === undefined) {
    const risk = `Other machines could reach ${JSON.stringify(host)}, and run your agents.`;
    throw new Problem("invalid-options", `${risk} Set AGENTC_TOKEN to a long random token, or pass --token.`);
  }
  // Before any of the project's code runs, since a stray line would break the protocol.
  const output = options.stdio ? reserveStandardOutput() : undefined;
  const protocols = await protocolsOf(options, token !== undefined);
  const loaded = await (names.length > 0 ? loadAgents(names, options) : loadProject(options));
  if (!loaded) return exitAfterOutput(1);
  const { root, project } = loaded;
  // Handlers and MCP servers find their files the same way from any folder.
  process.chdir(root);
  const leaveOut = (name: string, { message }: Problem): void => log(`warning: ${name} is not served. ${message}`);
  const bound = await bindAgents(root, project, {
    ...(names.length > 0 ? { names: [...new Set(names)] } : { onUnready: leaveOut }),
    // Not the file of `run`, whose interrupted sessions would be taken over.
    openStore: async () => (await loadSqlite()).sqliteStore(database ?? path.join(localFolder(root), "serve.db")),
    defaults: { leaseMs: LEASE_MS },
  });
  const definitions = bound.agents.map(({ agent }) => agent.definition);
  try {
    if (definitions.length === 0) throw new Problem("unknown-agent", "There is no agent to serve.");
    for (const definition of definitions) {
      try {
        checkedContext(definition, context ?? {});
      } catch (error) {
        log(`warning: ${describeError(error)}. Its runs will fail until --context gives that.`);
      }
    }
    const onError = (error: unknown, { agent = "agentc", sessionId = "" }): void =>
      log(`error: ${`${agent} ${sessionId}`.trim()}: ${describeError(error)}`);
    const serving = `Serving ${definitions.map(({ name }) => name).join(", ")}`;
    if (output) {
      log(`${serving} over MCP on standard input and output`);
      await Promise.race([stopSignal(), serveStdio(bound, output, { ...options, context, onError })]);
      await bound.close({ graceMs });
      return exitAfterOutput(0);
    }
    const server = await startServer(bound, { host, port, token, context, onError, protocols });
    const stopped = stopSignal();
    process.stdout.write(`${serving} at ${server.url}\n`);
    await stopped;
    log("Stopping once the runs in flight rest. Ctrl-C again stops at once.");
    await server.drain(graceMs);
  } catch (error) {
    await bound.close();
    throw error;
  }
  return exitAfterOutput(0);
}
