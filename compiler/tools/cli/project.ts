import type { Config } from "../../analysis/config.js";
import { checkConfig } from "../../compile.js";
import { quote, suggest } from "../../diagnostics/wording.js";
import type { Agent, Project } from "../../model/ir.js";
import { diskTree, findRoot } from "../project/disk.js";
import { checkFolder } from "../project/load.js";
import { type ProjectOptions, report } from "./report.js";

/** The checked project, for commands that work on one. Undefined once its errors have been printed. */
export async function loadProject(options: ProjectOptions): Promise<{ root: string; project: Project } | undefined> {
  const root = findRoot(options.project);
  const { project, diagnostics } = await checkFolder(root);
  if (!project) report(root, diagnostics, options.format);
  return project && { root, project };
}

/** The checked agentc.yaml alone, which needs no agents and no lock file. Undefined once its errors have been printed. */
export function loadConfig(options: ProjectOptions): { root: string; config: Config } | undefined {
  const root = findRoot(options.project);
  const { config, diagnostics } = checkConfig(diskTree(root));
  if (!config) report(root, diagnostics, options.format);
  return config && { root, config };
}

/** The agent that a command's argument names. Throws for one that is not there. */
export function namedAgent(project: Project, name: string): Agent {
  const agent = project.agents.get(name);
  if (agent) return agent;
  throw new Error(`There is no agent ${quote(name)}. ${suggest(name, project.agents.keys(), "")}`);
}
