// MCP and A2A for `agentc serve`: on its HTTP server, or MCP alone on standard input and output.
import { Writable } from "node:stream";
import type { JsonObject } from "../../../runtime/contract/json.js";
import { a2a, loadA2a } from "../../../runtime/serve/a2a/protocol.js";
import type { ErrorReporter, Protocol } from "../../../runtime/serve/api.js";
import { explain, HttpError } from "../../../runtime/serve/errors.js";
import { loadMcp, mcpProtocol } from "../../../runtime/serve/mcp/protocol.js";
import { ServedAgent } from "../../../runtime/serve/served-agent.js";
import { Supervisor } from "../../../runtime/serve/supervisor.js";
import type { BoundAgents } from "../project/execution/bind.js";
import { Problem } from "../terminal/report.js";
import { SCOPE } from "./local-server.js";

export interface ProtocolOptions {
  readonly mcp?: boolean | undefined;
  readonly a2a?: boolean | undefined;
  readonly stdio?: boolean | undefined;
  /** Lets the calling model decide approvals. */
  readonly allowApprovals?: boolean | undefined;
}

/** An A2A client sends only the credentials that a card asks for. */
const BEARER_CARD: JsonObject = {
  securitySchemes: { token: { httpAuthSecurityScheme: { scheme: "Bearer" } } },
  securityRequirements: [{ schemes: { token: { list: [] } } }],
};

function asProblem(error: unknown): never {
  throw error instanceof HttpError ? new Problem("missing-package", error.message) : error;
}

/** The protocols that the flags ask for. Their libraries load here, so that a missing one stops the command. */
export async function protocolsOf(options: ProtocolOptions, hasToken: boolean): Promise<Protocol[]> {
  if (options.mcp || options.stdio) await loadMcp().catch(asProblem);
  if (options.a2a) await loadA2a().catch(asProblem);
  const allowsDecisions = options.allowApprovals === true;
  return [
    // The server checks the `Origin` of every request, and knows what a route cannot: its address, and that it has a token.
    ...(options.mcp ? [mcpProtocol({ modelDecides: allowsDecisions })] : []),
    ...(options.a2a ? [a2a({ modelDecides: allowsDecisions, ...(hasToken && { card: BEARER_CARD }) })] : []),
  ];
}

/** Gives the only way to write to standard output. Anything else that is printed goes to standard error from now on. */
export function reserveStandardOutput(): Writable {
  const { stdout, stderr } = process;
  const write = stdout.write.bind(stdout);
  stdout.write = stderr.write.bind(stderr);
  // The stream below reports it, and so closes the connection.
  stdout.on("error", () => undefined);
  return new Writable({ write: (chunk, _encoding, done) => void write(chunk, done) });
}

export interface StdioOptions extends ProtocolOptions {
  readonly context: JsonObject | undefined;
  readonly onError: ErrorReporter;
}

/** Serves MCP until standard input ends, and its responses are written. */
export async function serveStdio(bound: BoundAgents, output: Writable, options: StdioOptions): Promise<void> {
  const { context, onError, allowApprovals = false } = options;
  const { serveStreams } = await import("../../../runtime/serve/mcp/stdio.js");
  const access = { scope: SCOPE, context, canApprove: true };
  const ignore = (work: Promise<unknown>): void => void work.catch(() => undefined);
  const caller = {
    agents: bound.agents.map(({ agent }) => new ServedAgent(new Supervisor(agent, onError, true), access, ignore)),
    canApprove: true,
    modelDecides: allowApprovals,
    explain: (error: unknown) => explain(error, onError, {}),
  };
  await serveStreams(caller, { input: process.stdin, output }, (error) => onError(error, {}));
  await new Promise((resolve) => output.end(resolve));
}
