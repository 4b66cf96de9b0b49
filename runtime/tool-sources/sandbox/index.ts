import { AgentError } from "../../api/errors.js";
import type { Sandbox } from "../../contract/definition.js";
import type { JsonObject } from "../../contract/json.js";
import { MAX_RESULT_CHARS } from "../../contract/limits.js";
import { clip } from "../../support/text.js";
import { describeError } from "../../support/unknown.js";
import { WORKER_SOURCE, type WorkerData, type WorkerMessage } from "./worker-source.js";

const ENGINE = "quickjs-emscripten";
const MAX_SECONDS = 5;
const MAX_MEGABYTES = 64;
const MAX_CONCURRENT_RUNS = 4;

/** Room for the thread's own stack, so that the engine's stack limit is met first and gives an ordinary error. */
const THREAD_STACK_MEGABYTES = 64;

const FAILURES = {
  "out-of-time": `The code was stopped after ${MAX_SECONDS} seconds.`,
  "out-of-memory": `The code was stopped because it needs more than ${MAX_MEGABYTES} MB of memory, with the inputs that it reads.`,
  "too-much-output": `The code was stopped because it gives more than ${MAX_RESULT_CHARS} characters. Log and return less.`,
  "never-settles": "The code waits for a promise that never settles.",
};

const inSlot = createSlots(MAX_CONCURRENT_RUNS);

/** Runs each piece of code in a fresh QuickJS on a thread of its own, which can be stopped even inside a built-in. */
export const javascriptSandbox: Sandbox = {
  async run({ code, inputs, signal }): Promise<string> {
    try {
      return await inSlot(signal, () => runInWorker(code, inputs, signal));
    } catch (error) {
      throw signal.aborted ? new AgentError("aborted", "The code was aborted.", { cause: signal.reason }) : error;
    }
  },
};

// Built-ins are not imported, so that generated code which names this module still loads and bundles away from Node.
function locateEngine(): string {
  if (!globalThis.process?.getBuiltinModule) throw new Error("`runtime: javascript` runs only on Node 20.19 or later.");
  try {
    // A CommonJS bundle has no import.meta.
    return process
      .getBuiltinModule("node:module")
      .createRequire(import.meta.url ?? __filename)
      .resolve(ENGINE);
  } catch (cause) {
    const message = `\`runtime: javascript\` needs the package ${ENGINE}, which a bundler does not include. Install it with: npm install ${ENGINE}`;
    throw new AgentError("missing-package", message, { cause });
  }
}

async function runInWorker(code: string, inputs: JsonObject, signal: AbortSignal): Promise<string> {
  const workerData: WorkerData = {
    engine: locateEngine(),
    code,
    inputs,
    memoryBytes: MAX_MEGABYTES * 1024 * 1024,
    outputChars: MAX_RESULT_CHARS,
  };
  const { Worker } = process.getBuiltinModule("node:worker_threads");
  const worker = new Worker(WORKER_SOURCE, {
    eval: true,
    workerData,
    // The worker inherits none of the host's flags, preloads or variables.
    execArgv: [],
    env: {},
    resourceLimits: { stackSizeMb: THREAD_STACK_MEGABYTES },
  });
  const stop = (): void => void worker.terminate();
  const deadline = setTimeout(stop, MAX_SECONDS * 1000);
  signal.addEventListener("abort", stop);
  try {
    return await new Promise((resolve, reject) => {
      const fail = (message: string): void => reject(new Error(clip(message, MAX_RESULT_CHARS)));
      worker.on("message", (message: WorkerMessage) => {
        if (message.type === "started") deadline.refresh();
        else if (message.type === "returned") resolve(message.text || "The code logged nothing and gave no value.");
        else fail(message.type === "threw" ? message.text : FAILURES[message.type]);
      });
      worker.on("error", (error) => fail(`The sandbox failed: ${describeError(error)}`));
      // Messages arrive before this, so a thread that ends without one was stopped.
      worker.on("exit", () => fail(FAILURES["out-of-time"]));
    });
  } finally {
    clearTimeout(deadline);
    signal.removeEventListener("abort", stop);
    await worker.terminate();
  }
}

/** Runs at most `count` tasks at once, in order of arrival. An abort takes a waiting task out of the queue. */
function createSlots(count: number): <Result>(signal: AbortSignal, task: () => Promise<Result>) => Promise<Result> {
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
