import type { AgentEvent } from "../api/events.js";
import { Wakeup } from "../support/async.js";

interface Observed {
  signal?: AbortSignal | undefined;
  onEvent?: ((event: AgentEvent) => unknown) | undefined;
}

/** Calls `abort` as soon as the reader leaves. A generator itself takes `return()` only after a pending `next()`. */
export function leavable<Item>(
  iterator: AsyncGenerator<Item, undefined>,
  abort: () => void,
): AsyncIterableIterator<Item> {
  const leave = iterator.return.bind(iterator);
  iterator.return = (value) => {
    abort();
    return leave(value);
  };
  return iterator;
}

/**
 * A run as an iterator of its events. It starts with the first `next()`, and leaving early aborts it.
 * `drained` resolves once the reader has taken every event so far, or has left.
 */
export function eventStream<Options extends Observed>(
  options: Options | undefined,
  start: (options: Options, drained: () => Promise<void>) => Promise<unknown>,
): AsyncIterableIterator<AgentEvent> {
  const controller = new AbortController();
  const abort = (): void => controller.abort(options?.signal?.reason);

  /** Oldest first. `taken` has the batch that is being read, newest first. */
  const queue: AgentEvent[] = [];
  let taken: AgentEvent[] = [];
  /** The calls of `next()` that the generator has yet to answer. */
  let unanswered = 0;

  async function* events(): AsyncGenerator<AgentEvent, undefined> {
    const [reader, writer] = [new Wakeup(), new Wakeup()];
    let ended = false;
    const drained = (): Promise<void> => {
      reader.wake();
      return controller.signal.aborted ? Promise.resolve() : writer.wait();
    };
    const onEvent = (event: AgentEvent): unknown => {
      queue.push(event);
      reader.wake();
      return options?.onEvent?.(event);
    };
    if (options?.signal?.aborted) abort();
    options?.signal?.addEventListener("abort", abort);
    const run = start({ ...options, signal: controller.signal, onEvent } as Options, drained);
    const settled = Promise.allSettled([run]).then(() => {
      ended = true;
      reader.wake();
    });
    try {
      while (!ended || queue.length + taken.length > 0) {
        if (taken.length === 0) taken = queue.splice(0).reverse();
        const event = taken.pop();
        if (event) {
          unanswered--;
          yield event;
        } else {
          writer.wake();
          await reader.wait();
        }
      }
      await run;
    } finally {
      taken = [];
      options?.signal?.removeEventListener("abort", abort);
      if (!ended) abort();
      writer.wake();
      await settled;
    }
  }

  const iterator = events();
  const next = iterator.next.bind(iterator);
  // An event that is ready takes one promise this way, where the generator takes three.
  iterator.next = () => {
    const value = unanswered === 0 ? taken.pop() : undefined;
    if (value) return Promise.resolve({ value, done: false });
    unanswered++;
    return next();
  };
  return leavable(iterator, () => {
    taken = [];
    abort();
  });
}
