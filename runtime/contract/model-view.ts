// What a model sees of an agent: its system prompt and its tools. The compiler and the runtime share this code.

import { field } from "../support/json.js";
import { asText, escapeTags } from "../support/text.js";
import { propertiesOf } from "../support/unknown.js";
import type {
  AgentDefinition,
  FilledInputs,
  FunctionDefinition,
  PromptPart,
  RoundFacts,
  SandboxDefinition,
  ToolSpec,
} from "./definition.js";
import type { JsonObject, JsonSchema, JsonValue } from "./json.js";
import { FINISH, wireName } from "./names.js";

export type NamedFunction = Exclude<FunctionDefinition, SandboxDefinition>;

export const TEXT: JsonSchema = { type: "string" };
export const SOME_TEXT: JsonSchema = { type: "string", minLength: 1 };
export const TEXTS: JsonSchema = { type: "array", items: TEXT };

export function builtInTool(
  name: string,
  description: string,
  properties: Record<string, JsonSchema>,
  ...required: string[]
): ToolSpec {
  return { name, description, inputSchema: { type: "object", properties, required, additionalProperties: false } };
}

/** The key under which a recursive schema's `$defs` hold the compiler's form of it for providers, with no `$ref`. */
export const UNROLLED = "$unrolled";

/** A schema as providers take it. Values are checked against the schema itself, which has no limit on their depth. */
export function forProviders(schema: JsonSchema): JsonSchema {
  return (propertiesOf(schema.$defs)[UNROLLED] as JsonSchema | undefined) ?? schema;
}

export function withoutFields(schema: JsonSchema, names: readonly string[] | undefined): JsonSchema {
  if (!names?.length) return schema;
  return {
    ...schema,
    properties: Object.fromEntries(Object.entries(schema.properties ?? {}).filter(([name]) => !names.includes(name))),
    required: (schema.required ?? []).filter((name) => !names.includes(name)),
  };
}

/** The arguments that are left for the model once the host has filled its own. */
export function withoutFilled(input: JsonSchema, filled: FilledInputs | undefined): JsonSchema {
  return withoutFields(input, filled && Object.keys(filled));
}

export function namedFunctions(agent: AgentDefinition): NamedFunction[] {
  return (agent.functions ?? []).filter((entry) => entry.kind !== "sandbox");
}

/** Every argument of a function, those that the host fills included. */
export function inputOf(entry: NamedFunction): JsonSchema {
  return entry.kind === "agent" ? entry.agent.input : entry.input;
}

/** What the author wrote about a result's fields, for the end of a description. Providers take no schema of a result. */
export function resultNotes({ output = {}, internal }: { output?: JsonSchema; internal?: readonly string[] }): string {
  const notes: string[] = [];
  // A recursive type is described where it first comes up.
  const unread = { ...propertiesOf(output.$defs) };
  const visit = (given: unknown, path: string): void => {
    let schema = propertiesOf(given);
    if (schema.$ref) {
      const name = `${schema.$ref}`.replace("#/$defs/", "");
      schema = { ...propertiesOf(field(unread, name)), ...schema };
      delete unread[name];
    }
    const { description, properties, items, additionalProperties, anyOf } = schema;
    if (path && description) notes.push(`${path}: ${description}`);
    if (items) visit(items, `${path}[]`);
    if (additionalProperties) visit(additionalProperties, `${path}.*`);
    if (Array.isArray(anyOf)) for (const member of anyOf) visit(member, path);
    const fields = propertiesOf(properties);
    for (const name in fields)
      if (path || !internal?.includes(name)) visit(fields[name], path ? `${path}.${name}` : name);
  };
  visit(output, "");
  return notes.length > 0 ? `\nIn its result: ${notes.join("; ")}` : "";
}

export function toolSpec(entry: NamedFunction): ToolSpec {
  return {
    name: wireName(entry),
    description:
      entry.description + (entry.kind === "source" ? "" : resultNotes(entry.kind === "agent" ? entry.agent : entry)),
    inputSchema: withoutFilled(forProviders(inputOf(entry)), entry.inputs),
  };
}

/** The namespaces whose functions the model can call, but does not find in its tool list. */
export function hiddenNamespaces(agent: AgentDefinition): Set<string | undefined> {
  return new Set(agent.features?.flatMap((feature) => feature.hiddenNamespaces?.(agent) ?? []));
}

/** The tools of one round, in the order in which they are sent. */
export function offeredTools(agent: AgentDefinition, round: RoundFacts): ToolSpec[] {
  const hidden = hiddenNamespaces(agent);
  const tools = namedFunctions(agent)
    .filter((entry) => entry.alwaysInclude || !hidden.has(entry.namespace))
    .map(toolSpec);
  for (const feature of agent.features ?? []) tools.push(...feature.tools(agent, round, tools));
  return [
    ...tools,
    {
      name: FINISH,
      description: "Give your final answer. This ends your work.",
      inputSchema: forProviders(agent.output),
    },
  ];
}

export const SANDBOX_NAME = "runJavaScript";
export const SANDBOX_INPUT: JsonSchema = {
  type: "object",
  properties: { code: SOME_TEXT },
  required: ["code"],
  additionalProperties: false,
};

/** `runtime: javascript` is a function and not a built-in tool, since it takes approvals and middleware. */
export const SANDBOX_TOOL: ToolSpec = {
  name: SANDBOX_NAME,
  description:
    "Run JavaScript with no I/O. `inputs` holds the latest inputs and every result that was too large to show. " +
    "You get what it logs, and the value that it returns or ends with.",
  inputSchema: SANDBOX_INPUT,
};

/** A part of a prompt once its branches are chosen and its expressions evaluated. */
export type FilledPart = string | { readonly input: string } | { readonly inserted: JsonValue | undefined };

/** The author's own text, in every branch. */
function authoredText(parts: readonly PromptPart[]): string {
  const textOf = (part: PromptPart): string =>
    typeof part === "string" ? part : "when" in part ? authoredText([...part.whenTrue, ...part.whenFalse]) : "";
  return parts.map(textOf).join("");
}

/** The YAML prompt with its values inserted. An agent that has none falls back on its descriptions. */
export function declaredPrompt(agent: AgentDefinition, input: JsonObject, parts: readonly FilledPart[]): string {
  if (!agent.systemPrompt) {
    return [...new Set([agent.description, agent.input.description])].filter(Boolean).join("\n\n");
  }
  if (parts.every((part) => typeof part === "string")) return parts.join("");
  // A value must not close a tag that the author has put round it, nor forge one of the opening message.
  const closed = authoredText(agent.systemPrompt).match(/(?<=<\/)[\p{L}\p{N}_-]+/gu) ?? [];
  const tags = [...closed, ...Object.keys(agent.input.properties ?? {})];
  const texts = parts.map((part) => {
    if (typeof part === "string") return part;
    const value = "input" in part ? field(input, part.input) : part.inserted;
    return value === undefined ? "" : asText(value);
  });
  // The text is escaped whole, since one value could begin a tag and the next finish it.
  let [index, end] = [-1, 0];
  return escapeTags(texts.join(""), tags, (offset) => {
    while (offset >= end) end += texts[++index]?.length ?? 0;
    return typeof parts[index] !== "string";
  });
}

/** The author's prompt, followed by what the runtime needs the model to know. */
export function systemPrompt(agent: AgentDefinition, authored: string): string {
  const { textOutput, output } = agent;
  const { description } = propertiesOf(output.properties?.[textOutput ?? ""]);
  return [
    authored.trimEnd(),
    ...(agent.features ?? []).flatMap((feature) => feature.instructions?.(agent) ?? []),
    textOutput === undefined
      ? `When you are done, call ${FINISH} with your answer. Plain text is not an answer.`
      : `When you are done, reply with the ${textOutput} alone, or call ${FINISH} with it.${description ? `\n${textOutput}: ${description}` : ""}`,
  ]
    .filter(Boolean)
    .join("\n\n");
}
