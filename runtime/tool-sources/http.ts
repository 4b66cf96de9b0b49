// What the sources that are reached over HTTP share: their settings, and what a network failure means for a request.

import { describeError } from "../support/unknown.js";
import type { StringMap } from "./settings.js";

/** The codes of failures to connect, which come before any byte of a request is sent. */
const NOT_SENT =
  /^(ECONNREFUSED|ENOTFOUND|EAI_AGAIN|ENETUNREACH|EHOSTUNREACH|UND_ERR_CONNECT_TIMEOUT)$|CERT|^UNABLE_TO_VERIFY/;

/** `setting` names the address in a message, which never quotes it. */
export function parseUrl(text: string, setting: string): URL {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (url?.protocol !== "http:" && url?.protocol !== "https:")
    throw new Error(`its ${setting} is no http or https address`);
  if (url.username || url.password) throw new Error(`its ${setting} holds credentials, which belong in \`headers\``);
  return url;
}

export function mergeHeaders(declared: StringMap, forRun: StringMap): Headers {
  const headers = new Headers();
  for (const [name, value] of [...Object.entries(declared), ...Object.entries(forRun)]) {
    try {
      headers.set(name, value);
    } catch {
      // The platform's own message quotes the value.
      throw new Error(`the header ${JSON.stringify(name)} holds a character that HTTP does not allow`);
    }
  }
  return headers;
}

/**
 * Why `fetch` failed, and whether the request was `refused` unsent or has an `unknown` outcome. It gives a system error's
 * code alone, since its message holds the address.
 */
export function explainNetworkError(error: unknown): { reason: string; outcome: "refused" | "unknown" } {
  for (let cause = error; cause instanceof Error; cause = cause.cause) {
    if (cause.message === "bad port") return { reason: "`fetch` does not connect to this port", outcome: "refused" };
    if (cause === error || !("code" in cause) || typeof cause.code !== "string") continue;
    // A route that is lost under an open connection gives the same codes as one that was never there.
    const wasConnected = "syscall" in cause && (cause.syscall === "read" || cause.syscall === "write");
    const outcome = NOT_SENT.test(cause.code) && !wasConnected ? "refused" : "unknown";
    return { reason: `network error ${cause.code}`, outcome };
  }
  return { reason: describeError(error), outcome: "unknown" };
}
