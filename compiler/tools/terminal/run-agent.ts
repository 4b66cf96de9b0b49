import { randomBytes } from "node:crypto";
import path from "node:path";
import type { Readable } from "node:stream";
import type { AgentDefinition } from "../../../runtime/contract/definition.js";
import type { JsonObject } from "../../../runtime/contract/json.js";
import { dottedName } from "../../../runtime/contract/names.js";
import type { Agent, Project } from "../../model/ir.js";
import { loadDefinitions } from "../project/execution/bundle.js";
import { forCommandLine } from "../project/execution/definitions.js";
import { localFolder } from "../project/execution/local-folder.js";
import { Problem } from "../project/execution/problem.js";
import { loadCore, loadSqlite, loadValidator, messageOf } from "../project/execution/runtime.js";
import { checkSetUp } from "../project/execution/set-up.js";
import { converse, type Given, LEASE_MS } from "./conversation.js";
import type { Outcome } from "./outcome.js";
import { Progress } from "./progress.js";
import type { Prompter } from "./prompter.js";
import { requestLines } from "./requests.js";
import type { Screen } from "./screen.js";
import type { Paint } from "./text.js";

export interface RunRequest extends Given {
  readonly root: string;
  readonly project: Project;
  readonly agent: Agent;
  readonly sessionId: string | undefined;
}

export interface Terminal {
  readonly screen: Screen;
  readonly paint: Paint;
  readonly prompter: Prompter | undefined;
  readonly pipe: Readable | undefined;
  /** Stops the run, and leaves it resumable. */
  readonly signal: AbortSignal;
}

/** Runs an agent from its sources until it ends, pauses or is stopped. Nothing of it is left running afterwards. */
export async function runAgent(request: RunRequest, terminal: Terminal): Promise<Outcome> {
  const { root, project, agent } = request;
  try {
    const [definition] = await loadDefinitions(root, project, [agent.name]);
    if (!definition) throw new TypeError(`The bundle lacks the agent ${agent.name}.`);
    await checkSetUp(project, agent, definition);
    return await runSession(forCommandLine(definition), request, terminal);
  } catch (error) {
    return failure(error);
  }
}

/** The outcome for an error that the user can act on. Any other is thrown on. */
export function failure(error: unknown): Outcome {
  const { code, name } = Object(error);
  if (!(error instanceof Problem) && name !== "AgentError") throw error;
  if (code === "interrupted" || code === "closed") return { status: "interrupted" };
  return { status: "failed", error: { code, message: messageOf(error) } };
}

async function runSession(definition: AgentDefinition, request: RunRequest, terminal: Terminal): Promise<Outcome> {
  const { root, project, sessionId = randomBytes(4).toString("hex") } = request;
  const { screen, paint, signal } = terminal;
  const [{ createAgent }, { sqliteStore }, validate] = await Promise.all([loadCore(), loadSqlite(), loadValidator()]);
  const store = sqliteStore(path.join(localFolder(root), "sessions.db"));
  const agent = createAgent<JsonObject, JsonObject>(definition, { store, leaseMs: LEASE_MS });
  const progress = new Progress(screen, paint, (owner, name) => {
    const { target } = project.agents.get(owner)?.functions.find((callable) => dottedName(callable) === name) ?? {};
    return target?.kind === "agent" ? target.agent : undefined;
  });
  // An abort would end the round. Closing only lets go of it.
  const letGo = (): void => void agent.close();
  signal.addEventListener("abort", letGo);
  // A crash gives no chance to say it later.
  const onStart = (): void => {
    if (request.sessionId === undefined) screen.print(paint("dim", `Session ${sessionId}`));
  };
  try {
    const around = { ...terminal, agent, store, sessionId, validate, progress, onStart };
    const outcome: Outcome = await converse(around, request).catch(failure);
    const session = await agent.getSession(sessionId).catch(() => undefined);
    const running = session?.children.filter(({ status }) => status === "running" || status === "paused") ?? [];
    if (outcome.status === "completed" && running.length > 0) {
      screen.print(`Unfinished, and kept for the next round: ${running.map(({ name }) => name).join(", ")}`);
      for (const line of requestLines(session?.pending ?? [], paint)) screen.print(line);
    }
    return session ? { ...outcome, sessionId, usage: outcome.usage ?? session.usage } : outcome;
  } finally {
    signal.removeEventListener("abort", letGo);
    await agent.close();
    store.close();
  }
}
