// Loads the AI SDK tools that an agent's YAML names, and puts each one's own description, schema and rules in its entry.

import { AgentError } from "../../api/errors.js";
import type { RunContext } from "../../api/options.js";
import type { AiSdkTool } from "../../contract/ai-sdk.js";
import type { FunctionDefinition, SourceFunctionDefinition, ToolExport } from "../../contract/definition.js";
import type { JsonObject, JsonValue } from "../../contract/json.js";
import { descriptionOf, ownRules, runsAtProvider } from "../../effects/tools/ai-sdk.js";
import type { OwnSchema } from "../../effects/tools/settled-arguments.js";
import { lookUp, type Tool, type Toolbox } from "../../effects/tools/toolbox.js";
import { portableKeys, withOriginalKeys } from "../../schema/portable-keys.js";
import { toolInput } from "../../schema/tool-schema.js";
import { describeError, propertiesOf } from "../../support/unknown.js";
import { rewriteTextFiles } from "../media-results/rewrite.js";
import type { Feature } from "../registry.js";
import { readInputSchema, unmarked } from "./schemas.js";
import { aiSdkToolsView } from "./view.js";

type ExportEntry = SourceFunctionDefinition & { readonly source: ToolExport };

/** An agent's toolbox is made once, unless a description is a function of the context. */
const loaded = new WeakMap<Toolbox, Toolbox>();

/** The name that a provider's package needs for a tool that the client runs. It maps the names of all others itself. */
function providerName(id = ""): string | undefined {
  if (id === "openai.apply_patch") return "apply_patch";
  const editor = /^anthropic\.text_editor_(\d+)/.exec(id)?.[1];
  if (editor) return editor < "20250429" ? "str_replace_editor" : "str_replace_based_edit_tool";
  return /^anthropic\.(bash|computer|memory)_/.exec(id)?.[1];
}

async function loadTool(
  declared: Tool,
  entry: ExportEntry,
  { agent }: Toolbox,
  ctx: RunContext,
): Promise<[Tool, AiSdkTool]> {
  const { source, namespace, name } = entry;
  const [tool, asSchema] = await source.load();
  if (!("inputSchema" in propertiesOf(tool))) throw new Error("it is not an AI SDK tool");
  const bound = declared.handler ?? lookUp(agent.options.functions, namespace, name);
  const isProviders = !bound && runsAtProvider(tool);
  if (isProviders && (entry.approval || entry.inputs || tool.needsApproval || agent.definition.steps))
    throw new Error("it runs at the provider, so it cannot take an approval or inputs, or be a step");
  if (!bound && !tool.execute && (source.needsHandler || !isProviders)) {
    const message = `${source.name} has no execute, so ${agent.definition.name} needs a function for functions.${declared.name} in the options.`;
    throw new AgentError("missing-handler", message);
  }
  const own = await readInputSchema(asSchema?.(tool.inputSchema as never) ?? tool.inputSchema);
  // A provider describes its own tools to the model. Where a library cannot describe a schema, its types stand in.
  const json = tool.type === "provider" ? undefined : (own.json as JsonObject | undefined);
  // A validating library drops the fields that it does not know, so the AI SDK tells the model to send none.
  const input = json && {
    ...("~standard" in propertiesOf(tool.inputSchema) && { additionalProperties: false }),
    ...toolInput(json),
  };
  const offered = input &&
    portableKeys(json).size > 0 && {
      offered: input,
      withOwnKeys: (args: JsonObject) => withOriginalKeys(json, args) as JsonObject,
    };
  const schema: OwnSchema = json
    ? { ...own, json, ...offered, parse: (args) => own.parse(withOriginalKeys(json, args as JsonValue)) }
    : { ...own, offered: entry.input };
  const rules = ownRules(tool, schema, bound);
  const description = (!entry.overridesDescription && descriptionOf(tool, ctx)) || entry.description;
  const completed: Tool = {
    ...declared,
    ...rules,
    offer: (spec) => rules.offer?.({ ...spec, name: providerName(tool.id) ?? spec.name }) ?? spec,
    entry: {
      ...entry,
      description,
      input: input ?? unmarked(entry.input),
      ...(tool.type === "provider" && { alwaysInclude: true }),
    },
  };
  return [completed, tool];
}

function isExport(entry: FunctionDefinition): entry is ExportEntry {
  return "source" in entry && "load" in entry.source;
}

async function completeToolbox(declared: Toolbox, ctx: RunContext): Promise<Toolbox> {
  const tools = new Map(declared.tools);
  const entries = new Map<FunctionDefinition, FunctionDefinition>();
  let isConstant = true;
  for (const tool of new Set(declared.tools.values())) {
    const { entry } = tool;
    if (!isExport(entry)) continue;
    const [completed, own] = await loadTool(tool, entry, declared, ctx).catch((cause: unknown) => {
      if (cause instanceof AgentError) throw cause;
      const message = `The tool ${tool.name} (${entry.source.name}) cannot be used: ${describeError(cause)}`;
      throw new AgentError("invalid-options", message, { cause });
    });
    const alias = providerName(own.id);
    if (alias && !tools.has(alias)) tools.set(alias, completed);
    tools.set(tool.name, completed).set(tool.wireName, completed);
    entries.set(entry, completed.entry);
    isConstant &&= typeof own.description !== "function";
  }
  const functions = (declared.definition.functions ?? []).map((entry) => entries.get(entry) ?? entry);
  const toolbox = { ...declared, definition: { ...declared.definition, functions }, tools };
  if (isConstant) loaded.set(declared, toolbox);
  return toolbox;
}

export const aiSdkTools: Feature = {
  ...aiSdkToolsView,
  builtIns: {},
  rewriteTextFiles,
  completeToolbox: async (declared, ctx) => loaded.get(declared) ?? completeToolbox(declared, ctx),
};
