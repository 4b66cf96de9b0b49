import { randomBytes } from "node:crypto";
import path from "node:path";
import type { AgentEvent } from "../../../runtime/api/events.js";
import type { InputRequest, TokenUsage, Usage } from "../../../runtime/api/sessions.js";
import type { JsonObject } from "../../../runtime/contract/json.js";
import type { SessionStore } from "../../../runtime/stores/store.js";
import { describeError, errorCode, propertiesOf } from "../../../runtime/support/unknown.js";
import { escapeControls, type Paint } from "../../diagnostics/terminal-text.js";
import { digits, plural } from "../../diagnostics/wording.js";
import { type Agent, type Project, treeOf } from "../../model/ir.js";
import { localFolder } from "../project/disk.js";
import { type BoundAgent, bindAgents } from "../project/execution/bind.js";
import { loadSqlite } from "../project/execution/runtime.js";
import { converse, type Given, LEASE_MS } from "./conversation.js";
import { Progress } from "./progress.js";
import { Problem } from "./report.js";
import { requestLines } from "./requests.js";
import type { Terminal } from "./screen.js";
import { type EventOf, outlineOf } from "./step-tracker.js";
import { asYaml, shellWord } from "./text.js";

export interface RunRequest extends Given {
  readonly root: string;
  readonly project: Project;
  readonly agent: Agent;
  readonly sessionId: string | undefined;
  /** Called after a run that has a session, while its store is still open. */
  onEnd?(outcome: Outcome, store: SessionStore): Promise<void>;
}

/** Runs an agent from its sources until it ends, pauses or is stopped. Nothing of it is left running afterwards. */
export async function runAgent(request: RunRequest, terminal: Terminal): Promise<Outcome> {
  const { root, project, agent } = request;
  try {
    const { agents, close } = await bindAgents(root, project, {
      names: [agent.name],
      openStore: async () => (await loadSqlite()).sqliteStore(path.join(localFolder(root), "sessions.db")),
      defaults: { leaseMs: LEASE_MS },
      forwardsAll: true,
    });
    const [bound] = agents;
    if (!bound) throw new TypeError(`The agent ${agent.name} was not bound.`);
    try {
      const outcome = await runSession(bound, request, terminal);
      if (outcome.sessionId !== undefined) await request.onEnd?.(outcome, bound.options.store);
      return outcome;
    } finally {
      await close();
    }
  } catch (error) {
    return failure(error);
  }
}

/** The outcome for an error that the user can act on. Any other is thrown on. */
export function failure(error: unknown): Outcome {
  const code = errorCode(error);
  if (code === undefined || !(error instanceof Problem || propertiesOf(error).name === "AgentError")) throw error;
  if (code === "interrupted" || code === "closed") return { status: "interrupted" };
  return { status: "failed", error: { code, message: describeError(error) } };
}

async function runSession(bound: BoundAgent, request: RunRequest, terminal: Terminal): Promise<Outcome> {
  const {
    agent,
    options: { store, leaseMs = LEASE_MS },
  } = bound;
  const { project, sessionId = randomBytes(4).toString("hex") } = request;
  const { screen, paint, signal } = terminal;
  const progress = new Progress(screen, paint, outlineOf(project));
  const events: FlowEvent[] = [];
  const onEvent = (event: AgentEvent): void => {
    if (event.type === "step-start" || event.type === "step-finish" || event.type === "message") events.push(event);
    progress.show(event);
  };
  const ofFlows = treeOf(project, request.agent).some(({ flow }) => flow) && { events };
  // Closing leaves the round resumable, where an abort would end it.
  const letGo = (): void => void agent.close();
  signal.addEventListener("abort", letGo);
  // The id is printed at the start, so that the user has it even after a crash.
  const onStart = (): void => {
    if (request.sessionId === undefined) screen.print(paint("dim", `Session ${sessionId}`));
  };
  try {
    const conversation = { ...terminal, agent, store, leaseMs, sessionId, progress, onStart, onEvent };
    const outcome: Outcome = await converse(conversation, request).catch(failure);
    const session = await agent.getSession(sessionId).catch(() => undefined);
    const running = session?.children.filter(({ status }) => status === "running" || status === "paused") ?? [];
    if (outcome.status === "completed" && running.length > 0) {
      screen.print(`Unfinished, and kept for the next round: ${running.map(({ name }) => name).join(", ")}`);
      for (const line of requestLines(session?.pending ?? [], paint)) screen.print(line);
    }
    return session ? { ...outcome, sessionId, usage: outcome.usage ?? session.usage, ...ofFlows } : outcome;
  } finally {
    signal.removeEventListener("abort", letGo);
  }
}

type FlowEvent = EventOf<"step-start" | "step-finish" | "message">;

/** How `agentc run` ended. `--json` prints it as it is. */
export type Outcome = {
  /** Set once the session exists. */
  readonly sessionId?: string | undefined;
  readonly usage?: Usage | undefined;
  /** The steps and messages of this process's part of the run, if the tree has a flow. */
  readonly events?: readonly FlowEvent[];
} & (
  | { readonly status: "completed"; readonly output: JsonObject }
  | { readonly status: "paused"; readonly requests: readonly InputRequest[] }
  | { readonly status: "failed"; readonly error: { readonly code: string; readonly message: string } }
  | { readonly status: "interrupted" }
);

/** An output as people read it: its only field if that is text, and otherwise YAML. */
export function outputText(output: JsonObject): string {
  const [only, other] = Object.values(output);
  return typeof only === "string" && other === undefined ? escapeControls(only.trimEnd()) : asYaml(output);
}

/** What people read after the output. `commandLine` is the words that run this agent again. */
export function summaryLines(outcome: Outcome, commandLine: readonly string[], paint: Paint): string[] {
  const { status, sessionId, usage } = outcome;
  const lines: string[] = [];
  if (status === "failed")
    lines.push(`${paint("red", "error")}: ${escapeControls(outcome.error.message).replaceAll("\n", "\n       ")}`);
  if (status === "interrupted") lines.push("Stopped.");
  if (status === "paused") lines.push(...requestLines(outcome.requests, paint));
  if (usage && usage.modelCalls > 0) lines.push(...usageLines(usage).map((line) => paint("dim", line)));
  if (sessionId === undefined) return lines;
  const command = escapeControls([...commandLine, "--session", sessionId].map(shellWord).join(" "));
  if (status === "paused") lines.push(`Paused. Reply on a terminal, or with the flags above: ${command}`);
  else lines.push(paint("dim", `Continue with: ${command}`));
  return lines;
}

export function usageLines(usage: Usage): string[] {
  const describe = ({ modelCalls, inputTokens, outputTokens, cacheReadTokens, cost }: TokenUsage): string => {
    const cached = cacheReadTokens > 0 ? ` (${digits(cacheReadTokens)} cached)` : "";
    const priced = cost === undefined ? "" : `, cost ${cost.toFixed(cost > 0 && cost < 0.01 ? 6 : 4)}`;
    return `${plural(modelCalls, "model call")}, ${plural(inputTokens, "token")} in${cached}, ${digits(outputTokens)} out${priced}`;
  };
  const shareLines = (shares: Usage["byAgent"], prefix: string): string[] => {
    const entries = Object.entries(shares);
    return entries.length > 1
      ? entries.map(([name, share]) => `  ${prefix}${escapeControls(name)}: ${describe(share)}`)
      : [];
  };
  const unpriced = Object.entries(usage.byModel).flatMap(([model, { cost }]) => (cost === undefined ? model : []));
  const caveat =
    usage.cost !== undefined && unpriced.length > 0 ? ` (no price for ${escapeControls(unpriced.join(", "))})` : "";
  return [describe(usage) + caveat, ...shareLines(usage.byAgent, ""), ...shareLines(usage.byModel, "model ")];
}
