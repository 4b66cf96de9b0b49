/** Runs at most `count` tasks at once, in order of arrival. An abort takes a waiting task out of the queue. */
export function createSlots(
  count: number,
): <Result>(signal: AbortSignal, task: () => Promise<Result>) => Promise<Result> {
  const waiting = new Set<() => void>();
  let free = count;

  const wait = (signal: AbortSignal): Promise<void> =>
    new Promise((resolve, reject) => {
      const start = (): void => {
        waiting.delete(start);
        signal.removeEventListener("abort", leave);
        resolve();
      };
      const leave = (): void => {
        waiting.delete(start);
        reject(signal.reason);
      };
      waiting.add(start);
      signal.addEventListener("abort", leave, { once: true });
    });

  return async (signal, task) => {
    signal.throwIfAborted();
    if (free > 0) free--;
    else await wait(signal);
    try {
      signal.throwIfAborted();
      return await task();
    } finally {
      const [next] = waiting;
      if (next) next();
      else free++;
    }
  };
}
