// `agentc run` without its flags and its printing: binds an agent, takes a session as far as it goes, and closes it.

import { randomBytes } from "node:crypto";
import path from "node:path";
import type { AgentEvent } from "../../../runtime/api/events.js";
import type { InputRequest, Usage } from "../../../runtime/api/sessions.js";
import type { JsonObject } from "../../../runtime/contract/json.js";
import type { SessionStore } from "../../../runtime/stores/store.js";
import { describeError, errorCode, propertiesOf } from "../../../runtime/support/unknown.js";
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
    return outcomeOfError(error);
  }
}

/** The outcome for an error that the user can act on. Any other is thrown on. */
export function outcomeOfError(error: unknown): Outcome {
  const code = errorCode(error);
  if (code === undefined || !(error instanceof Problem || propertiesOf(error).name === "AgentError")) throw error;
  if (code === "interrupted" || code === "closed") return { status: "interrupted" };
  return {
    status: "failed",
    error: { code, message: describeError(error), ...(propertiesOf(error).retryable === true && { retryable: true }) },
  };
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
  const flowEvents = treeOf(project, request.agent).some(({ flow }) => flow) && { events };
  // Closing leaves the round resumable, where an abort would end it.
  const suspend = (): void => void agent.close();
  signal.addEventListener("abort", suspend);
  // The id is printed at the start, so that the user has it even after a crash.
  const onStart = (): void => {
    if (request.sessionId === undefined) screen.print(paint("dim", `Session ${sessionId}`));
  };
  try {
    const conversation = { ...terminal, agent, store, leaseMs, sessionId, progress, onStart, onEvent };
    const outcome: Outcome = await converse(conversation, request).catch(outcomeOfError);
    const session = await agent.getSession(sessionId).catch(() => undefined);
    const running = session?.children.filter(({ status }) => status === "running" || status === "paused") ?? [];
    if (outcome.status === "completed" && running.length > 0) {
      screen.print(`Unfinished, and kept for the next round: ${running.map(({ name }) => name).join(", ")}`);
      for (const line of requestLines(session?.pending ?? [], paint)) screen.print(line);
    }
    return session ? { ...outcome, sessionId, usage: outcome.usage ?? session.usage, ...flowEvents } : outcome;
  } finally {
    signal.removeEventListener("abort", suspend);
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
  | {
      readonly status: "failed";
      readonly error: { readonly code: string; readonly message: string; readonly retryable?: boolean };
    }
  | { readonly status: "interrupted" }
);
