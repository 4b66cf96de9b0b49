/** Works as an `AbortSignal` does, but makes a real one only when asked, since that is slow and few effects need it. */
export class Cancellation {
  aborted = false;
  reason: unknown;
  #controller: AbortController | undefined;
  #listeners: (() => void)[] = [];

  get signal(): AbortSignal {
    this.#controller ??= new AbortController();
    if (this.aborted) this.#controller.abort(this.reason);
    return this.#controller.signal;
  }

  abort(reason: unknown): void {
    if (this.aborted) return;
    this.aborted = true;
    this.reason = reason;
    this.#controller?.abort(reason);
    for (const listener of this.#listeners) listener();
  }

  throwIfAborted(): void {
    if (this.aborted) this.signal.throwIfAborted();
  }

  addEventListener(_type: "abort", listener: () => void): void {
    this.#listeners.push(listener);
  }

  removeEventListener(_type: "abort", listener: () => void): void {
    this.#listeners = this.#listeners.filter((other) => other !== listener);
  }
}

export type LazySignal = AbortSignal | Cancellation;

export function signalOf(lazy: LazySignal): AbortSignal {
  return lazy instanceof Cancellation ? lazy.signal : lazy;
}

/** Lets one reader wait for a writer. A `wake` while nobody waits does nothing. */
export class Wakeup {
  #resolve: (() => void) | undefined;

  wait(): Promise<void> {
    return new Promise((resolve) => {
      this.#resolve = resolve;
    });
  }

  wake(): void {
    this.#resolve?.();
    // Node is slow to ignore a second call.
    this.#resolve = undefined;
  }
}

/** Resolves after `ms`, or as soon as the signal fires. */
export function sleep(ms: number, signal?: LazySignal): Promise<void> {
  return new Promise((resolve) => {
    const wake = (): void => {
      clearTimeout(timer);
      signal?.removeEventListener("abort", wake);
      resolve();
    };
    const timer = setTimeout(wake, signal?.aborted ? 0 : ms);
    signal?.addEventListener("abort", wake);
  });
}

/** Calls `work` every `ms`, skipping a beat while the last call is still going. */
export function every(ms: number, work: () => Promise<void>): ReturnType<typeof setInterval> {
  let going = false;
  return setInterval(async () => {
    if (going) return;
    going = true;
    await work();
    going = false;
  }, ms);
}

/** Settles as `work` does or, if that takes more than `ms`, as `onLate` does. The work itself is not stopped. */
export function withDeadline<Result>(work: PromiseLike<Result>, ms: number, onLate: () => Result): Promise<Result> {
  let timer: ReturnType<typeof setTimeout>;
  const late = new Promise<void>((resolve) => {
    timer = setTimeout(resolve, ms);
  });
  return Promise.race([work, late.then(onLate)]).finally(() => clearTimeout(timer));
}

/**
 * Calls `work` until it succeeds. After each failure, `delayFor` gives the milliseconds to wait, or undefined to give up
 * and rethrow. Attempts count from 1.
 */
export async function retry<Result>(
  work: () => Promise<Result>,
  delayFor: (error: unknown, attempt: number) => number | undefined,
  signal?: LazySignal,
): Promise<Result> {
  for (let attempt = 1; ; attempt++) {
    signal?.throwIfAborted();
    try {
      return await work();
    } catch (error) {
      const delay = signal?.aborted ? undefined : delayFor(error, attempt);
      if (delay === undefined) throw error;
      await sleep(delay, signal);
    }
  }
}

/** Settles as `work` does, unless the signal fires first. The work itself is not stopped. */
export function unlessAborted<Result>(
  work: Promise<Result>,
  signal: AbortSignal | undefined,
  reason: () => unknown = () => signal?.reason,
): Promise<Result> {
  return new Promise((resolve, reject) => {
    const abort = (): void => reject(reason());
    if (signal?.aborted) abort();
    signal?.addEventListener("abort", abort);
    work.then(resolve, reject).finally(() => signal?.removeEventListener("abort", abort));
  });
}
