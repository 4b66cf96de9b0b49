import type { ModelRequest } from "../api/models.js";
import type { Awaitable } from "../api/options.js";
import type { JsonObject } from "../contract/json.js";
import { COMPANION_NAMESPACE, FINISH } from "../contract/names.js";

/** A request that a scripted model received. */
export interface RecordedRequest extends ModelRequest {
  readonly agent: string;
  /** A persistent child's instance name; otherwise the agent's. */
  readonly name: string;
  readonly path: readonly string[];
  /** The system prompt, which is also the first message of `prompt`. */
  readonly system: string;
  readonly streamed: boolean;
  /** Whether it asks for a compaction's summary, and not for a turn. */
  readonly isSummary: boolean;
}

export interface ScriptedCall {
  /** The dotted name or the wire name. */
  readonly name: string;
  /** Text is sent as it is, so it may be broken JSON. */
  readonly arguments: object | string;
  readonly id?: string;
  readonly providerMetadata?: JsonObject;
}

/** One reply of the model. */
export interface ScriptedReply {
  readonly reasoning?: { readonly text: string; readonly providerMetadata?: JsonObject };
  readonly text?: string;
  readonly calls?: readonly ScriptedCall[];
  readonly finishReason?: "stop" | "tool-calls" | "length" | "content-filter" | "error" | "other";
  /** By default, a token for each message and for each part of the reply. */
  readonly usage?: { readonly inputTokens: number; readonly outputTokens: number };
}

/** A reply, or a function that picks a step from the request. It may wait, or throw as a provider would. */
export type Step = ScriptedReply | ((request: RecordedRequest) => Awaitable<Step>);

export function textStep(text: string): ScriptedReply {
  return { text };
}

export function callStep(name: string, args: object | string = {}): ScriptedReply {
  return { calls: [{ name, arguments: args }] };
}

export function finishStep(output: object): ScriptedReply {
  return callStep(FINISH, output);
}

export interface SpawnArguments {
  readonly name?: string;
  readonly input?: object;
  readonly initialMessage?: string;
}

export function spawnStep(agent: string, args: SpawnArguments = {}): ScriptedReply {
  return callStep(`${COMPANION_NAMESPACE}.spawnAgent`, { agent, ...args });
}

/** Several steps' calls in one reply. */
export function parallelStep(...steps: readonly ScriptedReply[]): ScriptedReply {
  return { calls: steps.flatMap((step) => step.calls ?? []) };
}

/** A provider's error. One with status 408, 409, 429 or 5xx is retried, as a real one is. */
export function errorStep(message: string, { status = 400, retryAfterMs = 0 } = {}): Step {
  return () => {
    throw Object.assign(new Error(message), {
      statusCode: status,
      isRetryable: [408, 409, 429].includes(status) || status >= 500,
      responseHeaders: { "retry-after-ms": String(retryAfterMs) },
    });
  };
}
