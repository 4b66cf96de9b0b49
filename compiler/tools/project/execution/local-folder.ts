import fs from "node:fs";
import path from "node:path";

/** The project's `.agentc/`. It holds transcripts, so it keeps itself out of git whatever the project ignores. */
export function localFolder(root: string): string {
  const folder = path.join(root, ".agentc");
  fs.mkdirSync(folder, { recursive: true, mode: 0o700 });
  fs.writeFileSync(path.join(folder, ".gitignore"), "*\n");
  return folder;
}
