// Server-sent events with backpressure: items are read only as fast as the client takes them, so at most one write is buffered.

import { Wakeup } from "../support/async.js";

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

/** Lets items that are ready join the same write. Without `process.nextTick`, fewer do. */
function afterMicrotasks(): Promise<void> {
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
  let isClientWaiting = false;
  let isClosed = false;
  const stopTimer = (): void => {
    clearInterval(timer);
    timer = undefined;
  };
  const close = (): void => {
    isClosed = true;
    stopTimer();
    iterator.return?.().catch(() => undefined);
  };
  let [unsent, isSourceDone, isReading] = ["", false, false];
  const sender = new Wakeup();
  /** Adds to `unsent` until that is full. It ends after one item if the client is not waiting. */
  const read = async (): Promise<void> => {
    isReading = true;
    try {
      do {
        const next = await iterator.next();
        isSourceDone = next.done === true;
        unsent += next.done ? (format.encodeEnd?.() ?? "") : format.encode(next.value);
        if (unsent || isSourceDone) sender.wake();
      } while (!isSourceDone && (!unsent || (isClientWaiting && unsent.length < BATCH_CHARS)));
    } catch (error) {
      if (!isClosed) unsent += format.encodeError(error);
      isSourceDone = true;
      sender.wake();
    }
    isReading = false;
  };
  // Read before the first pull, since transient events reach only a watcher that is already attached.
  void read();
  const body = new ReadableStream<Uint8Array>(
    {
      // Servers hold the headers back until the first bytes.
      start: (controller) => controller.enqueue(encoder.encode(KEEP_ALIVE)),
      async pull(controller) {
        // It stops itself while the client is not reading, so that an abandoned stream holds no timer.
        timer ??= setInterval(() => {
          if (!isClientWaiting) stopTimer();
          else if (controller.desiredSize === 0) controller.enqueue(encoder.encode(KEEP_ALIVE));
        }, keepAliveMs);
        isClientWaiting = true;
        if (!isReading && !isSourceDone && unsent.length < BATCH_CHARS) void read();
        if (!unsent && !isSourceDone) await sender.wait();
        await afterMicrotasks();
        isClientWaiting = false;
        if (isClosed) return;
        if (unsent) controller.enqueue(encoder.encode(unsent));
        unsent = "";
        if (!isSourceDone) return;
        close();
        controller.close();
      },
      cancel: close,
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
