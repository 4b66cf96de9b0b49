import type { Agent, Project, SharedModule, Skill } from "../model/ir.js";
import { Memo } from "../model/memo.js";
import { CONFIG_FILE } from "../model/paths.js";
import { agentFile } from "./agent.js";
import { editorSchemas } from "./editor-schemas.js";
import { exportFunctionTypes } from "./functions.js";
import { BINDINGS_FILE, fileOf, Identifiers, MODELS_FILE, TYPES_FILE } from "./identifiers.js";
import { CODEGEN_ENTRY, type EmittedFile, indexStatements, OutputFile } from "./output-file.js";
import { declarationFiles, manifest } from "./package.js";
import { Code, headerComment, literal, objectTypeText, propertyName, stringLiteral } from "./text.js";
import { sourceFiles } from "./tool-sources.js";
import { exportNamedTypes } from "./types.js";

/** Every generated file, by its path from the project's root, apart from a package's JavaScript. */
export function emit(project: Project): Map<string, string> {
  const identifiers = Identifiers.of(project);
  return allFiles(project, identifiers, (agent) => agentFile(agent, project, identifiers));
}

/** `emit` for a project that is being edited. An agent's file is made again only when something that it read differs. */
export function emitter(): (project: Project) => Map<string, string> {
  const memo = new Memo(true);
  let now: { project: Project; agents: Project["agents"]; identifiers: Identifiers };
  const agents = memo.latest(() => now.agents);
  const [view, names] = [memo.latest(() => now.project), memo.latest(() => now.identifiers)];
  const fileOfAgent = memo.cached((agent: Agent): EmittedFile => {
    const { path, exportedTypes, exportedValues, text, declarations } = agentFile(agent, view, names);
    return { path, exportedTypes, exportedValues, text, declarations };
  });
  return (project) => {
    now = { project: { ...project, agents }, agents: project.agents, identifiers: Identifiers.of(project) };
    return memo.run(() => allFiles(project, now.identifiers, fileOfAgent));
  };
}

function allFiles(
  project: Project,
  identifiers: Identifiers,
  fileOfAgent: (agent: Agent) => EmittedFile,
): Map<string, string> {
  const files = new Map<string, string>();
  const emitted: EmittedFile[] = [];
  const add = (file: EmittedFile): void => {
    if (file.exportedTypes.length + file.exportedValues.length === 0) return;
    files.set(`${project.out}/${file.path}`, file.text);
    emitted.push(file);
  };
  for (const agent of project.agents.values()) add(fileOfAgent(agent));
  for (const module of project.modules) add(moduleFile(module, project, identifiers));
  for (const skill of project.skills) add(skillFile(skill, project, identifiers));
  add(typesFile(project, identifiers));
  sourceFiles(project, identifiers).forEach(add);
  if (project.presets.length > 0) add(modelsFile(project, identifiers));
  if (identifiers.bindings) add(bindingsFile(identifiers.bindings, project, identifiers));
  files.set(`${project.out}/index.ts`, headerComment() + indexStatements(emitted, project.importExtension));
  if (project.package) {
    for (const [path, text] of declarationFiles(emitted)) files.set(`${project.out}/${path}`, text);
    files.set(`${project.out}/package.json`, manifest(project));
  }
  for (const [path, text] of editorSchemas(project)) files.set(`${project.out}/${path}`, text);
  return files;
}

function typesFile(project: Project, identifiers: Identifiers): OutputFile {
  const file = new OutputFile(TYPES_FILE, project, identifiers);
  exportNamedTypes(file, project.types);
  return file;
}

function moduleFile(module: SharedModule, project: Project, identifiers: Identifiers): OutputFile {
  const file = new OutputFile(fileOf("modules", module.name), project, identifiers, module.file);
  exportNamedTypes(file, module.types);
  for (const declared of module.functions) {
    const anyAgent = file.coreType("JsonObject");
    exportFunctionTypes(file, declared, { filledInput: anyAgent, filledContext: anyAgent });
  }
  return file;
}

function skillFile(skill: Skill, project: Project, identifiers: Identifiers): OutputFile {
  const { file: path, name } = identifiers.skill(skill);
  const file = new OutputFile(path, project, identifiers, skill.folder);
  const value = literal({ ...skill, folder: undefined }, "", 80);
  file.exportValue(name, `const ${name}: ${file.coreType("SkillDefinition")}`, `= ${value};`);
  return file;
}

function modelsFile(project: Project, identifiers: Identifiers): OutputFile {
  const { presets } = project;
  const file = new OutputFile(MODELS_FILE, project, identifiers, CONFIG_FILE);
  const keys = presets.map(({ name }) => `  readonly ${propertyName(name)}: ${file.coreType("ModelPreset")};\n`);
  const connect = new Code(file.packageValue("connectPreset", CODEGEN_ENTRY));
  const values = presets.map(({ name, ...preset }) => {
    const load = new Code(`() => import(${stringLiteral(preset.package)})`);
    return `  ${propertyName(name)}: ${literal({ ...preset, load, connect }, "  ", name.length + 2)},\n`;
  });
  file.exportValue("models", `const models: {\n${keys.join("")}}`, `= {\n${values.join("")}};`);
  return file;
}

function bindingsFile(typeName: string, project: Project, identifiers: Identifiers): OutputFile {
  const file = new OutputFile(BINDINGS_FILE, project, identifiers, CONFIG_FILE);
  const members = Array.from(project.agents.values(), ({ name, settings }) => {
    const names = identifiers.agent(name);
    const type = file.generated("types", names.file, names.options);
    return { name, isRequired: false, type, doc: settings.description };
  });
  const doc = "The default export of the `bindings` module: by an agent's name, the options of its factory.";
  file.exportType(typeName, `type ${typeName} = ${objectTypeText(members, "")};`, doc);
  return file;
}
