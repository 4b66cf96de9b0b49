// The type that gives an agent's tool events their arguments and results, by function name.

import { withoutFields } from "../../runtime/contract/model-view.js";
import { dottedName } from "../../runtime/contract/names.js";
import { READ_SKILL } from "../../runtime/features/skills/view.js";
import type { Agent, Callable, Project } from "../model/ir.js";
import { hasDefaults, linkedSchema } from "../model/references.js";
import { fieldsOf } from "../model/schemas.js";
import { exportOf } from "../model/tool-sources.js";
import { argumentsType } from "./options.js";
import type { OutputFile } from "./output-file.js";
import { stringLiteral } from "./text.js";
import { typeText } from "./types.js";

export function resultType(file: OutputFile, { target }: Callable, indent = "  "): string {
  if (target.kind === "agent") {
    const names = file.names.agent(target.agent);
    return file.generated("types", names.file, names.output);
  }
  const declared = exportOf(target) && target.kind === "source" && target.tool.declared.outputSchema;
  if (declared) return typeText(file, linkedSchema(declared, "compiler"), "read", indent);
  if (target.kind !== "host") return file.coreType("JsonValue");
  const { output, internal } = target.declared;
  // The exported type is what a handler gives, which may be nothing, lack a default or have `!` fields.
  if (internal.length > 0 || hasDefaults(output) || fieldsOf(output).length === 0) {
    return typeText(file, withoutFields(output, internal), "read", "  ");
  }
  const names = file.names.function(target.declared);
  return file.generated("types", names.file, names.result);
}

/** The children whose calls can show among an agent's events. */
function forwardedChildren({ functions, persistentAgents, flow }: Agent, project: Project): Agent[] {
  const names = [
    // A step may forward what its function's entry does not.
    ...functions.flatMap(({ target, forwardTools }) =>
      target.kind === "agent" && (forwardTools || flow) ? target.agent : [],
    ),
    ...persistentAgents.flatMap(({ agent, forwardTools }) => (forwardTools ? agent : [])),
  ];
  return [...new Set(names)].flatMap((name) => project.agents.get(name) ?? []);
}

/** Whether an agent, or any whose calls it forwards, has a function. */
function hasTools(agent: Agent, project: Project): boolean {
  const reached = new Set([agent]);
  for (const one of reached) {
    if (one.functions.length > 0) return true;
    for (const child of forwardedChildren(one, project)) reached.add(child);
  }
  return false;
}

/** Exports the type of an agent's tool events, and returns its name. An agent without functions gets none. */
export function exportToolTypes(file: OutputFile, agent: Agent, project: Project): string | undefined {
  if (!hasTools(agent, project)) return undefined;
  const members = [
    ...agent.functions.map((callable) => {
      const types = [stringLiteral(dottedName(callable)), argumentsType(file, callable), resultType(file, callable)];
      return `${file.coreType("TypedTool")}<${types.join(", ")}>`;
    }),
    ...(agent.settings.skills
      ? [
          `${file.coreType("TypedTool")}<"${READ_SKILL}", ${file.coreType("JsonObject")}, ${file.coreType("JsonValue")}>`,
        ]
      : []),
    ...forwardedChildren(agent, project)
      .filter((child) => hasTools(child, project))
      .map(({ name }) => {
        const { file: path, name: exported } = file.names.toolTypes(name);
        return file.generated("types", path, exported);
      }),
  ];
  const { name } = file.names.toolTypes(agent.name);
  const union = members.map((member) => `\n  | ${member}`).join("");
  file.exportType(name, `type ${name} = ${file.coreType("TypedTools")}<${union}\n>;`);
  return name;
}
