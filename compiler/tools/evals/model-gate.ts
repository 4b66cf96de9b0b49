// The one way from an eval to its models: it bounds the calls in flight, and waits out rate limits.

import type { Middleware } from "../../../runtime/api/options.js";
import { readError, retryDelay } from "../../../runtime/effects/model/provider-errors.js";
import { sleep } from "../../../runtime/support/async.js";

/** How often a call that is still throttled after the runtime's own retries starts over. */
const MOST_ROUNDS = 10;

export class ModelGate {
  /** How many calls have had a reply. */
  #replies = 0;
  #free: number;
  readonly #waiting: (() => void)[] = [];

  constructor(concurrency: number) {
    this.#free = concurrency;
  }

  /** A call keeps its place while it waits to retry, so a provider that throttles gets fewer calls. */
  readonly middleware: Middleware = {
    wrapModelCall: async ({ abortSignal }, next) => {
      if (this.#free > 0) this.#free--;
      else await new Promise<void>((enter) => this.#waiting.push(enter));
      try {
        return await this.#throughThrottling(next, abortSignal);
      } finally {
        const enter = this.#waiting.shift();
        if (enter) enter();
        else this.#free++;
      }
    },
  };

  /** After its second round, a call goes on only while others get through. Otherwise the provider is out of reach. */
  async #throughThrottling<Reply>(call: () => Promise<Reply>, signal: AbortSignal): Promise<Reply> {
    for (let round = 1; ; round++) {
      const before = this.#replies;
      try {
        const reply = await call();
        this.#replies++;
        return reply;
      } catch (error) {
        const mayPass = readError(error).status === 429 && (round === 1 || this.#replies > before);
        const delayMs = mayPass && round < MOST_ROUNDS ? retryDelay(error, round) : undefined;
        if (delayMs === undefined) throw error;
        await sleep(delayMs, signal);
      }
    }
  }
}
