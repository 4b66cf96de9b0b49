// Makes the agent object of one trial, in which a function runs for real only if it is idempotent or live.

import type { Agent, AnyAgent } from "../../../runtime/api/agent.js";
import type { Middleware, RequestedAiSdkTool, RequestedFunction, RunContext } from "../../../runtime/api/options.js";
import type { AiSdkTool } from "../../../runtime/contract/ai-sdk.js";
import type {
  AgentDefinition,
  FunctionDefinition,
  ToolExport,
  ToolSource,
} from "../../../runtime/contract/definition.js";
import type { JsonObject, JsonValue } from "../../../runtime/contract/json.js";
import { dottedName } from "../../../runtime/contract/names.js";
import { type AgentOptions, bindingsOf, type RootOptions } from "../../../runtime/effects/bindings.js";
import { runsAtProvider } from "../../../runtime/effects/tools/ai-sdk.js";
import { createAgent, memoryStore } from "../../../runtime/index.js";
import { quote } from "../../diagnostics/wording.js";
import type { HostOptions } from "../project/execution/host-options.js";
import { withOptions } from "../project/execution/host-options.js";
import { forCommandLine } from "../project/execution/set-up.js";
import { stubOutcome } from "../test-runner/cases.js";
import { withHandler } from "../test-runner/run-case.js";
import type { Supplies } from "../test-runner/supplies.js";

type StandIn = (args: JsonObject, ctx: RunContext) => JsonValue;

/** No module can have this name, so the bindings have no function that would replace a stand-in. */
const UNBOUND_MODULE = "(eval)";

export interface Rules {
  readonly supplies: Supplies;
  readonly live: readonly string[];
  /** Gives the source through which a tool is really called. */
  source(declared: ToolSource): ToolSource;
  /** Hears of a call that had nothing to answer it. */
  onRefused(message: string): void;
}

export function isLive(live: readonly string[], owner: string, name: string): boolean {
  return live.includes(name) || live.includes(`${owner}/${name}`);
}

/** A tool without its code. One that the provider would run becomes an ordinary function, so that it can be answered here. */
function disarmed(tool: AiSdkTool): AiSdkTool {
  const execute = (): never => {
    throw new Error("This tool does not run in an eval.");
  };
  return runsAtProvider(tool) ? { inputSchema: tool.inputSchema, execute } : { ...tool, execute };
}

export class FunctionGuard {
  readonly #rules: Rules;
  /** Those of AI SDK tools, by `agent/function`. Such a tool keeps its entry, for its own schema and approval. */
  readonly #standIns = new Map<string, StandIn>();

  constructor(rules: Rules) {
    this.#rules = rules;
  }

  /** Its sessions are in memory, and never in the host's store. Without `host`, all predicates and handlers are bound. */
  agent(definition: AgentDefinition, options: RootOptions, host?: HostOptions): Agent<JsonObject, JsonObject> {
    const entry = (declared: FunctionDefinition, owner: AgentDefinition): FunctionDefinition =>
      this.#entry(declared, owner);
    const guarded = forCommandLine(definition, {
      host: host ?? { hasPredicate: () => true },
      forwardsAll: true,
      replace: { entry, steps: (steps) => steps },
    });
    const children = Object.entries(options.agents ?? {}).map(([name, own]) => [name, own && this.#hooks(name, own)]);
    const answering: Middleware = {
      wrapToolCall: (call, next, ctx) => {
        const standIn = this.#standIns.get(`${ctx.agent}/${call.name}`);
        return standIn ? standIn(call.arguments, ctx) : next();
      },
    };
    const sharedMiddlewares = [...(options.sharedMiddlewares ?? []), ...(this.#standIns.size > 0 ? [answering] : [])];
    const changes = { store: memoryStore(), agents: Object.fromEntries(children), sharedMiddlewares };
    return createAgent(guarded, withOptions<RootOptions>(this.#hooks(definition.name, options), changes));
  }

  #entry(entry: FunctionDefinition, owner: AgentDefinition): FunctionDefinition {
    if (entry.kind === "sandbox") return entry;
    // A child does nothing but through its own functions, which are guarded in their turn.
    const standIn = this.#standIn(owner.name, dottedName(entry), entry.kind === "agent" || entry.idempotent === true);
    if (entry.kind === "source" && "load" in entry.source) {
      if (!standIn) return entry;
      const { source } = entry;
      this.#standIns.set(`${owner.name}/${dottedName(entry)}`, standIn);
      const load: ToolExport["load"] = async () => {
        const [tool, ...rest] = await source.load();
        return [disarmed(tool), ...rest];
      };
      return { ...entry, source: { name: source.name, load } };
    }
    if (standIn) return { ...withHandler(entry, owner, standIn), module: UNBOUND_MODULE };
    if (entry.kind === "source" && "open" in entry.source)
      return { ...entry, source: this.#rules.source(entry.source) };
    if (entry.kind !== "host" || entry.handler) return entry;
    // The bindings' function goes over this one, if they have any.
    return { ...entry, handler: this.#refusal(dottedName(entry), "has no handler. Add it to `stubs`") };
  }

  /** Guards what `requestFunctions` and `requestAgents` add as the run goes. */
  #hooks<Options extends AgentOptions>(owner: string, options: Options): Options {
    const changes: AgentOptions = {
      ...(options.requestFunctions && {
        requestFunctions: async (ctx) => {
          const all = (await options.requestFunctions?.(ctx)) ?? [];
          const list: readonly (RequestedFunction | RequestedAiSdkTool)[] =
            Symbol.iterator in all ? [...all] : Object.entries(all).map(([name, tool]) => ({ name, tool }));
          return list.map((given) => {
            const handler = this.#standIn(owner, dottedName(given), given.idempotent === true);
            if (!handler) return given;
            return "tool" in given
              ? { ...given, tool: disarmed(given.tool), handler }
              : withOptions(given, { handler });
          });
        },
      }),
      ...(options.requestAgents && {
        requestAgents: async (ctx) =>
          ((await options.requestAgents?.(ctx)) ?? []).map((given) => this.#requested(given)),
      }),
    };
    return withOptions(options, changes as Partial<Options>);
  }

  #requested(given: AnyAgent): AnyAgent {
    const { root, options } = bindingsOf(given);
    return this.agent(root.definition, options);
  }

  /** What answers in place of a function. Undefined when the function itself may run. */
  #standIn(owner: string, name: string, mayRun: boolean): StandIn | undefined {
    const { supplies, live } = this.#rules;
    const stub = supplies.stub(owner, name) ?? supplies.stub("*", name);
    if (!stub && (mayRun || isLive(live, owner, name))) return undefined;
    if (!stub) return this.#refusal(name, "is not idempotent, so it did not run. Add it to `stubs` or to `live`");
    return (args, { path }) => {
      const result = stub(args, path);
      if (result === undefined) return this.#refusal(name, "was called more often than its stub has results")();
      const outcome = stubOutcome(result);
      if ("error" in outcome) throw new Error(outcome.error);
      return outcome.result;
    };
  }

  #refusal(name: string, reason: string): () => never {
    return () => {
      this.#rules.onRefused(`${quote(name)} ${reason}.`);
      throw new Error("Not run: this function is not available here. Do not call it again.");
    };
  }
}
