// Server-sent events. The next one is asked for only when the client has taken the last, so nothing queues here.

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
const encoder = new TextEncoder();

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
  const nextFrames = async (): Promise<{ text: string; isLast: boolean }> => {
    try {
      for (let next = await iterator.next(); !next.done; next = await iterator.next()) {
        const text = format.encode(next.value);
        if (text) return { text, isLast: false };
      }
      return { text: format.encodeEnd?.() ?? "", isLast: true };
    } catch (error) {
      return { text: isOver ? "" : format.encodeError(error), isLast: true };
    }
  };
  // Asked for at once, since events that are not stored reach only a watcher that is already attached.
  let first: ReturnType<typeof nextFrames> | undefined = nextFrames();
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
        const { text, isLast } = await (first ?? nextFrames());
        first = undefined;
        isWaiting = false;
        if (isOver) return;
        if (text) controller.enqueue(encoder.encode(text));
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
