// A call's value or error as JSON, and back again, since neither RPC nor HTTP keeps an error's class or fields.

import { AgentError, type ErrorCode, InputRequiredError } from "../api/errors.js";
import type { Failure, InputRequest, RunState, Usage } from "../api/sessions.js";
import { describeError, propertiesOf } from "../support/unknown.js";

export interface SentError extends Failure {
  readonly cause?: { readonly name: string; readonly message: string };
  readonly usage?: Usage | undefined;
  /** Set for an `InputRequiredError`. */
  readonly paused?: { requests: InputRequest[]; run: { sessionId: string } | { state: RunState } };
}

export type Settled<Value = unknown> = { readonly value?: Value } | { readonly error: SentError };

/** Whatever was thrown, as JSON. Anything but an `AgentError` gets the code `fallback`. */
export function toSentError(error: unknown, fallback: ErrorCode): SentError {
  if (!(error instanceof AgentError)) return { code: fallback, message: describeError(error) };
  const { code, message, cause, retryable, calls, usage } = error;
  if (error instanceof InputRequiredError) {
    const run = error.state ? { state: error.state } : { sessionId: String(error.sessionId) };
    return { code, message, paused: { requests: error.requests, run } };
  }
  if (cause === undefined) return { code, message, retryable, calls, usage };
  const name = String(propertiesOf(cause).name ?? "Error");
  return { code, message, retryable, calls, usage, cause: { name, message: describeError(cause) } };
}

export async function settle<Value>(work: () => Promise<Value>, fallback: ErrorCode): Promise<Settled<Value>> {
  try {
    return { value: await work() };
  } catch (error) {
    return { error: toSentError(error, fallback) };
  }
}

/** The value, or the error thrown again with its class. An abort's cause is the reason of `signal`. */
export function unwrap<Value>(settled: Settled, signal?: AbortSignal): Value {
  if (!("error" in settled)) return settled.value as Value;
  const { code, message, cause, paused } = settled.error;
  if (paused) throw new InputRequiredError(paused.requests, paused.run);
  const copied = cause && Object.assign(new Error(cause.message), { name: cause.name });
  throw new AgentError(code, message, {
    ...settled.error,
    cause: code === "aborted" && signal?.aborted ? signal.reason : copied,
  });
}
