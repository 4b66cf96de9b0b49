// Parses a large project's agents on spare cores. The main thread works from the first file and the others from the last,
// until they meet. The main thread never waits: it parses any file that is not ready, and any that has a mistake.
import os from "node:os";
import path from "node:path";
import type { FileContent } from "../../model/source-tree.js";
import type { Declarations } from "../../syntax/declarations.js";
import type { ParseAhead } from "../../syntax/parse.js";

/** A thread takes as long to start and warm up as the main one does to parse about 150 files. */
const FILES_PER_THREAD = 200;

/** Parsing is under half of a build, so more threads would cost memory and gain little. */
const MOST_THREADS = 4;

/** The places in `ParseJob.progress`: how many files the main thread has begun, and how many the others have claimed. */
export const [FROM_FIRST, FROM_LAST] = [0, 1];

export interface ParseJob {
  readonly files: readonly (readonly [path: string, content: FileContent | undefined])[];
  readonly progress: Int32Array;
}

/** What a thread sends back, for files that have no mistake. */
export type ParsedBatch = readonly (readonly [index: number, data: Declarations["agent"]])[];

export const parseOnThreads: ParseAhead = (paths, tree) => {
  const count = Math.min(Math.floor(paths.length / FILES_PER_THREAD), os.availableParallelism(), MOST_THREADS) - 1;
  if (count < 1) return undefined;
  // Loading it takes some milliseconds, which a small build must not pay.
  const { MessageChannel, receiveMessageOnPort, Worker } = process.getBuiltinModule("node:worker_threads");
  const ports = Array.from({ length: count }, () => {
    const { port1, port2 } = new MessageChannel();
    // The path also holds from the bundle in ../cli/.
    const file = path.join(import.meta.dirname, "../project/parse-worker.cjs");
    const worker = new Worker(file, { workerData: port2, transferList: [port2], execArgv: [] });
    // A thread that fails has only left its files to the main one.
    worker.on("error", () => {}).unref();
    return port1;
  });
  const job: ParseJob = {
    files: paths.map((file) => [file, tree.read(file)]),
    progress: new Int32Array(new SharedArrayBuffer(2 * Int32Array.BYTES_PER_ELEMENT)),
  };
  for (const port of ports) port.postMessage(job);
  const indexes = new Map(paths.map((file, index) => [file, index]));
  const ready = new Map<number, Declarations["agent"]>();
  return (file, content) => {
    const index = indexes.get(file);
    if (index === undefined || job.files[index]?.[1] !== content) return undefined;
    Atomics.store(job.progress, FROM_FIRST, index + 1);
    if (index < paths.length - Atomics.load(job.progress, FROM_LAST)) return undefined;
    for (const port of ports) {
      for (let got = receiveMessageOnPort(port); got; got = receiveMessageOnPort(port))
        for (const [at, data] of got.message as ParsedBatch) ready.set(at, data);
    }
    return ready.get(index);
  };
};
