// What a client may see of events and sessions. Fields are listed one by one, so that a new one is hidden until it is added.

import type { WatchEvent } from "../api/events.js";
import type { ChildRound, InputRequest, RoundCall, Session, SessionRound } from "../api/sessions.js";
import type { AgentDefinition } from "../contract/definition.js";
import type { JsonObject, JsonValue } from "../contract/json.js";
import { isBuiltInName } from "../contract/names.js";
import type { PublicEvent, PublicSession } from "../remote/http.js";
import { omit } from "../support/json.js";
import { publicFailure } from "./errors.js";
import type { HostValues, RoundInputs } from "./host-values.js";

/** The only errors of a call that a client is shown. */
export const CALL_FAILED = "The call failed.";
export const CALL_DENIED = "The call was denied.";
export const CALL_CUT_OFF = "The call was cut off, and may have acted.";

type Outcome = { result?: JsonValue; error?: string };

/** Whether a call's error is the runtime's report of a denial. */
export function isDenial(error: string): boolean {
  return /^(A person denied this call|Denied: this call needs approval)/.test(error);
}

/** The runtime's own tools answer with prompt text, inputs and children's errors. Only a person's answer is shown. */
function showsResult(agent: AgentDefinition, name: string): boolean {
  return name === "askClarification" || !isBuiltInName(agent, name.replace(".", "__"));
}

function publicError(error: string): string {
  if (isDenial(error)) return CALL_DENIED;
  // The runtime's words for a call that was stopped or timed out, and for a child that had made one.
  return /may have acted|\) may have run$/m.test(error) ? CALL_CUT_OFF : CALL_FAILED;
}

/** Whether the view of an event depends on its round's inputs. */
export function holdsArguments({ type }: WatchEvent): boolean {
  return type === "tool-call" || type === "input-required" || type === "paused";
}

function publicOutcome(agent: AgentDefinition, name: string, { result, error }: Outcome): Outcome {
  if (error !== undefined) return { error: publicError(error) };
  return result === undefined ? {} : { result: showsResult(agent, name) ? result : null };
}

function pick<Source extends object, Key extends keyof Source>(source: Source, ...keys: Key[]): Pick<Source, Key> {
  const picked = {} as Pick<Source, Key>;
  for (const key of keys) if (key in source) picked[key] = source[key];
  return picked;
}

/** A call that `forwardTools` hides still shows if a person decided on it, or on one below it. */
function isShown({ hidden, decisions, children }: RoundCall): boolean {
  return !hidden || decisions.length > 0 || children.some(({ calls }) => calls.some(isShown));
}

/** Removes prompts, warnings, errors' texts and the host's values from what one agent reports. */
export class ClientView {
  private readonly host: HostValues;
  private readonly showsHostValues: boolean;
  private readonly inputs: RoundInputs;

  constructor(host: HostValues, showsHostValues: boolean, inputs: RoundInputs = {}) {
    this.host = host;
    this.showsHostValues = showsHostValues;
    this.inputs = inputs;
  }

  /** The view of one round's calls and requests. */
  of({ input = {}, filled = [] }: RoundInputs): ClientView {
    return new ClientView(this.host, this.showsHostValues, { input, filled });
  }

  request(request: InputRequest): InputRequest {
    if (request.kind === "clarification") {
      return pick(request, "id", "callId", "kind", "path", "question", "type", "choices");
    }
    const shown = this.arguments(request);
    const withheld = Object.keys(omit(request.arguments, Object.keys(shown)));
    return {
      ...pick(request, "id", "callId", "kind", "path", "function", "idempotencyKey"),
      arguments: shown,
      ...(withheld.length > 0 && { withheld }),
    };
  }

  /** Undefined for an event that is the host's alone. */
  event(event: WatchEvent, sessionId: string): PublicEvent | undefined {
    switch (event.type) {
      case "turn-start":
      case "text-delta":
      case "reasoning-delta":
      case "source":
      case "output-delta":
      case "step-start":
      case "compaction":
      case "message":
      case "custom":
      case "note":
      case "approval-ahead":
      case "hidden-result":
        return event;
      case "reply":
        return pick(event, "type", "agent", "path", "seq", "id", "callId", "kind", "choice", "reason", "answer");
      case "tool-call":
        return {
          ...pick(event, "type", "agent", "path", "seq", "name", "callId"),
          arguments: this.arguments(event),
        };
      case "tool-result":
        return {
          ...pick(event, "type", "agent", "path", "seq", "name", "callId"),
          ...publicOutcome(this.host.definition, event.name, event),
        };
      case "child-start":
        return pick(event, "type", "agent", "path", "seq", "name");
      case "child-finish":
        return {
          ...pick(event, "type", "agent", "path", "seq", "name", "status", "usage"),
          // A deeper child's output is the result of a call that may be hidden.
          ...(event.path.length === 2 && pick(event, "output")),
          ...(event.error && { error: publicFailure(event.error) }),
        };
      case "step-finish":
        return event.error ? { ...event, error: { code: event.error.code, message: "The step failed." } } : event;
      case "input-required":
        return { ...event, request: this.request(event.request) };
      case "retry":
        return { ...event, error: "The attempt failed, or its reply was replaced." };
      case "finish":
        return { ...event, sessionId };
      case "paused":
        return { ...event, sessionId, requests: event.requests.map((request) => this.request(request)) };
      case "failed":
      case "aborted":
        return { ...event, sessionId, error: publicFailure(event.error) };
      default:
        return undefined;
    }
  }

  /** Called on the view of the latest round, to which the pending requests belong. */
  session(session: Session): PublicSession {
    return {
      ...pick(session, "sessionId", "agent", "status", "output", "usage"),
      ...(session.error && { error: publicFailure(session.error) }),
      pending: session.pending.map((request) => this.request(request)),
      children: session.children.map((child) => pick(child, "sessionId", "name", "agent", "status", "output")),
      rounds: session.rounds.map((round) => ({
        ...this.of(round).round(round),
        ...pick(round, "requestId", "output"),
        ...(round.input && { input: omit(round.input, this.host.hiddenInputs(round)) }),
        turns: round.turns.map((turn) =>
          pick(turn, "model", "endedAt", "usage", "text", "reasoning", "sources", "callIds"),
        ),
      })),
    };
  }

  /** What the root's rounds and children's have in common. */
  private round(round: SessionRound): Omit<SessionRound, "turns"> {
    return {
      ...pick(round, "round", "status", "replaced", "startedAt", "endedAt", "usage"),
      ...(round.error && { error: publicFailure(round.error) }),
      calls: round.calls.filter(isShown).map((call) => this.call(call)),
    };
  }

  private call(call: RoundCall): RoundCall {
    const { hidden, decisions, result } = call;
    const child = (round: ChildRound): ChildRound => ({
      agent: round.agent,
      ...this.round(round),
      ...(!hidden && pick(round, "output")),
      turns: [],
    });
    return {
      ...pick(call, "callId", "name", "hidden", "model", "startedAt", "endedAt", "decisions"),
      arguments: hidden && decisions.length === 0 ? {} : this.arguments(call),
      ...publicOutcome(this.host.definition, call.name, call),
      ...(hidden && result !== undefined && call.name !== "askClarification" && { result: null }),
      children: call.children.map(child),
    };
  }

  private arguments(call: Pick<RoundCall, "arguments" | "filled">): JsonObject {
    if (this.showsHostValues) return call.arguments;
    const copied = this.host.copiedArguments(call.arguments, this.inputs);
    return omit(call.arguments, [...(call.filled ?? []), ...copied]);
  }
}
