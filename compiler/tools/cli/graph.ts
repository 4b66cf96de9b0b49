import { renderGraph } from "../../reports/graph.js";
import { loadProject, namedAgent } from "../project/load.js";
import { loadAgents } from "../project/load-part.js";
import type { ExitCode, ProjectOptions } from "../terminal/report.js";

export async function graph(name: string | undefined, options: ProjectOptions): Promise<ExitCode> {
  const project = (await (name === undefined ? loadProject(options) : loadAgents([name], options)))?.project;
  if (!project) return 1;
  process.stdout.write(renderGraph(project, name === undefined ? undefined : namedAgent(project, name)));
  return 0;
}
