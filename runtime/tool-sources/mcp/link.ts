import type { Transport } from "@modelcontextprotocol/client";

/** A transport, with what only its kind knows about how it fails. */
export interface Link {
  readonly transport: Transport;
  /** Explains an error that is no answer from the server. The text may hold secrets. */
  explain(error: unknown): LinkFailure;
  /** Ends the session or the processes. Never rejects. */
  close(): Promise<void>;
}

export interface LinkFailure {
  readonly reason: string;
  /**
   * What became of the request: `stale` met a connection that had already ended, so a new one may work; `refused` was
   * not acted on; `unknown` may have been.
   */
  readonly outcome: "stale" | "refused" | "unknown";
}

/** Waits for `work`, but no longer than `ms`, and ignores its failure. */
export async function waitAtMost(ms: number, work: Promise<unknown>): Promise<void> {
  let timer: ReturnType<typeof setTimeout> | undefined;
  const timeUp = new Promise((resolve) => {
    timer = setTimeout(resolve, ms);
  });
  await Promise.race([work.catch(() => {}), timeUp]);
  clearTimeout(timer);
}
