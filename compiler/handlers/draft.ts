import { emit } from "../emit/emit.js";
import { Identifiers } from "../emit/identifiers.js";
import { hostFunctions, type Project, type Schema } from "../model/ir.js";

/** The output as far as the YAML alone decides it. Handlers are read against this, whatever is on disk. */
export interface Draft {
  readonly files: ReadonlyMap<string, string>;
  /** The schema behind each generated type name. */
  readonly schemas: ReadonlyMap<string, Schema>;
}

export function draftOutput(project: Project): Draft {
  const identifiers = new Identifiers(project);
  const files = emit(project);
  const schemas = new Map<string, Schema>();
  // A copy through JSON has no tags, which belong to one compilation.
  const add = (name: string, schema: Schema): unknown => schemas.set(name, JSON.parse(JSON.stringify(schema)));
  for (const { types } of [project, ...project.modules, ...project.agents.values()]) {
    for (const type of types) add(identifiers.type(type).name, type.schema);
  }
  for (const { name, settings, visibleOutput } of project.agents.values()) {
    add(identifiers.agent(name).input, settings.input);
    add(identifiers.agent(name).output, visibleOutput);
  }
  for (const declared of hostFunctions(project)) {
    const { file, args, result, handler } = identifiers.function(declared);
    if (!declared.handler?.givesSignature) {
      add(args, declared.input);
      add(result, declared.output);
      continue;
    }
    // These types are yet to come from the handler, so a handler that uses them must find nothing.
    const path = `${project.out}/${file}`;
    const own = new RegExp(String.raw`^export type (?:${args}|${result}|${handler})\b`, "gm");
    files.set(path, (files.get(path) ?? "").replace(own, "$&$$Unknown"));
  }
  return { files, schemas };
}
