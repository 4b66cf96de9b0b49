// Follows a flow's steps for the terminal: which step each call belongs to, and which runs of a repeated step are only counted.

import type { AgentEvent } from "../../../runtime/api/events.js";
import type { StepNode } from "../../../runtime/contract/flow-program.js";
import { dottedName } from "../../../runtime/contract/names.js";
import { append } from "../../model/groups.js";
import type { Project } from "../../model/ir.js";
import { allSteps } from "../../model/steps.js";

/** How many runs of one step in a `loop` or an `each` get lines of their own. */
const MOST_SHOWN = 10;

export type EventOf<Type extends AgentEvent["type"]> = Extract<AgentEvent, { type: Type }>;

export interface StepInfo {
  /** The step as people read it: its id, what it calls, or both. */
  readonly label: string;
  /** The name in the events of its call, if it makes one. */
  readonly call?: string | undefined;
}

/** What the terminal knows of a project's agents. */
export interface ProjectOutline {
  /** The agent behind a function of an agent, if it is a child. */
  childBehind(agent: string, name: string): string | undefined;
  step(agent: string, id: string): StepInfo | undefined;
  /** Whether a flow has a `say` inside a `loop` or an `each`. */
  saysInLoops(agent: string): boolean;
}

export function outlineOf({ agents }: Project): ProjectOutline {
  const children = new Map<string, string>();
  const steps = new Map<string, StepInfo>();
  const saying = new Set<string>();
  for (const agent of agents.values()) {
    for (const entry of agent.functions) {
      if (entry.target.kind === "agent") children.set(`${agent.name}/${dottedName(entry)}`, entry.target.agent);
    }
    for (const { name, step, parent } of allSteps(agent)) {
      if (step.kind === "say" && repeats(parent)) saying.add(agent.name);
      const action = step.kind === "call" ? step.callee : step.kind === "ask" ? "ask" : undefined;
      const label = [...new Set([step.id, action])].filter(Boolean).join(": ");
      steps.set(`${agent.name}/${name}`, { label, call: step.kind === "ask" ? "askClarification" : action });
    }
  }
  return {
    childBehind: (agent, name) => children.get(`${agent}/${name}`),
    step: (agent, id) => steps.get(`${agent}/${id}`),
    saysInLoops: (agent) => saying.has(agent),
  };
}

function repeats(node: StepNode | undefined): boolean {
  return node !== undefined && (node.step.kind === "loop" || node.step.kind === "each" || repeats(node.parent));
}

/** The runs of one step since the loops around it began. */
export interface StepTally {
  readonly label: string;
  started: number;
  finished: number;
  failed: number;
  firstError?: string;
}

interface StartedStep extends StepInfo {
  readonly id: string;
  readonly passes: string;
  readonly isFolded: boolean;
}

interface TrackedCall {
  /** Undefined for a call that is not a step's. */
  readonly label: string | undefined;
  readonly isFolded: boolean;
  /** The path of the child that it runs. */
  readonly runs: string | undefined;
}

/** A run that is folded gets no line, and nor does anything below it. Its step's tally stands for it. */
export class StepTracker {
  readonly #outline: ProjectOutline;
  readonly #tallies = new Map<string, StepTally>();
  /** By path, the steps whose call has not been announced. A hook or an approval's condition may come between the two. */
  readonly #beforeCall = new Map<string, StartedStep[]>();
  readonly #calls = new Map<string, TrackedCall>();
  /** By a child's path, the ids of the open calls that run it. */
  readonly #callers = new Map<string, { readonly shown: Set<string>; readonly folded: Set<string> }>();

  constructor(outline: ProjectOutline) {
    this.#outline = outline;
  }

  /** The tallies of the steps that have folded runs. */
  get folded(): StepTally[] {
    return [...this.#tallies.values()].filter(({ started }) => started > MOST_SHOWN);
  }

  start({ agent, path, id, passes }: EventOf<"step-start">): void {
    const info = this.#outline.step(agent, id) ?? { label: id };
    const where = path.join("/");
    const key = `${where}/${id}`;
    const label = [...path.slice(1), info.label].join(" › ");
    const tally = this.#tallies.get(key) ?? { label, started: 0, finished: 0, failed: 0 };
    if (passes.length > 0) this.#tallies.set(key, tally);
    const isFolded = ++tally.started > MOST_SHOWN;
    if (info.call === undefined) return;
    append(this.#beforeCall, where, { ...info, id, passes: passes.join(), isFolded });
  }

  /** Returns the step's label if it needs a line of its own: it is not folded, and no call stands for it. */
  finish({ agent, path, id, passes, status, error }: EventOf<"step-finish">): string | undefined {
    const where = path.join("/");
    const tally = this.#tallies.get(`${where}/${id}`);
    // After a resume, a step may end that started in another process.
    if (tally && tally.finished < tally.started) {
      tally.finished++;
      if (status !== "completed") tally.failed++;
      if (error) tally.firstError ??= error.message;
    }
    const info = this.#outline.step(agent, id) ?? { label: id };
    const pass = passes.join();
    const neverCalled =
      status === "completed" ? undefined : this.#take(where, (step) => step.id === id && step.passes === pass);
    if (info.call !== undefined && !neverCalled) return undefined;
    const isFolded = neverCalled?.isFolded ?? (tally?.finished ?? 0) > MOST_SHOWN;
    return isFolded || this.isBelowFolded(path) ? undefined : info.label;
  }

  /** Says how to show a call, for each of its two events. */
  follow({ type, agent, path, name, callId }: EventOf<"tool-call" | "tool-result">): TrackedCall {
    let call = this.#calls.get(callId);
    if (!call) {
      const step = type === "tool-call" ? this.#take(path.join("/"), (started) => started.call === name) : undefined;
      const child = this.#outline.childBehind(agent, name);
      const isFolded = step?.isFolded || this.isBelowFolded(path, callId);
      call = { label: step?.label, isFolded, runs: child && [...path, child].join("/") };
      this.#calls.set(callId, call);
    }
    if (call.runs === undefined) return call;
    const callers = this.#callers.get(call.runs) ?? { shown: new Set(), folded: new Set() };
    this.#callers.set(call.runs, callers);
    callers[call.isFolded ? "folded" : "shown"][type === "tool-call" ? "add" : "delete"](callId);
    return call;
  }

  /** Whether an event may come from below a folded call. Two calls of one child share a path, but a call's id starts with its caller's. */
  isBelowFolded(path: readonly string[], callId = ""): boolean {
    return path.some((_, index) => {
      const callers = this.#callers.get(path.slice(0, index + 1).join("/"));
      if (!callers || callers.folded.size === 0) return false;
      return ![...callers.shown].some((id) => callId.startsWith(`${id}.`));
    });
  }

  /** Whether an event comes from outside all loops, which shows that those before it have ended. */
  isOutsideLoops(event: EventOf<"step-start" | "step-finish" | "message">): boolean {
    const mayBeInside = event.type === "message" ? this.#outline.saysInLoops(event.agent) : event.passes.length > 0;
    return !mayBeInside && !this.isBelowFolded(event.path);
  }

  /** Removes the tallies at or below a path in which no run is open, and returns those with folded runs. */
  takeFinished(path: readonly string[]): StepTally[] {
    const prefix = path.map((name) => `${name}/`).join("");
    const ended = [...this.#tallies].filter(
      ([key, tally]) => key.startsWith(prefix) && tally.finished === tally.started,
    );
    for (const [key] of ended) this.#tallies.delete(key);
    return ended.map(([, tally]) => tally).filter(({ started }) => started > MOST_SHOWN);
  }

  #take(where: string, fits: (step: StartedStep) => boolean): StartedStep | undefined {
    const steps = this.#beforeCall.get(where) ?? [];
    const index = steps.findIndex(fits);
    return index < 0 ? undefined : steps.splice(index, 1)[0];
  }
}
