import type { AnyAgent } from "../api/agent.js";
import { AgentError } from "../api/errors.js";
import type { AgentEvent } from "../api/events.js";
import type { AgentHooks, TreeOptions } from "../api/options.js";
import type { AgentDefinition, Environment, ToolConnections, ToolSource } from "../contract/definition.js";
import type { JsonObject, JsonSchema } from "../contract/json.js";
import type { State } from "../core/state.js";
import { validate } from "../schema/validate.js";
import { memoised } from "../support/memo.js";
import { propertiesOf } from "../support/unknown.js";
import { declaredToolbox, type Toolbox } from "./tools/toolbox.js";

/** What the host gives one agent. The generated option types are this, narrowed to the agent's YAML. */
export interface AgentOptions extends AgentHooks<JsonObject, JsonObject, JsonObject> {
  readonly functions?: object;
  readonly approvals?: object;
}

export interface RootOptions extends AgentOptions, TreeOptions<JsonObject, string> {
  readonly modules?: object;
  readonly agents?: object;
}

/** An agent's definition with the host's code for it. */
export interface BoundAgent {
  readonly definition: AgentDefinition;
  readonly options: AgentOptions;
  readonly bindings: AgentBindings;
}

/** The key under which an agent object holds its bindings. It is registered, so that two copies of the package agree. */
export const BINDINGS: unique symbol = Symbol.for("agentc.bindings");

/** A member of a host's object or class instance, but none that every object has. */
export function member(holder: unknown, key: string): unknown {
  const object = propertiesOf(holder);
  return key in Object.prototype && !Object.hasOwn(object, key) ? undefined : object[key];
}

/** A root agent and its declared descendants, joined to one set of the host's options. */
export class AgentBindings {
  /** Set by the console, to hear every warning that a session does not store. A watcher may attach too late. */
  declare onWarning?: (state: State, event: Extract<AgentEvent, { type: "warning" }>) => void;
  readonly root: BoundAgent;
  readonly options: RootOptions;
  /** Throws when a handler or a predicate is missing. */
  readonly toolbox: (agent: BoundAgent) => Toolbox = memoised(declaredToolbox);
  readonly #agents = new Map<AgentDefinition, BoundAgent>();
  readonly #sources = new Map<ToolSource, ToolConnections>();

  constructor(definition: AgentDefinition, options: RootOptions) {
    this.options = options;
    this.root = { definition, options, bindings: this };
  }

  get env(): Environment {
    return (this.options.env ?? globalThis.process?.env ?? {}) as Environment;
  }

  descendant(definition: AgentDefinition): BoundAgent {
    const known = this.#agents.get(definition);
    if (known) return known;
    const agent = { definition, options: propertiesOf(member(this.options.agents, definition.name)), bindings: this };
    this.#agents.set(definition, agent);
    return agent;
  }

  /** Binds every agent of the tree, so that a missing handler shows before anything has run. Returns the descendants. */
  bindAll(): BoundAgent[] {
    const agents = new Set([this.root]);
    for (const agent of agents) for (const child of this.toolbox(agent).children.values()) agents.add(child);
    return [...agents].slice(1);
  }

  connections(source: ToolSource): ToolConnections {
    const connections = this.#sources.get(source) ?? source.open(this.env);
    this.#sources.set(source, connections);
    return connections;
  }

  async close(): Promise<void> {
    await Promise.all([...this.#sources.values()].map((connections) => connections.close()));
  }
}

export function bindingsOf(agent: AnyAgent): AgentBindings {
  const bindings = (agent as { [BINDINGS]?: AgentBindings } | undefined)?.[BINDINGS];
  if (!bindings) throw new AgentError("invalid-options", "Expected an agent object from a generated factory.");
  return bindings;
}

export const contextSchemaOf: (agent: AgentDefinition) => JsonSchema = memoised(
  ({ context }: AgentDefinition): JsonSchema => ({ ...context, type: "object", additionalProperties: true }),
);

/** A JSON copy of a context that has what the tree declares. It may hold more, for hooks and requested agents. */
export function checkedContext(agent: AgentDefinition, context: unknown, fillsDefaults = true): JsonObject {
  const checked = validate(contextSchemaOf(agent), context, "caller", undefined, fillsDefaults);
  if (checked.ok) return checked.value as JsonObject;
  throw new AgentError("invalid-input", `The context of ${agent.name} is invalid: ${checked.problems}`);
}
