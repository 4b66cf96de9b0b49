import { AgentError } from "../api/errors.js";
import { describeError, errorCode } from "../support/unknown.js";

/** `store` completes "The …", as in "Postgres store". */
export function storeFailed(store: string, error: unknown): AgentError {
  if (error instanceof AgentError) return error;
  const message = describeError(error);
  const code = errorCode(error);
  // The code is all that some errors have, such as a refused connection to a host with two addresses.
  const suffix = code && !message.includes(code) ? ` (${code})` : "";
  return new AgentError("store-failed", `The ${store} failed: ${message}${suffix}`, { cause: error });
}

export function checkSchemaVersion(found: unknown, supported: number): void {
  if (found === supported) return;
  if (typeof found !== "number" || found < supported) {
    throw new Error("the table agentc_schema is damaged: it holds no known schema version");
  }
  throw new AgentError(
    "unsupported-format",
    `The store's tables have schema version ${found}, and this release supports version ${supported}. ` +
      "Nothing was changed. Upgrade @agentc/core.",
  );
}

/** Calls a store, and reports whatever it rejects with as `store-failed`. */
export async function fromStore<Result>(work: () => Promise<Result>): Promise<Result> {
  try {
    return await work();
  } catch (error) {
    throw storeFailed("store", error);
  }
}
