// Turns the events of a case's run into the calls, steps and messages that its expectations are compared with.

import type { JsonObject, JsonValue } from "../../../runtime/contract/json.js";
import { COMPANION_NAMESPACE, isBuiltInName } from "../../../runtime/contract/names.js";
import type { AgentDefinition, AgentEvent } from "../../../runtime/index.js";
import { definitionsIn } from "../project/execution/set-up.js";

export interface Logged {
  readonly agent: string;
  readonly instance: string | undefined;
}

/** A call, or a flow's step with the arguments and the result of its call. */
export interface LoggedCall extends Logged {
  readonly name: string;
  /** The ids of the calls behind it. A step has none, or one for each try. */
  readonly ids: string[];
  readonly isBuiltIn?: boolean;
  arguments?: JsonObject;
  result?: JsonValue | undefined;
  error?: string | undefined;
}

export interface LoggedMessage extends Logged {
  readonly text: string;
}

export class RunLog {
  readonly calls: LoggedCall[] = [];
  /** In the order in which they started. */
  readonly steps: LoggedCall[] = [];
  readonly messages: LoggedMessage[] = [];
  readonly #byId = new Map<string, { call: LoggedCall; step: LoggedCall | undefined }>();
  /** The open steps of the flow at each path, the innermost last. */
  readonly #open = new Map<string, LoggedCall[]>();
  /** The agents of the tree, by name. */
  readonly #agents: ReadonlyMap<string, AgentDefinition>;

  constructor(root: AgentDefinition) {
    this.#agents = definitionsIn(root);
  }

  add(event: AgentEvent): void {
    const source = { agent: event.agent, instance: event.path.at(-1) };
    const path = event.path.join("/");
    const open = this.#open.get(path) ?? [];
    if (event.type === "message") this.messages.push({ ...source, text: event.text });
    else if (event.type === "step-start") {
      const step = { ...source, name: event.id, ids: [] };
      this.steps.push(step);
      this.#open.set(path, [...open, step]);
    } else if (event.type === "step-finish") {
      const index = open.findLastIndex(({ name }) => name === event.id);
      const [step] = index < 0 ? [] : open.splice(index, 1);
      if (step && event.error) step.error = `${event.error.code}: ${event.error.message}`;
    } else if (event.type === "tool-call" && !isBuiltIn(this.#agents.get(event.agent), event.name)) {
      const call = { ...source, name: event.name, ids: [event.callId], arguments: event.arguments };
      const step = open.at(-1);
      this.calls.push(call);
      this.#byId.set(event.callId, { call, step });
      if (step) Object.assign(step, { arguments: event.arguments }).ids.push(event.callId);
    } else if (event.type === "tool-result") {
      const { call, step } = this.#byId.get(event.callId) ?? {};
      if (call) Object.assign(call, { result: event.result, error: event.error });
      if (step) step.result = event.result;
    }
  }

  /** Adds the calls and outcomes that no event told of. Those of built-in tools come last. */
  complete(stored: readonly LoggedCall[]): void {
    for (const call of builtInsLast(stored)) {
      const heard = this.#byId.get(call.ids[0] ?? "")?.call;
      if (!heard) this.calls.push(call);
      else if (!("result" in heard)) Object.assign(heard, { result: call.result, error: call.error });
    }
  }
}

/** The order in which calls are compared, since a built-in tool's has no known place among the others. */
export function builtInsLast<Call extends Pick<LoggedCall, "isBuiltIn">>(calls: readonly Call[]): Call[] {
  return calls.toSorted((a, b) => Number(a.isBuiltIn ?? false) - Number(b.isBuiltIn ?? false));
}

export function isBuiltIn(agent: AgentDefinition | undefined, name: string): boolean {
  return isBuiltInName(agent ?? {}, name) || name.startsWith(`${COMPANION_NAMESPACE}.`);
}

/** Whether a step failed over its inputs, before any call was made. */
export function wasRefused({ ids, error = "" }: LoggedCall): boolean {
  return ids.length === 0 && /^invalid-(input|value)/.test(error);
}
