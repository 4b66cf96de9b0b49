import { DEFINITION_FORMAT } from "../../runtime/contract/definition.js";
import type { Agent, Project } from "../model/ir.js";
import { usedFeatures } from "../model/model-view.js";
import { unlessEmpty } from "../model/objects.js";
import { agentReference, exportFunctionTypes, functionValue } from "./functions.js";
import { type Identifiers, MODELS_FILE } from "./identifiers.js";
import { exportBindings, exportOptions } from "./options.js";
import { CODEGEN_ENTRY, OutputFile } from "./output-file.js";
import { Lines, literal, RawCode } from "./text.js";
import { exportToolTypes } from "./tool-types.js";
import { exportAlias, exportForms, exportNamedTypes } from "./types.js";

export function agentFile(agent: Agent, project: Project, identifiers: Identifiers): OutputFile {
  const names = identifiers.agent(agent.name);
  const file = new OutputFile(names.file, project, identifiers, agent.file);
  const { settings } = agent;
  exportNamedTypes(file, agent.types);
  exportForms(file, { give: names.input, read: names.filledInput }, settings.input);
  exportAlias(file, names.output, agent.visibleOutput, "read");
  exportForms(file, { give: names.context, read: names.filledContext }, settings.context ?? { type: "object" });
  for (const { target } of agent.functions) {
    if (target.kind === "host" && target.declared.module === undefined)
      exportFunctionTypes(file, target.declared, names);
  }
  const tools = exportToolTypes(file, agent, project);
  exportBindings(file, agent);
  const needsOptions = exportOptions(file, agent, project);

  const head = `const ${names.definition}: ${file.coreType("AgentDefinition")}`;
  file.exportValue(names.definition, head, `= ${literal(definitionValue(file, agent, project), "", head.length + 3)};`);
  const parameter = `options${needsOptions ? "" : "?"}: ${names.options}`;
  const result = `${file.coreType("Agent")}<${names.input}, ${names.output}, ${names.context}${tools ? `, ${tools}` : ""}>`;
  const body = `return ${file.packageValue("createAgent", CODEGEN_ENTRY)}(${names.definition}, options);`;
  file.exportValue(
    names.factory,
    `function ${names.factory}(${parameter}): ${result}`,
    `{\n  ${body}\n}`,
    settings.description,
  );
  return file;
}

function definitionValue(file: OutputFile, agent: Agent, project: Project): object {
  const { settings } = agent;
  const names = file.names.agent(agent.name);
  return {
    format: DEFINITION_FORMAT,
    ...settings,
    systemPrompt: settings.systemPrompt && new Lines(settings.systemPrompt),
    skills: settings.skills
      ?.map((skill) => file.names.skill(skill))
      .map((exported) => new RawCode(file.generated("values", exported.file, exported.name))),
    presets: project.presets.length > 0 ? new RawCode(file.generated("values", MODELS_FILE, "models")) : undefined,
    features: usedFeatures(agent).map(({ name }) => new RawCode(file.packageValue(name, CODEGEN_ENTRY))),
    functions: unlessEmpty(agent.functions.map((callable) => functionValue(file, callable, names))),
    steps: agent.flow && new Lines(agent.flow.steps),
    persistentAgents: unlessEmpty(
      agent.persistentAgents.map((child) => ({
        ...child,
        agent: agentReference(file, child.agent),
        input: undefined,
        output: undefined,
      })),
    ),
  };
}
