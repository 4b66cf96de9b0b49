// Server-sent events. More are asked for only when the client takes the last, so at most one write waits here.

export interface StreamFormat<Item> {
  /** An item's frames, from `sseFrame`. Empty text sends nothing. */
  encode(item: Item): string;
  /** The frames that end a stream whose source has thrown. */
  encodeError(error: unknown): string;
  /** The frames that end a stream whose source has ended. */
  encodeEnd?(): string;
  readonly headers?: Readonly<Record<string, string>>;
}

const KEEP_ALIVE = ": keep-alive\n\n";
/** Past this, the events that are ready go into another write. */
const BATCH_CHARS = 16_384;
const encoder = new TextEncoder();

/** Resolves once the work that needs no waiting is done. Without `nextTick` that is at once, and writes are smaller. */
function settled(): Promise<void> {
  return new Promise((resolve) => (globalThis.process?.nextTick ?? queueMicrotask)(resolve));
}

/** One event. JSON has no line breaks, so no text inside `data` can forge another. */
export function sseFrame(data: object, id?: number): string {
  return `${id === undefined ? "" : `id: ${id}\n`}data: ${JSON.stringify(data)}\n\n`;
}

/** Streams `items`, and leaves their iterator when the client goes. */
export function sseResponse<Item>(
  items: AsyncIterable<Item>,
  format: StreamFormat<Item>,
  keepAliveMs: number,
): Response {
  const iterator = items[Symbol.asyncIterator]();
  let timer: ReturnType<typeof setInterval> | undefined;
  let isWaiting = false;
  let isOver = false;
  const stopTimer = (): void => {
    clearInterval(timer);
    timer = undefined;
  };
  const leave = (): void => {
    isOver = true;
    stopTimer();
    iterator.return?.().catch(() => undefined);
  };
  let [unsent, isLast, isReading] = ["", false, false];
  let wake = (): void => undefined;
  /** Adds to `unsent` until that is full. It ends after one item if the client is not waiting. */
  const read = async (): Promise<void> => {
    isReading = true;
    try {
      do {
        const next = await iterator.next();
        isLast = next.done === true;
        unsent += next.done ? (format.encodeEnd?.() ?? "") : format.encode(next.value);
        if (unsent || isLast) wake();
      } while (!isLast && (!unsent || (isWaiting && unsent.length < BATCH_CHARS)));
    } catch (error) {
      if (!isOver) unsent += format.encodeError(error);
      isLast = true;
      wake();
    }
    isReading = false;
  };
  // Asked for at once, since events that are not stored reach only a watcher that is already attached.
  void read();
  const body = new ReadableStream<Uint8Array>(
    {
      // Servers hold the headers back until the first bytes.
      start: (controller) => controller.enqueue(encoder.encode(KEEP_ALIVE)),
      async pull(controller) {
        // It stops itself while the client is not reading, so that an abandoned stream holds no timer.
        timer ??= setInterval(() => {
          if (!isWaiting) stopTimer();
          else if (controller.desiredSize === 0) controller.enqueue(encoder.encode(KEEP_ALIVE));
        }, keepAliveMs);
        isWaiting = true;
        if (!isReading && !isLast && unsent.length < BATCH_CHARS) void read();
        if (!unsent && !isLast) {
          await new Promise<void>((resolve) => {
            wake = resolve;
          });
        }
        await settled();
        isWaiting = false;
        if (isOver) return;
        if (unsent) controller.enqueue(encoder.encode(unsent));
        unsent = "";
        if (!isLast) return;
        leave();
        controller.close();
      },
      cancel: leave,
    },
    { highWaterMark: 0 },
  );
  const headers = {
    "content-type": "text/event-stream",
    // The last two keep compressing middleware and nginx from buffering.
    "cache-control": "no-store, no-transform",
    "x-accel-buffering": "no",
    ...format.headers,
  };
  return new Response(body, { headers });
}
