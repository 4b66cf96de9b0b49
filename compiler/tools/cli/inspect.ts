import { inspectAgent, inspectFlow, renderInspection } from "../../reports/inspection.js";
import { loadProject, namedAgent } from "../project/load.js";
import { loadAgents } from "../project/load-part.js";
import type { ExitCode, ProjectOptions } from "../terminal/report.js";

export interface InspectOptions extends ProjectOptions {
  readonly json?: boolean;
}

export async function inspect(name: string | undefined, options: InspectOptions): Promise<ExitCode> {
  const format = options.json ? "json" : options.format;
  const loading = { ...options, format };
  const project = (await (name === undefined ? loadProject(loading) : loadAgents([name], loading)))?.project;
  if (!project) return 1;
  const agents = (name === undefined ? [...project.agents.values()] : [namedAgent(project, name)]).map((agent) =>
    agent.flow ? inspectFlow(agent, agent.flow) : inspectAgent(agent),
  );
  process.stdout.write(format === "json" ? `${JSON.stringify({ agents })}\n` : agents.map(renderInspection).join("\n"));
  return 0;
}
