import type { ToolSpec } from "../../runtime/contract/definition.js";
import type { JsonSchema } from "../../runtime/contract/json.js";
import { DEFAULT_INPUT_CHARS } from "../../runtime/contract/limits.js";
import { declaredPrompt, hiddenNamespaces, offeredTools, systemPrompt } from "../../runtime/contract/model-view.js";
import { dottedName, wireName } from "../../runtime/contract/names.js";
import { charsAndTokens, digits, plural } from "../diagnostics/wording.js";
import { type Agent, approvalText, type Flow, type Target } from "../model/ir.js";
import { modelView } from "../model/model-view.js";
import { selfContained } from "../model/references.js";
import { fieldsOf } from "../model/schemas.js";
import type { ToolSourceKind } from "../model/tool-sources.js";
import { fieldList, type InspectedStep, inspectSteps, stepLines } from "./flow-inspection.js";

/** What is shown of any agent. */
interface Contract {
  readonly name: string;
  readonly file: string;
  readonly extends: string | undefined;
  readonly input: JsonSchema;
  /** As the caller gets it, without `!` fields. */
  readonly output: JsonSchema;
  readonly context: JsonSchema | undefined;
  readonly functions: readonly {
    name: string;
    wireName: string;
    kind: Exclude<Target["kind"], "source"> | ToolSourceKind;
    discovered: boolean;
    approval: string | undefined;
  }[];
}

export interface FlowInspection extends Contract {
  readonly steps: readonly InspectedStep[];
}

/** What a model sees of one agent in an ordinary first request. */
export interface Inspection extends Contract {
  readonly persistentAgents: readonly { name: string; mode: string }[];
  readonly skills: readonly { name: string; folder: string; files: string[]; binaryFiles: readonly string[] }[];
  readonly discovery: { readonly enabled: boolean; readonly reason: string };
  readonly largeInputs: { readonly aboveChars: number | false; readonly always: readonly string[] };
  readonly compaction: false | { readonly model: string; readonly instructions?: string };
  /** With its vars put in, and every other placeholder as it was written. */
  readonly systemPrompt: string;
  readonly tools: readonly ToolSpec[];
  readonly size: { readonly promptChars: number; readonly toolChars: number };
}

/** `hidden` has the namespaces that a model must discover. */
function contractOf(agent: Agent, hidden: ReadonlySet<string | undefined>): Contract {
  const { settings } = agent;
  return {
    name: agent.name,
    file: agent.file,
    extends: agent.parent,
    input: selfContained(settings.input),
    output: agent.visibleOutput,
    context: settings.context,
    functions: agent.functions.map((callable) => ({
      name: dottedName(callable),
      wireName: wireName(callable),
      kind: callable.target.kind === "source" ? callable.target.source.kind : callable.target.kind,
      discovered: hidden.has(callable.namespace),
      approval: approvalText(callable),
    })),
  };
}

export function inspectFlow(agent: Agent, flow: Flow): FlowInspection {
  return { ...contractOf(agent, new Set()), steps: inspectSteps(agent, flow) };
}

export function inspectAgent(agent: Agent): Inspection {
  const { settings } = agent;
  const view = modelView(agent);
  const prompt = systemPrompt(view, agent.promptText ?? declaredPrompt(view, {}, []));
  const tools = offeredTools(view, { interactive: true, keepsInputs: settings.contextFields !== undefined });
  return {
    ...contractOf(agent, hiddenNamespaces(view)),
    persistentAgents: agent.persistentAgents.map(({ name, mode }) => ({ name, mode })),
    skills: (settings.skills ?? []).map(({ name, folder, files, binaryFiles = [] }) => ({
      name,
      folder,
      files: files.map(({ path }) => path),
      binaryFiles,
    })),
    discovery: { enabled: settings.discovery ?? false, reason: agent.discoveryReason },
    largeInputs: { aboveChars: settings.inputChars ?? DEFAULT_INPUT_CHARS, always: settings.contextFields ?? [] },
    compaction: settings.compaction !== false && { model: "utility", ...settings.compaction },
    systemPrompt: prompt,
    tools,
    size: { promptChars: prompt.length, toolChars: JSON.stringify(tools).length },
  };
}

function heading({ name, file, extends: parent }: Contract): string[] {
  return [`${name} (${file})`, ...(parent === undefined ? [] : [`  Extends: ${parent}`])];
}

export function renderInspection(inspection: Inspection | FlowInspection): string {
  const lines = "steps" in inspection ? flowLines(inspection) : modelLines(inspection);
  return [...heading(inspection), ...lines, ""].join("\n");
}

function flowLines({ input, output, context, steps }: FlowInspection): string[] {
  return [
    `  Input: ${fieldList(input)}`,
    `  Output: ${fieldList(output)}`,
    ...(context ? [`  Context: ${fieldList(context)}`] : []),
    "\n  Steps",
    ...stepLines(steps).map((line) => `    ${line}`),
  ];
}

export function sizeText({ promptChars, toolChars }: Inspection["size"]): string {
  return `${charsAndTokens(promptChars + toolChars)}, before inputs`;
}

function modelLines({ discovery, compaction, largeInputs, size, tools, ...rest }: Inspection): string[] {
  const { instructions } = compaction || {};
  const indented = (text: string): string => text.replace(/^(?=.)/gm, "    ");
  const kept = [...largeInputs.always];
  if (largeInputs.aboveChars !== false) kept.push(`any input above ${plural(largeInputs.aboveChars, "character")}`);
  const hidden = rest.functions.filter((entry) => entry.discovered).map((entry) => entry.name);
  const approvals = rest.functions.flatMap(({ name, approval }) => (approval ? [`${name}: ${approval}`] : []));
  const skills = rest.skills.map(({ name, folder, files, binaryFiles }) => {
    const binary = binaryFiles.length > 0 ? `, ${plural(binaryFiles.length, "binary file")} left out` : "";
    return `${name} (${folder}): ${plural(files.length + 1, "text file")}${binary}`;
  });
  const toolLines = tools.map((tool) => {
    const parameters = fieldsOf(tool.inputSchema).map((field) => field.name + (field.isRequired ? "" : "?"));
    return `${tool.name}(${parameters.join(", ")})\n${tool.description.trim().replace(/^/gm, "  ")}`;
  });
  return [
    `  Size: ${sizeText(size)}`,
    `  Discovery: ${discovery.enabled ? "on" : "off"} (${discovery.reason})`,
    `  Compaction: ${compaction ? `on, with summaries by ${compaction.model}` : "off"}`,
    ...(instructions ? [indented(instructions.trimEnd())] : []),
    `  Kept out of the prompt: ${kept.join(", ") || "nothing"}`,
    `\n  System prompt (${plural(size.promptChars, "character")})\n${indented(rest.systemPrompt)}`,
    `\n  Tools (${digits(tools.length)}, ${plural(size.toolChars, "character")})\n${indented(toolLines.join("\n"))}`,
    ...(hidden.length > 0
      ? [`\n  Found through discover (${digits(hidden.length)})\n${indented(hidden.join("\n"))}`]
      : []),
    ...(skills.length > 0 ? [`\n  Skills (${digits(skills.length)})\n${indented(skills.join("\n"))}`] : []),
    ...(approvals.length > 0 ? [`\n  Approvals (${digits(approvals.length)})\n${indented(approvals.join("\n"))}`] : []),
  ];
}
