// A split bundle loads this file on demand. This line lets esbuild keep the code that all runs need in one chunk.
export {} from "../runner.js";

import type { AnyAgent } from "../../api/agent.js";
import { AgentError } from "../../api/errors.js";
import type { Awaitable, RequestedAiSdkTool, RequestedFunction, RunContext } from "../../api/options.js";
import type { JsonObject } from "../../contract/json.js";
import { MAX_TIMEOUT_MS, MAX_TOOLS } from "../../contract/limits.js";
import { type NamedFunction, namedFunctions, offeredTools } from "../../contract/model-view.js";
import { isBuiltInName, WIRE_NAME, wireName } from "../../contract/names.js";
import { outsideSchema } from "../../schema/outside.js";
import { describeError, propertiesOf } from "../../support/unknown.js";
import { bindingsOf, checkedContext } from "../bindings.js";
import { checkKeys, checkSpelling } from "../option-names.js";
import type { LoadAiSdkPart } from "./ai-sdk-part.js";
import { describeTool, type Tool, type Toolbox } from "./toolbox.js";

type RequestedTool = Tool & { readonly entry: NamedFunction };

const FUNCTION_KEYS = [
  "name",
  "namespace",
  "description",
  "inputSchema",
  "handler",
  "tool",
  "approval",
  "idempotent",
  "timeoutMs",
];

function functionTool(given: RequestedFunction): RequestedTool {
  const { name, namespace, description, approval, idempotent = false, timeoutMs } = given;
  // Zod 4's and Valibot's schemas have `type: "object"` too, and would pass as JSON Schemas that check nothing.
  const { _zod, "~run": valibot } = propertiesOf(given.inputSchema);
  if (_zod || valibot) throw new Error(`${name} needs a JSON Schema as its inputSchema, or give it as { name, tool }`);
  const input = outsideSchema(given.inputSchema);
  if (typeof name !== "string" || !description || typeof given.handler !== "function" || input.type !== "object") {
    throw new Error(`${name} needs a name, a description, a handler and an inputSchema of type "object"`);
  }
  // Providers refuse the whole request over one such tool.
  if (input.anyOf || input.oneOf || input.allOf) throw new Error(`${name} has a union at the root of its inputSchema`);
  if (timeoutMs !== undefined && !(timeoutMs > 0 && timeoutMs <= MAX_TIMEOUT_MS)) {
    throw new Error(`${name} needs a timeoutMs from 1 to ${MAX_TIMEOUT_MS}, or none`);
  }
  const entry: NamedFunction = {
    kind: "host",
    name,
    description,
    input,
    idempotent,
    ...(namespace !== undefined && { namespace }),
    ...(timeoutMs !== undefined && { timeoutMs }),
    ...(approval && { approval: typeof approval === "function" ? "conditional" : "required" }),
  };
  const predicate = typeof approval === "function" ? approval : undefined;
  return { ...describeTool(entry), entry, handler: given.handler.bind(given), predicate };
}

async function aiSdkTool(
  given: RequestedAiSdkTool,
  ctx: RunContext,
  loadAiSdkPart: LoadAiSdkPart,
): Promise<RequestedTool> {
  const [plain, rules] = await (await loadAiSdkPart()).requestedTool(given, ctx);
  const described = functionTool(plain);
  return { ...described, ...rules, entry: { ...described.entry, alwaysInclude: given.tool.type === "provider" } };
}

function agentTool(given: AnyAgent, context: JsonObject): RequestedTool {
  const bindings = bindingsOf(given);
  const agent = bindings.root.definition;
  const {
    name = agent.name,
    description = agent.description ?? agent.input.description,
    namespace,
  } = agent.identity ?? {};
  if (!description) throw new Error(`${agent.name} needs a description to be someone's child`);
  bindings.bindAll();
  checkedContext(agent, context);
  const entry: NamedFunction = { kind: "agent", name, description, agent, ...(namespace && { namespace }) };
  return { ...describeTool(entry), entry, child: bindings.root };
}

/** The compiler's rules for names, applied to one more function. */
function collision({ definition, tools }: Toolbox, tool: RequestedTool): string | undefined {
  const { namespace } = tool.entry;
  if (!WIRE_NAME.test(tool.wireName)) return "is not a name that providers accept";
  if (isBuiltInName(definition, tool.wireName)) return "is reserved";
  const clashes = (entry: NamedFunction): boolean =>
    namespace === undefined
      ? entry.namespace !== undefined && wireName({ name: entry.namespace }) === tool.wireName
      : entry.namespace === undefined && wireName(entry) === wireName({ name: namespace });
  if (tools.has(tool.wireName) || namedFunctions(definition).some(clashes)) return "collides with another name";
  const grown = { ...definition, functions: [...(definition.functions ?? []), tool.entry] };
  const count = offeredTools(grown, { interactive: true, keepsInputs: true }).length;
  return count > MAX_TOOLS ? `would make more than ${MAX_TOOLS} tools` : undefined;
}

/** Adds what `requestFunctions` and `requestAgents` contribute. Whatever fails is left out, with a warning. */
export async function withRequested(
  declared: Toolbox,
  ctx: RunContext,
  warn: (message: string) => void,
  loadAiSdkPart: LoadAiSdkPart,
): Promise<Toolbox> {
  const functions = [...(declared.definition.functions ?? [])];
  const tools = new Map(declared.tools);
  const toolbox: Toolbox = { ...declared, definition: { ...declared.definition, functions }, tools };
  const contribute = async <Item>(
    hook: string,
    request: () => PromiseLike<readonly Item[]> | readonly Item[] | undefined,
    toTool: (item: Item) => Awaitable<RequestedTool>,
  ): Promise<void> => {
    const skip = (error: unknown): void => warn(`Left out from ${hook}: ${describeError(error)}`);
    const items: Item[] = [];
    try {
      for (const item of (await request()) ?? []) items.push(item);
    } catch (error) {
      toolbox.hookFailure = `The ${hook} hook of ${declared.definition.name} failed: ${describeError(error)}`;
      skip(error);
    }
    for (const item of items) {
      if (hook === "requestFunctions") {
        const where = `A function from ${hook}`;
        if (propertiesOf(item).execute && !propertiesOf(item).name)
          throw new AgentError("invalid-options", `${where} has no name. Give an AI SDK tool as { name, tool }.`);
        checkKeys(where, item, FUNCTION_KEYS);
        checkSpelling(where, item, FUNCTION_KEYS, 0.6);
      }
      try {
        const tool = { ...(await toTool(item)), requested: true };
        const problem = collision(toolbox, tool);
        if (problem) throw new Error(`${tool.name} ${problem}`);
        functions.push(tool.entry);
        tools.set(tool.name, tool).set(tool.wireName, tool);
      } catch (error) {
        skip(error);
      }
    }
  };
  const { options } = declared.agent;
  await contribute<RequestedFunction | RequestedAiSdkTool>(
    "requestFunctions",
    async () => {
      const given = (await options.requestFunctions?.(ctx)) ?? [];
      return Symbol.iterator in given
        ? (given as RequestedFunction[])
        : Object.entries(given).map(([name, tool]) => ({ name, tool }));
    },
    (given) => ("tool" in given ? aiSdkTool(given, ctx, loadAiSdkPart) : functionTool(given)),
  );
  await contribute(
    "requestAgents",
    () => options.requestAgents?.(ctx),
    (agent) => agentTool(agent, ctx.context),
  );
  return toolbox;
}
