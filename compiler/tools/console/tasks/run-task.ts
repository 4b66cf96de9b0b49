// Recording and evals load the project's code, so each runs in a process of its own, on the sources as they are saved.

import { fork } from "node:child_process";
import { fileURLToPath } from "node:url";
import type { RecordedCase } from "../../test-runner/recording/index.js";
import type { EvalRequest, Mode, RecordRequest } from "../protocol.js";
import type { ReportUpdate, ReportWork } from "../reports.js";

const RECORDING_TIMEOUT_MS = 60_000;

export interface RecordTask extends RecordRequest {
  readonly type: "record";
  readonly root: string;
  readonly mode: Mode;
}

export interface EvalTask extends EvalRequest {
  readonly type: "eval";
  readonly root: string;
}

export type Task = RecordTask | EvalTask;

export type FromTask =
  | { readonly type: "progress"; readonly progress: ReportUpdate }
  | { readonly type: "done"; readonly result: unknown }
  | { readonly type: "failed"; readonly message: string };

function runTask<Result>(
  task: Task,
  signal: AbortSignal,
  onProgress?: (progress: ReportUpdate) => void,
): Promise<Result> {
  return new Promise((resolve, reject) => {
    const child = fork(fileURLToPath(new URL("./main.js", import.meta.url)), {
      cwd: task.root,
      serialization: "advanced",
      stdio: ["ignore", "inherit", "inherit", "ipc"],
      signal,
      killSignal: "SIGKILL",
    });
    child.on("message", (message: FromTask) => {
      if (message.type === "progress") return onProgress?.(message.progress);
      // The project's code may send messages of its own, as it would to a process manager.
      if (message.type !== "done" && message.type !== "failed") return;
      if (message.type === "done") resolve(message.result as Result);
      else reject(new Error(message.message));
      // The project's code may hold a timer or a connection open for ever.
      child.kill("SIGKILL");
    });
    child.on("error", reject);
    child.on("exit", (code, ending) =>
      reject(new Error(`Your code ended its process (${ending ?? `exit code ${code}`}).`)),
    );
    child.send(task, () => undefined);
  });
}

export function evalWork(task: Omit<EvalTask, "type">): ReportWork {
  return (update, signal) => runTask({ ...task, type: "eval" }, signal, update);
}

export function record(task: Omit<RecordTask, "type">): Promise<RecordedCase> {
  const signal = AbortSignal.timeout(RECORDING_TIMEOUT_MS);
  return runTask<RecordedCase>({ ...task, type: "record" }, signal).catch((error: unknown) => {
    throw signal.aborted ? new Error(`Your code was still busy after ${RECORDING_TIMEOUT_MS / 1000} seconds.`) : error;
  });
}
