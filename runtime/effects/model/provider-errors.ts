// What a provider's error means. Each package wraps it in its own way, and inside a stream it has no HTTP status.

import { AgentError } from "../../api/errors.js";
import { parseJson } from "../../schema/numbers.js";
import { LONGEST_RETRY_AFTER_MS, parseRetryAfter } from "../../support/retry-after.js";
import { describeError, propertiesOf } from "../../support/unknown.js";
import { safeCause } from "../context.js";

const FIRST_BACKOFF_MS = 500;
const LONGEST_BACKOFF_MS = 30_000;

/** test/runtime/overflows.test.ts has each service's wording. */
const OVERFLOW =
  /context.(length|window|size|overflow|limit)|(prompt|input) ((is )?too (long|large)|token count|exceeds max)|request_too_large|max_model_len|too many ((input )?tokens|total text)|maximum (number of tokens|(prompt|model|(allowed )?input) length)|reduce (the length|your message)|input tokens exceed|range of input length|model token limit|at least 1, got -|`inputs` tokens/i;
/** A rate limit may speak of too many tokens, and Groq names the context window when `max_tokens` is too high. */
const NO_OVERFLOW = /please wait|rate limit|per (minute|day)|must be less than/i;
/** Gemini words its limit for a minute as a quota too, but then says how long to wait. Alibaba's links to `#token-limit`. */
const NO_QUOTA =
  /insufficient.(quota|balance)|PerDay|credit.balance|prepayment|spend(ing)?.(limit|cap)|usage_limit|^(?!.*retry).*current.quota/is;
/** Codes, and finish reasons, of a fault that may pass. */
export const TRANSIENT: RegExp =
  /overload|rate_limit|server_error|api_error|internal|upstream|gateway|unavailable|timeout|network|throttl|system_resource|InvalidResponseData/i;

const MALFORMED_CODE = /tool_use_failed|(malformed|unexpected)_(tool|function)\w*/i;
const MALFORMED_WORDS = /failed to call a function|tool call validation|parsing tool call|invalid sequence as part/i;

/** The provider's code or words, if a text says that the model tried to call a tool and the call could not be read. */
export function malformedCall(text: string): string | undefined {
  return (MALFORMED_CODE.exec(text) ?? MALFORMED_WORDS.exec(text))?.[0];
}

/** An attempt that broke off or went silent before the model had finished. */
export class CutOff extends Error {
  readonly isRetryable = true;
}

export interface ProviderError {
  readonly status: number | undefined;
  readonly message: string;
  /** The message with the error's codes, its address and the body of the response. */
  readonly details: string;
  readonly isOverflow: boolean;
  /** Whether the same request may succeed later. */
  readonly isTransient: boolean;
}

/**
 * An error's message, with the body's own words if it lacks them. A package gives only "Bad Request" for a body of
 * another shape than its provider's, and OpenRouter keeps the upstream's words under `raw`.
 */
function messageOf(error: unknown, body: unknown): string {
  const message = describeError(error);
  const [, quoted = ""] =
    [...`${body}`.matchAll(/"(?:message|error|detail|raw)": ?("(?:\\.|[^"\\]){1,2000}")/g)].at(-1) ?? [];
  const parsed = parseJson(quoted);
  const said = parsed.ok ? `${parsed.value}`.trim() : "";
  return message.includes(said) ? message : `${message}: ${said}`;
}

export function readError(thrown: unknown): ProviderError {
  const { isRetryable, statusCode, name, url, responseBody, error, value } = propertiesOf(thrown);
  // A package whose schema has no errors reports the chunk that held one as an invalid `value`.
  const inner = error ?? propertiesOf(value).error ?? thrown;
  const { type, code } = propertiesOf(inner);
  const status = Number(statusCode ?? code) || undefined;
  const message = messageOf(inner, responseBody);
  const kind = [type, code].join("");
  const details = [message, kind, url, responseBody].join(" ");
  // One request that is above OpenAI's limit for a minute gets a 429, which no wait mends. A proxy's 413 may say nothing.
  const isOverflow =
    /^Request too large|Request too large for/.test(message) ||
    ((status === 413 || OVERFLOW.test(details)) && status !== 429 && !NO_OVERFLOW.test(message));
  let isTransient: boolean;
  // With 200 the body broke off, and with 498 Groq's flex tier is full. Version 3 of Anthropic's package gives 500 for
  // any error that opens a stream, and calls it final.
  if (typeof isRetryable === "boolean")
    isTransient =
      isRetryable || status === 200 || status === 498 || (status === 500 && TRANSIENT.test(`${responseBody}`));
  else if (status) isTransient = /^(408|409|429|5\d\d)$/.test(`${status}`);
  else if (kind || inner instanceof Error) isTransient = TRANSIENT.test(kind || `${name} ${message}`);
  // Bedrock and DeepSeek give only a message, after they have accepted the request.
  else isTransient = !/valid|malformed/i.test(message);
  const isUsedUp = NO_QUOTA.test(details) && !details.includes("#token-limit");
  return { status, message, details, isOverflow, isTransient: isTransient && !isOverflow && !isUsedUp };
}

/** The wait that a provider asks for, or NaN. Gemini's is in the body, and inside a stream OpenAI's is in the message. */
function retryAfter(error: unknown, details: string): number {
  // The gateway's package wraps the error that has the headers.
  const { cause, responseHeaders = propertiesOf(cause).responseHeaders } = propertiesOf(error);
  const headers = propertiesOf(responseHeaders);
  const milliseconds = Number.parseFloat(String(headers["retry-after-ms"]));
  if (milliseconds >= 0) return milliseconds;
  return parseRetryAfter(
    headers["retry-after"] ?? /(?:"retryDelay":\s*"|(?:try again|retry) (?:in|after) )([\d.]+) ?s/i.exec(details)?.[1],
  );
}

/** How long to wait before another attempt, unless there should be none. */
export function retryDelay(error: unknown, attempt: number): number | undefined {
  const { isTransient, details } = readError(error);
  if (!isTransient) return undefined;
  const asked = retryAfter(error, details);
  if (asked >= 0) return asked > LONGEST_RETRY_AFTER_MS ? undefined : Math.ceil(asked);
  return Math.round(Math.min(FIRST_BACKOFF_MS * 2 ** (attempt - 1), LONGEST_BACKOFF_MS) * (0.75 + Math.random() / 4));
}

/** A provider's error as ours, without any credential that it echoes. `hide` redacts them. `hook` names another thrower. */
export function modelFailure(error: unknown, hide: (text: string) => string, hook?: string): AgentError {
  if (error instanceof AgentError && !hook) return error;
  const { status, message, isOverflow, isTransient } = readError(error);
  const cause = safeCause(error, hide);
  if (hook) return new AgentError("hook-failed", hide(`${hook} failed: ${message}`), { cause });
  const isUnset = /^AI_Load(APIKey|Setting)Error/.test(String(propertiesOf(error).name));
  return new AgentError(
    isUnset ? "missing-variable" : isOverflow ? "context-overflow" : "model-failed",
    hide(`The model call failed${status ? ` (${status})` : ""}: ${message}`),
    { cause, retryable: isTransient },
  );
}
