import { type Agent, type Project, REFERENCE, type SharedModule, TYPE_TAG } from "../model/ir.js";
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
export function emit(project: Project, cache?: EmitCache): Map<string, string> {
  const identifiers = new Identifiers(project);
  const files = new Map<string, string>();
  const emitted: EmittedFile[] = [];
  const add = (file: EmittedFile): void => {
    if (file.exportedTypes.length + file.exportedValues.length === 0) return;
    files.set(`${project.out}/${file.path}`, file.text);
    emitted.push(file);
  };
  if (cache) cache.agentFiles(project, identifiers).forEach(add);
  else for (const agent of project.agents.values()) add(agentFile(agent, project, identifiers));
  for (const module of project.modules) add(moduleFile(module, project, identifiers));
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

/**
 * Keeps agents' files in memory between builds. A file is made from its agent, the agents below it, the project's
 * identifiers and the rest of the project, so it is kept only while every one of those is the same.
 */
export class EmitCache {
  #analysis: unknown;
  #known = new Map<string, { agent: Agent; file: EmittedFile }>();

  agentFiles(project: Project, identifiers: Identifiers): EmittedFile[] {
    const analysis = [{ ...project, agents: [...project.agents.keys()] }, identifiers.all];
    const known = isSame(analysis, this.#analysis) ? this.#known : undefined;
    const agents = [...project.agents.values()];
    const changed = new Set(
      agents.filter((agent) => !isSame(agent, known?.get(agent.name)?.agent)).map(({ name }) => name),
    );
    const entries = agents.map((agent) => {
      const isStale = changed.has(agent.name) || agent.descendants.some((name) => changed.has(name));
      const kept = isStale ? undefined : known?.get(agent.name);
      if (kept) return kept;
      const { path, exportedTypes, exportedValues, text, declarations } = agentFile(agent, project, identifiers);
      return { agent, file: { path, exportedTypes, exportedValues, text, declarations } };
    });
    this.#analysis = analysis;
    this.#known = new Map(entries.map((entry) => [entry.agent.name, entry]));
    return entries.map(({ file }) => file);
  }
}

/** Deep equality in which the order of keys counts, since it is the order of fields. */
function isSame(a: unknown, b: unknown): boolean {
  if (a === b) return true;
  if (typeof a !== "object" || typeof b !== "object" || a === null || b === null) return false;
  if (Array.isArray(a)) return Array.isArray(b) && a.length === b.length && a.every((item, at) => isSame(item, b[at]));
  // An instance of a class, such as a Map, may hold data that its keys do not show.
  if (Object.getPrototypeOf(a) !== Object.prototype || Object.getPrototypeOf(b) !== Object.prototype) return false;
  const [keys, others] = [Object.keys(a), Object.keys(b)];
  return (
    keys.length === others.length &&
    keys.every((key, at) => key === others[at] && isSame(Reflect.get(a, key), Reflect.get(b, key))) &&
    // A reference names its type, which is compared where it is declared and under `$defs`.
    (REFERENCE in a || isSame(Reflect.get(a, TYPE_TAG), Reflect.get(b, TYPE_TAG)))
  );
}
