// Folds a round's events into the rows of a chat, with each child's work under the call that started it.

import type { WatchEvent } from "../../../../../runtime/api/events.js";
import type { Status } from "../../../../../runtime/api/sessions.js";
import type { JsonValue } from "../../../../../runtime/contract/json.js";
import { append } from "../../../../model/groups.js";

/** A call, a step or a child. One row stands for all three where a step calls an agent. */
export interface Activity {
  readonly type: "activity";
  kind: "function" | "agent" | "step" | "question";
  name: string;
  step?: string;
  /** A persistent child's. */
  sessionId?: string | undefined;
  status: Status;
  arguments?: JsonValue;
  result?: JsonValue | undefined;
  error?: string | undefined;
  /** What people decided. */
  readonly decisions: string[];
  readonly rows: Row[];
}

export interface Passage {
  readonly type: "text" | "reasoning" | "warning" | "note";
  text: string;
}

export type Row = Activity | Passage;

type EventOf<Type> = Extract<WatchEvent, { type: Type }>;

const DECISIONS = {
  approved: "approved",
  denied: "denied",
  retry: "run again",
  result: "result given",
  error: "marked as failed",
};

const plainName = (name: string): string => name.replace(/[-_]/g, "").toLowerCase();
const stepKey = ({ path, id, passes }: EventOf<"step-start" | "step-finish">): string =>
  JSON.stringify([path, id, passes]);

export class Transcript {
  readonly rows: Row[] = [];
  /** The output so far, while the model writes it. */
  draft: JsonValue | undefined;
  /** The number of the latest stored event. */
  seq = 0;
  readonly #calls = new Map<string, Activity>();
  readonly #steps = new Map<string, Activity[]>();
  /** By path: the calls that have not ended, and the children that have started. */
  readonly #open = new Map<string, Set<Activity>>();
  readonly #children = new Map<string, Activity[]>();
  /** The passages of the reply that is arriving. */
  #reply: Passage[] = [];
  #previous: WatchEvent | undefined;

  constructor(events: readonly WatchEvent[] = []) {
    for (const event of events) this.add(event);
  }

  add(event: WatchEvent): void {
    this.seq = event.seq ?? this.seq;
    this.#take(event);
    if (event.type !== "approval-ahead") this.#previous = event;
  }

  #take(event: WatchEvent): unknown {
    const say = (type: Passage["type"], text: string): unknown => this.#rowsOf(event.path).push({ type, text });
    switch (event.type) {
      case "turn-start":
        return this.#endReply();
      case "text-delta":
        return this.#extend("text", event.text);
      case "reasoning-delta":
        return this.#extend("reasoning", event.text);
      case "output-delta":
        this.draft = event.output as JsonValue;
        return undefined;
      case "retry":
        if (event.path.length === 1) {
          for (const passage of this.#reply) this.rows.splice(this.rows.lastIndexOf(passage), 1);
          this.#endReply();
        }
        return (
          event.attempt > 0 &&
          say("warning", `${event.model ? `Trying ${event.model}` : "Trying again"}: ${event.error}`)
        );
      case "message":
        return say("text", event.text);
      case "warning":
        return say("warning", event.message);
      case "compaction":
        return say("note", `History compacted from about ${event.tokensBefore} to ${event.tokensAfter} tokens`);
      case "source":
        return say("note", `Source: ${[event.title, event.url ?? event.filename].filter(Boolean).join(", ")}`);
      case "custom":
        return say("note", `${event.name}: ${JSON.stringify(event.data)}`);
      case "tool-call":
        return this.#call(event);
      case "tool-result":
        return this.#result(event);
      case "input-required":
        return Object.assign(this.#calls.get(event.request.callId) ?? {}, { status: "paused" });
      case "reply":
        return this.#decision(event);
      case "child-start":
        return this.#childStart(event);
      case "child-finish":
        return this.#childFinish(event);
      case "step-start":
        return this.#stepStart(event);
      case "step-finish":
        return this.#stepFinish(event);
      default:
        return undefined;
    }
  }

  #endReply(): void {
    this.#reply = [];
    this.draft = undefined;
  }

  #extend(type: "text" | "reasoning", text: string): void {
    const passage = this.#reply.find((one) => one.type === type);
    if (passage) passage.text += text;
    else {
      const added = { type, text };
      this.#reply.push(added);
      this.rows.push(added);
    }
  }

  #rowsOf(path: readonly string[]): Row[] {
    return this.#children.get(path.join("/"))?.at(-1)?.rows ?? this.rows;
  }

  #begin(rows: Row[], kind: Activity["kind"], name: string): Activity {
    const activity: Activity = { type: "activity", kind, name, status: "running", decisions: [], rows: [] };
    rows.push(activity);
    return activity;
  }

  #call({ callId, name, path, arguments: args }: EventOf<"tool-call">): void {
    const before = this.#previous;
    const step =
      before?.type === "step-start" && before.path.join() === path.join() && this.#steps.get(stepKey(before))?.at(-1);
    // The id of a child's call begins with that of the call which started it. That tells apart children of one name.
    const parent = this.#calls.get(callId.slice(0, callId.lastIndexOf(".")));
    const activity = step || this.#begin(parent?.kind === "agent" ? parent.rows : this.#rowsOf(path), "function", name);
    Object.assign(activity, { kind: name === "askClarification" ? "question" : "function", name, arguments: args });
    this.#calls.set(callId, activity);
    this.#open.set(path.join("/"), (this.#open.get(path.join("/")) ?? new Set<Activity>()).add(activity));
  }

  #result({ callId, path, result, error }: EventOf<"tool-result">): void {
    const activity = this.#calls.get(callId);
    if (!activity) return;
    Object.assign(activity, { result, error, status: error === undefined ? "completed" : "failed" });
    this.#open.get(path.join("/"))?.delete(activity);
  }

  #decision({ callId, choice, reason }: EventOf<"reply">): void {
    const activity = this.#calls.get(callId);
    if (activity?.status === "paused") activity.status = "running";
    if (choice !== "answered") activity?.decisions.push(reason ? `${DECISIONS[choice]}: ${reason}` : DECISIONS[choice]);
  }

  #childStart({ path, name, agent, sessionId }: EventOf<"child-start">): void {
    const above = path.slice(0, -1);
    const isCaller = (call: Activity): boolean =>
      call.kind === "function" && plainName(call.name.split(".").at(-1) ?? "") === plainName(agent);
    const caller = sessionId === undefined && [...(this.#open.get(above.join("/")) ?? [])].find(isCaller);
    const activity = caller || this.#begin(this.#rowsOf(above), "agent", name);
    Object.assign(activity, { kind: "agent", sessionId });
    this.#children.set(path.join("/"), [
      ...(this.#children.get(path.join("/")) ?? []).filter(({ status }) => status === "running"),
      activity,
    ]);
  }

  #childFinish({ path, name, sessionId, status, output, error }: EventOf<"child-finish">): void {
    // A child that shares its row with a call ends with that call's result.
    const started = this.#children.get(path.join("/"))?.find((one) => one.status === "running" && !one.arguments);
    // A persistent child may have started in an earlier round.
    const activity =
      started ?? (sessionId !== undefined && this.#begin(this.#rowsOf(path.slice(0, -1)), "agent", name));
    if (activity) Object.assign(activity, { status, result: output, error: error?.message });
  }

  #stepStart(event: EventOf<"step-start">): void {
    const activity = this.#begin(this.#rowsOf(event.path), "step", "");
    activity.step = `${event.id}${event.passes.map((pass) => ` #${pass + 1}`).join("")}`;
    append(this.#steps, stepKey(event), activity);
  }

  #stepFinish(event: EventOf<"step-finish">): void {
    const steps = this.#steps.get(stepKey(event)) ?? [];
    // Children of one name share a path, so the step whose call has ended is the one that is meant.
    const ended = steps.findIndex(({ status }) => status === "completed" || status === "failed");
    const [activity] = steps.splice(Math.max(ended, 0), 1);
    if (activity) Object.assign(activity, { status: event.status, error: activity.error ?? event.error?.message });
  }
}
