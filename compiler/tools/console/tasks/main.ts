// The process of one task.

import path from "node:path";
import { sqliteStore } from "../../../../runtime/stores/sqlite.js";
import { describeError } from "../../../../runtime/support/unknown.js";
import type { Project } from "../../../model/ir.js";
import { isWithin } from "../../../model/paths.js";
import { foldersOf } from "../../../syntax/parse.js";
import { diskTree } from "../../project/disk.js";
import { checkFolder } from "../../project/load.js";
import { SCOPE } from "../../server/local-server.js";
import { type RecordedCase, recordSession } from "../../test-runner/recording/index.js";
import { storeFile } from "../folder.js";
import type { FromTask, RecordTask, Task } from "./run-task.js";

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

async function run(task: Task): Promise<unknown> {
  const { project } = await checkFolder(task.root);
  if (!project) throw new Error("This needs the sources as they are now, and they have errors. Put those right first.");
  return record(task, project);
}

process.once("message", (task: Task) => {
  run(task).then(
    (result) => send({ type: "done", result }),
    (error: unknown) => send({ type: "failed", message: describeError(error) }),
  );
});
process.on("disconnect", () => process.exit(0));
