import { AgentError } from "../../api/errors.js";
import type { RunContext } from "../../api/options.js";
import type { AgentDefinition, FunctionDefinition, ToolSpec } from "../../contract/definition.js";
import type { JsonObject, JsonSchema, JsonValue } from "../../contract/json.js";
import { inputOf, SANDBOX_INPUT, SANDBOX_NAME, withoutFields } from "../../contract/model-view.js";
import { dottedName, wireName } from "../../contract/names.js";
import type { Call, Shown } from "../../core/call-state.js";
import { type BoundAgent, member } from "../bindings.js";

export type HostCode = (args: JsonObject, ctx: RunContext) => unknown;

/** A function that the model can call, with the code behind it. */
export interface Tool {
  /** The dotted name. */
  readonly name: string;
  readonly wireName: string;
  readonly entry: FunctionDefinition;
  readonly input: JsonSchema;
  /** What its caller may see of a result. */
  readonly result: JsonSchema;
  readonly handler?: HostCode | undefined;
  readonly predicate?: HostCode | undefined;
  readonly child?: BoundAgent | undefined;
  /** For an AI SDK tool: its own validation, which gives the arguments to store. */
  readonly check?: (args: JsonObject) => Promise<JsonObject>;
  /** What the entry's `approval` is to judge, given the stored arguments and those that were sent. */
  readonly judged?: (stored: JsonObject, sent: JsonObject) => Promise<Judged>;
  /** Why arguments that an earlier release stored no longer fit its schema, if they do not. */
  readonly misfit?: (stored: JsonObject) => Promise<string | undefined>;
  /** Its `needsApproval`, which holds beside the entry's `approval`. */
  readonly asks?: HostCode | undefined;
  /** Makes JSON of its result, which may be any value. */
  readonly toJson?: (result: unknown) => JsonValue;
  /** Its `toModelOutput`. */
  readonly present?: ((result: unknown, call: Call) => Promise<Shown>) | undefined;
  /** What its provider is sent in place of the stored description of the tool. */
  readonly offer?: (spec: ToolSpec) => object;
  /** Whether it came from a hook, for this round only. */
  readonly requested?: boolean;
}

export interface Judged {
  readonly args: JsonObject;
  /** The arguments that will not run as they are here, so that no condition on them can be trusted. */
  readonly unsure: readonly string[];
}

/** Everything that one agent can call. */
export interface Toolbox {
  readonly agent: BoundAgent;
  /** The agent's definition, with this round's requested functions among its own. */
  readonly definition: AgentDefinition;
  /** By dotted name and by wire name. */
  readonly tools: ReadonlyMap<string, Tool>;
  /** Its declared children, inline and persistent, by agent name. */
  readonly children: ReadonlyMap<string, BoundAgent>;
  /** Says which hook has thrown, if one has, so that the tools which it gives are missing. */
  hookFailure?: string;
}

/** The parts of a tool that follow from its definition alone. */
export function describeTool(entry: FunctionDefinition): Tool {
  if (entry.kind === "sandbox")
    return { name: SANDBOX_NAME, wireName: SANDBOX_NAME, entry, input: SANDBOX_INPUT, result: {} };
  const { output = {}, internal } = entry.kind === "agent" ? entry.agent : entry.kind === "host" ? entry : {};
  return {
    name: dottedName(entry),
    wireName: wireName(entry),
    entry,
    input: inputOf(entry),
    result: withoutFields(output, internal),
  };
}

/** The function at `holder[group][name]` or `holder[name]`, bound to its object so that methods work. */
export function lookUp(holder: unknown, group: string | undefined, name: string): HostCode | undefined {
  const object = group === undefined ? holder : member(holder, group);
  const found = member(object, name);
  return typeof found === "function" ? found.bind(object) : undefined;
}

export function declaredToolbox(agent: BoundAgent): Toolbox {
  const { definition, options, bindings } = agent;
  const own = agent === bindings.root ? "" : `agents.${definition.name}.`;
  const missing: string[] = [];
  const need = (code: HostCode | undefined, option: string): HostCode | undefined => {
    if (!code) missing.push(option);
    return code;
  };
  const handlerOf = (entry: FunctionDefinition): HostCode | undefined => {
    if (entry.kind !== "host") return undefined;
    const { module, namespace, name } = entry;
    const bound = module ? lookUp(bindings.options.modules, module, name) : lookUp(options.functions, namespace, name);
    const option = module ? `modules.${module}.${name}` : `${own}functions.${dottedName(entry)}`;
    return need(bound ?? (entry.handler as HostCode | undefined), option);
  };
  const tools = new Map<string, Tool>();
  const children = new Map<string, BoundAgent>();
  const bindChild = (child: AgentDefinition): BoundAgent => {
    children.set(child.name, bindings.descendant(child));
    return bindings.descendant(child);
  };
  for (const entry of definition.functions ?? []) {
    const described = describeTool(entry);
    const { namespace, name } = entry.kind === "sandbox" ? { namespace: undefined, name: described.name } : entry;
    const tool: Tool = {
      ...described,
      handler: handlerOf(entry),
      predicate:
        entry.approval === "conditional"
          ? need(lookUp(options.approvals, namespace, name), `${own}approvals.${described.name}`)
          : undefined,
      child: entry.kind === "agent" ? bindChild(entry.agent) : undefined,
    };
    tools.set(tool.name, tool).set(tool.wireName, tool);
  }
  for (const entry of definition.persistentAgents ?? []) bindChild(entry.agent);
  if (missing.length > 0) {
    const more = missing.length > 10 ? ` and ${missing.length - 10} more` : "";
    const message = `The agent ${definition.name} needs a function for ${missing.slice(0, 10).join(", ")}${more} in the options.`;
    throw new AgentError("missing-handler", message);
  }
  return { agent, definition, tools, children };
}
