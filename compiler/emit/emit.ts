import type { Project } from "../model/ir.js";
import { agentFile } from "./agent.js";
import { editorSchemas } from "./editor-schemas.js";
import type { EmitCache } from "./emit-cache.js";
import { headerComment, JSON_NOTICE } from "./header.js";
import { Identifiers } from "./identifiers.js";
import { type EmittedFile, namesStatement } from "./output-file.js";
import { mcpFile, modelsFile, moduleFile, typesFile } from "./shared-files.js";

/** Every generated file, by its path from the project's root. */
export function emit(project: Project, cache?: EmitCache): Map<string, string> {
  const identifiers = new Identifiers(project);
  const files = new Map<string, string>();
  let index = headerComment();
  const add = ({ path, exportedTypes, exportedValues, text }: EmittedFile): void => {
    if (exportedTypes.length + exportedValues.length === 0) return;
    const from = `./${path.replace(/\.ts$/, ".js")}`;
    index += namesStatement("export type", exportedTypes, from) + namesStatement("export", exportedValues, from);
    files.set(`${project.out}/${path}`, text);
  };
  if (cache) cache.agentFiles(project, identifiers).forEach(add);
  else for (const agent of project.agents.values()) add(agentFile(agent, project, identifiers));
  for (const module of project.modules) add(moduleFile(module, identifiers));
  add(typesFile(project.types, identifiers));
  add(mcpFile(project.servers, identifiers));
  if (project.presets.length > 0) add(modelsFile(project.presets, identifiers));
  files.set(`${project.out}/index.ts`, index);
  if (project.package) files.set(`${project.out}/package.json`, manifest(project.package, project));
  for (const [path, text] of editorSchemas(project)) files.set(`${project.out}/${path}`, text);
  return files;
}

function manifest({ name, version = "0.0.0" }: NonNullable<Project["package"]>, { presets }: Project): string {
  const providers = [...new Set(presets.map((preset) => preset.package))].sort();
  const content = {
    "//": JSON_NOTICE,
    name,
    version,
    private: true,
    type: "module",
    sideEffects: false,
    types: "./index.ts",
    exports: { ".": "./index.ts" },
    peerDependencies: Object.fromEntries(["@agentc/core", ...providers].map((peer) => [peer, "*"])),
  };
  return `${JSON.stringify(content, null, 2)}\n`;
}
