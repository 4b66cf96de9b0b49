// The page's event streams. A browser opens six connections to a server for all its tabs together, and a stream holds one.
// So the tabs share one stream of notices, and at most three follow a running round. The rest are left for requests.

import { sleep } from "../../../../runtime/support/async.js";
import type { Notice } from "../protocol.js";

const MOST_ROUND_STREAMS = 3;
const RETRY_MS = 1000;

/** `connected` comes after a gap, in which any notice may have been missed. */
export type PageNotice = Notice | { readonly type: "connected" | "disconnected" };

/** Resolves once the stream has ended, broken or been left by `signal`. It never reconnects. */
function readStream<Item>(path: string, onItem: (item: Item) => void, signal: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    if (signal.aborted) return resolve();
    const source = new EventSource(path);
    const end = (): void => {
      source.close();
      signal.removeEventListener("abort", end);
      resolve();
    };
    source.onmessage = ({ data }) => onItem(JSON.parse(data));
    source.onerror = end;
    signal.addEventListener("abort", end);
  });
}

/** Reads a round's stream until it ends. If other tabs hold all the streams, it only waits a moment, so its caller polls. */
export async function followRound<Item>(
  path: string,
  onItem: (item: Item) => void,
  signal: AbortSignal,
): Promise<void> {
  for (let slot = 0; slot < MOST_ROUND_STREAMS; slot++) {
    const wasFree = await navigator.locks.request(`round-${slot}`, { ifAvailable: true }, async (lock) => {
      if (lock) await readStream(path, onItem, signal);
      return lock !== null;
    });
    if (wasFree) return;
  }
  await sleep(RETRY_MS);
}

/** Gives every notice to `onNotice` until `signal` aborts. The tab that holds the lock reads them, and passes them on. */
export function followNotices(onNotice: (notice: PageNotice) => void, signal: AbortSignal): void {
  const channel = new BroadcastChannel("notices");
  /** What brings a new tab up to date. It is empty unless this tab reads the stream. */
  let greeting: readonly PageNotice[] = [];
  const share = (notice: PageNotice): void => {
    if (notice.type === "state") greeting = [{ type: "connected" }, notice];
    if (notice.type === "disconnected") greeting = [notice];
    channel.postMessage(notice);
    onNotice(notice);
  };
  const readForAll = async (): Promise<void> => {
    while (!signal.aborted) {
      let isFirst = true;
      const onItem = (notice: Notice): void => {
        if (isFirst) share({ type: "connected" });
        isFirst = false;
        share(notice);
      };
      await readStream("/api/notices", onItem, signal);
      if (signal.aborted) return;
      share({ type: "disconnected" });
      await sleep(RETRY_MS, signal);
    }
  };
  channel.onmessage = ({ data }: MessageEvent<PageNotice | "hello">) => {
    if (data !== "hello") onNotice(data);
    else for (const notice of greeting) channel.postMessage(notice);
  };
  channel.postMessage("hello");
  signal.addEventListener("abort", () => channel.close());
  navigator.locks.request("notices", { signal }, readForAll).catch((error: unknown) => {
    if (!signal.aborted) throw error;
  });
}
