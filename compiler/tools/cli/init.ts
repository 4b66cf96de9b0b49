import path from "node:path";
import { initProject } from "../project/init.js";
import type { ExitCode, ProjectOptions } from "../terminal/report.js";

export function init(folder: string | undefined, options: ProjectOptions, version: string): Promise<ExitCode> {
  return initProject(path.resolve(options.project ?? ".", folder ?? "."), version);
}
