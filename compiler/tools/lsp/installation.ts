// Which installed copy of this package serves a folder. The VS Code extension and the server must agree on it.

import path from "node:path";
import { findUpward } from "../project/disk.js";

export const PACKAGE = path.join("node_modules", "@agentc", "core");
export const EXECUTABLE = path.join(PACKAGE, "dist", "compiler", "tools", "cli", "bin.cjs");

/** The closest folder, from this one upward, that has the package installed. */
export function installationOf(folder: string): string | undefined {
  return findUpward(folder, EXECUTABLE);
}
