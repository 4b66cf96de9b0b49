import { renderDiagnostics } from "../../compiler/index.js";
import { compileFolder } from "../../compiler/tools/project/load.js";
import { createProject, type Files } from "../support/project.js";

/** A project with both versions of the AI SDK, and Zod. */
export function sdkProject(files: Files) {
  const project = createProject(files);
  for (const name of ["ai", "ai6", "zod"]) project.link(name);
  return project;
}

/** Builds with the TypeScript read, and imports the generated index and `agents/tools.ts`. */
export async function loadWithTools(files: Files) {
  const project = sdkProject(files);
  const { diagnostics, files: generated, project: compiled } = await compileFolder(project.dir);
  if (diagnostics.length > 0) throw new Error(`\n${renderDiagnostics(diagnostics)}`);
  project.write(Object.fromEntries(generated));
  const load = (file) => import(/* @vite-ignore */ project.at(file));
  return { project, compiled, agents: await load("generated/index.ts"), tools: await load("agents/tools.ts") };
}
