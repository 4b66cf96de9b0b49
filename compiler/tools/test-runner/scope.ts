import type { JsonSchema } from "../../../runtime/contract/json.js";
import { dottedName } from "../../../runtime/contract/names.js";
import type { Reporter } from "../../diagnostics/reporter.js";
import type { Locatable } from "../../diagnostics/source.js";
import { quote, suggest } from "../../diagnostics/wording.js";
import type { Agent, Callable, Project } from "../../model/ir.js";
import { treeOf } from "../project/execution/definitions.js";

export interface OwnedFunction {
  readonly owner: string;
  readonly name: string;
  readonly callable: Callable;
}

/** The names that the cases of one agent can use. */
export class Scope {
  readonly root: Agent;
  readonly agents: ReadonlyMap<string, Agent>;
  readonly functions: readonly OwnedFunction[];
  readonly #reporter: Reporter;

  constructor(project: Project, root: Agent, reporter: Reporter) {
    const tree = treeOf(project, root);
    this.root = root;
    this.agents = new Map(tree.map((agent) => [agent.name, agent]));
    this.functions = tree.flatMap(({ name: owner, functions }) =>
      functions.map((callable) => ({ owner, name: dottedName(callable), callable })),
    );
    this.#reporter = reporter;
  }

  /** The agent behind an agent's or an instance's name. `spawned` maps instances to the `agent` that a spawn gave. */
  agent(name: string, spawned: ReadonlyMap<string, string>, at: Locatable): Agent | undefined {
    const spawnedAs = spawned.get(name) ?? /^(.+)-\d+$/.exec(name)?.[1];
    const entry = [...this.agents.values()]
      .flatMap(({ persistentAgents }) => persistentAgents)
      .find((child) => child.name === spawnedAs || child.agent === spawnedAs);
    const agent = this.agents.get(name) ?? (entry && this.agents.get(entry.agent));
    if (agent) return agent;
    const message = `There is no agent or instance ${quote(name)} in the tree of ${quote(this.root.name)}.`;
    this.#reporter.report("unknown-agent", at, message, {
      hint: suggest(name, new Set([...this.agents.keys(), ...spawned.keys()]), ""),
    });
    return undefined;
  }

  unknownFunction(name: string, known: Iterable<string>, at: Locatable, where: string): void {
    this.#reporter.report("unknown-function", at, `There is no function ${quote(name)} ${where}.`, {
      hint: suggest(name, new Set(known), "There are none. Remove this."),
    });
  }

  /** What a stub must return. A `!` field may be left out, since nothing reads it. */
  resultOf({ target }: Callable): JsonSchema {
    if (target.kind === "agent") return this.agents.get(target.agent)?.visibleOutput ?? {};
    if (target.kind !== "host") return {};
    const { output, internal } = target.declared;
    return { ...output, required: (output.required ?? []).filter((name) => !internal.includes(name)) };
  }
}
