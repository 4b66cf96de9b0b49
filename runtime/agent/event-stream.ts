import type { AgentEvent } from "../api/events.js";

interface Observed {
  signal?: AbortSignal | undefined;
  onEvent?: ((event: AgentEvent) => unknown) | undefined;
}

/** A run as an iterator of its events. It starts with the first `next()`, and leaving early aborts it. */
export function eventStream<Options extends Observed>(
  options: Options | undefined,
  start: (options: Options) => Promise<unknown>,
): AsyncIterableIterator<AgentEvent> {
  const controller = new AbortController();
  const abort = (): void => controller.abort(options?.signal?.reason);

  async function* events(): AsyncGenerator<AgentEvent, undefined> {
    const queue: AgentEvent[] = [];
    let wake = (): void => undefined;
    let ended = false;
    const onEvent = (event: AgentEvent): unknown => {
      queue.push(event);
      wake();
      return options?.onEvent?.(event);
    };
    if (options?.signal?.aborted) abort();
    options?.signal?.addEventListener("abort", abort);
    const run = start({ ...options, signal: controller.signal, onEvent } as Options);
    const settled = Promise.allSettled([run]).then(() => {
      ended = true;
      wake();
    });
    try {
      while (!ended || queue.length > 0) {
        if (queue.length > 0) yield* queue.splice(0);
        else {
          await new Promise<void>((resolve) => {
            wake = resolve;
          });
        }
      }
      await run;
    } finally {
      options?.signal?.removeEventListener("abort", abort);
      abort();
      await settled;
    }
  }

  const iterator = events();
  const leave = iterator.return.bind(iterator);
  // A generator takes `return()` only after a pending `next()`, which the abort must come before.
  iterator.return = (value) => {
    abort();
    return leave(value);
  };
  return iterator;
}
