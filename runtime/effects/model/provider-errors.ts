import { AgentError } from "../../api/errors.js";
import type { Environment } from "../../contract/definition.js";
import { redact, secretsIn } from "../../contract/environment.js";
import { describeError, propertiesOf } from "../../support/unknown.js";

const FIRST_BACKOFF_MS = 500;
const LONGEST_BACKOFF_MS = 30_000;
/** A provider that asks for a longer wait is down or out of quota, and the caller should hear of it. */
const LONGEST_RETRY_AFTER_MS = 300_000;

const OVERFLOW =
  /context.(length|window)|(prompt|input) is too long|too many (input )?tokens|maximum number of tokens/i;
/** Errors inside a stream come with status 200, so only their type tells; Bedrock's have nothing but a message. */
const TRANSIENT_STREAM_ERROR = /overloaded|rate_limit|server_error|api_error|try(ing)? (your request )?again/i;

/** A stream that broke or stopped before the model had finished. */
export class BrokenStream extends Error {
  readonly isRetryable = true;
}

function retryAfter(given: unknown): number {
  const headers = propertiesOf(given);
  const milliseconds = Number.parseFloat(String(headers["retry-after-ms"]));
  if (milliseconds >= 0) return milliseconds;
  const value = String(headers["retry-after"]);
  return /^[\d.]+$/.test(value) ? Number(value) * 1000 : Math.max(0, Date.parse(value) - Date.now());
}

function isTransient(thrown: unknown): boolean {
  const { isRetryable, type, code, message, error } = propertiesOf(thrown);
  if (typeof isRetryable === "boolean") return isRetryable;
  const inner = propertiesOf(error);
  // OpenAI ends even an overflow with "try again", so a message counts only where there is nothing else.
  const kind = [type, code, inner.type, inner.code].join("") || message;
  return TRANSIENT_STREAM_ERROR.test(String(kind));
}

/** How long to wait before another attempt, unless there should be none. */
export function retryDelay(error: unknown, attempt: number): number | undefined {
  if (!isTransient(error)) return undefined;
  const asked = retryAfter(propertiesOf(error).responseHeaders);
  if (asked >= 0) return asked > LONGEST_RETRY_AFTER_MS ? undefined : Math.ceil(asked);
  return Math.round(Math.min(FIRST_BACKOFF_MS * 2 ** (attempt - 1), LONGEST_BACKOFF_MS) * (0.75 + Math.random() / 4));
}

/** A provider's error as ours, without any credential that it echoes. */
export function modelFailure(error: unknown, env: Environment, presetSecrets: readonly string[] = []): AgentError {
  if (error instanceof AgentError) return error;
  const secrets = [...presetSecrets, ...secretsIn(env)];
  const { name, responseBody = "", url = "", statusCode } = propertiesOf(error);
  const description = describeError(error);
  const everything = `${description} ${responseBody} ${url}`;
  const message = redact(`The model call failed${statusCode ? ` (${statusCode})` : ""}: ${description}`, secrets);
  const options = redact(everything, secrets) === everything ? { cause: error } : undefined;
  if (name === "AI_LoadAPIKeyError") return new AgentError("missing-variable", message, options);
  return new AgentError(
    !isTransient(error) && OVERFLOW.test(everything) ? "context-overflow" : "model-failed",
    message,
    options,
  );
}
