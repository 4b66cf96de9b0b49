/** Resolves after `ms`, or as soon as the signal fires. */
export function sleep(ms: number, signal?: AbortSignal): Promise<void> {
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
