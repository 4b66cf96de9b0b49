// One of the threads of parse-threads.ts. build.mjs bundles it, so that it starts quickly.
import { type MessagePort, workerData } from "node:worker_threads";
import { parseFile } from "../../syntax/parse.js";
import { FROM_FIRST, FROM_LAST, type ParsedBatch, type ParseJob } from "./parse-threads.js";

/** Few enough that little is parsed twice where the threads meet. */
const BATCH_SIZE = 8;

const port: MessagePort = workerData;

port.once("message", ({ files, progress }: ParseJob) => {
  for (;;) {
    const end = files.length - Atomics.add(progress, FROM_LAST, BATCH_SIZE);
    const start = Math.max(end - BATCH_SIZE, Atomics.load(progress, FROM_FIRST));
    if (start >= end) return;
    const batch: ParsedBatch = files.slice(start, end).flatMap(([path, content], offset) => {
      const parsed = content === undefined ? undefined : parseFile("agent", path, content);
      return parsed?.diagnostics.length === 0 ? [[start + offset, parsed.data] as const] : [];
    });
    port.postMessage(batch);
  }
});
