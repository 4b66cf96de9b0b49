import fs from "node:fs";
import path from "node:path";
import { localFolder } from "../project/disk.js";
import type { Mode } from "./protocol.js";

/** Each mode has its own store, so that a session which a person plays is never taken over by a real model. */
export function storeFile(root: string, mode: Mode): string {
  return path.join(consoleFolder(root), `${mode}.db`);
}

/** Where the console keeps its sessions, reports and bundles, or a folder inside that. It is made if need be. */
export function consoleFolder(root: string, ...inner: string[]): string {
  const folder = path.join(localFolder(root), "console", ...inner);
  fs.mkdirSync(folder, { recursive: true });
  return folder;
}
