// The process of one task.

import path from "node:path";
import { sqliteStore } from "../../../../runtime/stores/sqlite.js";
import { describeError } from "../../../../runtime/support/unknown.js";
import type { Project } from "../../../model/ir.js";
import { isWithin } from "../../../model/paths.js";
import { foldersOf } from "../../../syntax/parse.js";
import { readEvals } from "../../evals/read-evals.js";
import { progressLine } from "../../evals/render.js";
import { runEvals } from "../../evals/run-evals.js";
import { diskTree } from "../../project/disk.js";
import { checkFolder } from "../../project/load.js";
import { SCOPE } from "../../server/local-server.js";
import { type RecordedCase, recordSession } from "../../test-runner/recording/index.js";
import { storeFile } from "../folder.js";
import { evalReport } from "./eval-report.js";
import type { EvalTask, FromTask, RecordTask, Task } from "./run-task.js";

function send(message: FromTask): void {
  process.send?.(message, () => undefined);
}

function record({ root, mode, session, file, round, name }: RecordTask, project: Project): Promise<RecordedCase> {
  const absolute = path.resolve(root, file);
  const folder = foldersOf(diskTree(root))?.agents ?? "";
  if (isWithin(path.relative(path.join(root, folder), absolute).replaceAll(path.sep, "/"), "..")) {
    throw new Error(`Test files are read only from inside \`${folder || "."}/\`.`);
  }
  const store = sqliteStore(storeFile(root, mode));
  return recordSession({ root, project, store, key: { scope: SCOPE, id: session }, round, name, file: absolute });
}

/** Resolves to whether the eval reached its threshold. */
async function evaluate({ root, file, model, fresh }: EvalTask, project: Project): Promise<boolean> {
  const { evals, diagnostics } = readEvals(diskTree(root), project);
  const chosen = evals.filter((found) => found.file === file);
  const [mistake] = diagnostics.filter(({ severity }) => severity === "error");
  if (mistake) throw new Error(`${mistake.file}:${mistake.line}: ${mistake.message}`);
  const report = await runEvals(root, project, chosen, {
    models: model === undefined ? undefined : [model],
    fresh,
    onProgress: (progress) => send({ type: "progress", progress: { message: progressLine(progress) } }),
  });
  for (const result of report.evals) send({ type: "progress", progress: evalReport(result) });
  return report.ok;
}

async function run(task: Task): Promise<unknown> {
  const { project } = await checkFolder(task.root);
  if (!project) throw new Error("This needs the sources as they are now, and they have errors. Put those right first.");
  return task.type === "record" ? record(task, project) : evaluate(task, project);
}

process.once("message", (task: Task) => {
  run(task).then(
    (result) => send({ type: "done", result }),
    (error: unknown) => send({ type: "failed", message: describeError(error) }),
  );
});
process.on("disconnect", () => process.exit(0));
