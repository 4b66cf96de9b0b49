import fs from "node:fs";
import path from "node:path";
import { localFolder } from "../project/disk.js";

/** Where the console keeps its sessions, reports and bundles, or a folder inside that. It is made if need be. */
export function consoleFolder(root: string, ...inner: string[]): string {
  const folder = path.join(localFolder(root), "console", ...inner);
  fs.mkdirSync(folder, { recursive: true });
  return folder;
}
