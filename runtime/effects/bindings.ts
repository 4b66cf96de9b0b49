import type { AnyAgent } from "../api/agent.js";
import { AgentError } from "../api/errors.js";
import type { AgentHooks, TreeOptions } from "../api/options.js";
import type { AgentDefinition, Environment, ToolConnections, ToolServer } from "../contract/definition.js";
import type { JsonObject } from "../contract/json.js";
import { validate } from "../schema/validate.js";
import { declaredToolbox, type Toolbox } from "./tools/toolbox.js";

/** What the host gives one agent. The generated option types are this, narrowed to the agent's YAML. */
export interface Bindings extends AgentHooks<JsonObject, JsonObject, JsonObject> {
  readonly functions?: object;
  readonly approvals?: object;
}

export interface HostOptions extends Bindings, TreeOptions<JsonObject, string> {
  readonly modules?: object;
  readonly agents?: object;
}

/** An agent's definition with the host's code for it. */
export interface BoundAgent {
  readonly definition: AgentDefinition;
  readonly bindings: Bindings;
  readonly tree: AgentBindings;
}

/** The key under which an agent object holds its tree. A registered symbol, so that two copies of the package agree. */
export const BINDINGS: unique symbol = Symbol.for("agentc.tree");

/** A member of a host's object or class instance, but none that every object has. */
export function member(holder: unknown, key: string): unknown {
  const object = Object(holder);
  return key in Object.prototype && !Object.hasOwn(object, key) ? undefined : object[key];
}

/** A root agent with its declared descendants, bound to one set of options. */
export class AgentBindings {
  readonly root: BoundAgent;
  readonly options: HostOptions;
  private readonly agents = new Map<AgentDefinition, BoundAgent>();
  private readonly toolboxes = new Map<BoundAgent, Toolbox>();
  private readonly servers = new Map<ToolServer, ToolConnections>();

  constructor(definition: AgentDefinition, options: HostOptions) {
    this.options = options;
    this.root = { definition, bindings: options, tree: this };
  }

  get env(): Environment {
    return Object(this.options.env ?? globalThis.process?.env);
  }

  descendant(definition: AgentDefinition): BoundAgent {
    const known = this.agents.get(definition);
    if (known) return known;
    const agent = { definition, bindings: Object(member(this.options.agents, definition.name)), tree: this };
    this.agents.set(definition, agent);
    return agent;
  }

  /** Throws when a handler or a predicate is missing. */
  toolbox(agent: BoundAgent): Toolbox {
    const toolbox = this.toolboxes.get(agent) ?? declaredToolbox(agent);
    this.toolboxes.set(agent, toolbox);
    return toolbox;
  }

  /** Binds every agent of the tree, so that a missing handler shows before anything has run. Returns the descendants. */
  bindAll(): BoundAgent[] {
    const agents = new Set([this.root]);
    for (const agent of agents) for (const child of this.toolbox(agent).children.values()) agents.add(child);
    return [...agents].slice(1);
  }

  connections(server: ToolServer): ToolConnections {
    const connections = this.servers.get(server) ?? server.open(this.env);
    this.servers.set(server, connections);
    return connections;
  }

  async close(): Promise<void> {
    await Promise.all([...this.servers.values()].map((connections) => connections.close()));
  }
}

export function bindingsOf(agent: AnyAgent): AgentBindings {
  const tree: AgentBindings | undefined = Object(agent)[BINDINGS];
  if (!tree) throw new AgentError("invalid-options", "Expected an agent object from a generated factory.");
  return tree;
}

/** A JSON copy of a context that has what the tree declares. It may hold more, for hooks and requested agents. */
export function checkedContext(agent: AgentDefinition, context: unknown): JsonObject {
  const checked = validate({ ...agent.context, type: "object", additionalProperties: true }, context, "caller");
  if (!checked.ok)
    throw new AgentError("invalid-input", `The context of ${agent.name} is invalid: ${checked.problems}`);
  return checked.value as JsonObject;
}
