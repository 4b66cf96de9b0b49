// Turns a project's sources and its `bindings` into agent objects, for the commands that run agents.

import type { Agent } from "../../../../runtime/api/agent.js";
import type { Awaitable } from "../../../../runtime/api/options.js";
import type { HostFunctionDefinition } from "../../../../runtime/contract/definition.js";
import type { JsonObject } from "../../../../runtime/contract/json.js";
import type { RootOptions } from "../../../../runtime/effects/bindings.js";
import type { SessionStore } from "../../../../runtime/stores/store.js";
import type { Project } from "../../../model/ir.js";
import { Problem } from "../../terminal/report.js";
import { namedAgent } from "../load.js";
import { type LoadedCode, loadCode } from "./bundle.js";
import { checkedBindings, HostOptions, withOptions } from "./host-options.js";
import { loadCore, loadLookUp } from "./runtime.js";
import { checkSetUp, forCommandLine, type Replacements } from "./set-up.js";

type ClosableStore = SessionStore & { close?(): unknown };

export interface BindOptions {
  /** Default: every agent of the project. */
  readonly names?: readonly string[] | undefined;
  /** Opens the store for the agents whose bindings give none. It is called at most once. */
  openStore(): Awaitable<ClosableStore>;
  /** Options that hold wherever the bindings do not give their own. */
  readonly defaults?: Omit<RootOptions, "store"> | undefined;
  /** Whether every child's calls reach the caller, whatever `forwardTools` says. Default false. */
  readonly forwardsAll?: boolean | undefined;
  /** The code of `names`, if it is loaded already. */
  readonly code?: LoadedCode | undefined;
  /** Changes a root's options once the bindings have given theirs. */
  adjust?(options: RootOptions): RootOptions;
  /** Replaces each host function that has no handler, in its YAML or in the bindings. */
  standIn?(entry: HostFunctionDefinition): HostFunctionDefinition;
  /** Hears of an agent that lacks a handler, model, package or variable, which is then left out. By default that throws. */
  onUnready?(name: string, problem: Problem): void;
}

export interface BoundAgent {
  readonly agent: Agent<JsonObject, JsonObject>;
  /** What it was created with. */
  readonly options: RootOptions & { readonly store: SessionStore };
}

export interface BoundAgents {
  /** In the order of `names`. */
  readonly agents: readonly BoundAgent[];
  /** Closes the agents, and then the store from `openStore`. A store from the bindings is the host's to close. */
  close(options?: { graceMs?: number }): Promise<void>;
}

/**
 * Agent objects for a project's agents, made from the current sources with the options in its `bindings` module. A
 * `conditional` approval that has no predicate there always asks. Throws a `Problem` for what the user can put right.
 */
export async function bindAgents(root: string, project: Project, request: BindOptions): Promise<BoundAgents> {
  const {
    names = [...project.agents.keys()],
    defaults,
    forwardsAll = false,
    adjust = (options) => options,
    standIn,
  } = request;
  for (const name of names) namedAgent(project, name);
  const [code, { createAgent }, lookUp] = await Promise.all([
    request.code ?? loadCode(root, project, [...new Set(names)], project.bindings),
    loadCore(),
    loadLookUp(),
  ]);
  const bindings = checkedBindings(code.bindings, project);
  const agents: BoundAgent[] = [];
  let opened: ClosableStore | undefined;
  const defaultStore = async (): Promise<SessionStore> => {
    opened ??= await request.openStore();
    return opened;
  };
  const close: BoundAgents["close"] = async (options) => {
    await Promise.all(agents.map(({ agent }) => agent.close(options)));
    await opened?.close?.();
  };
  const replacements = (host: HostOptions): Replacements | undefined =>
    standIn && {
      entry: (entry, { name }) =>
        entry.kind === "host" && !entry.handler && !host.hasHandler(name, entry) ? standIn(entry) : entry,
      steps: (steps) => steps,
    };
  try {
    for (const definition of code.definitions) {
      const { name } = definition;
      const given = adjust({ ...defaults, ...withOptions(bindings.get(name) ?? {}, {}) });
      const host = new HostOptions(project, name, given, lookUp);
      try {
        await checkSetUp(project, namedAgent(project, name), definition, host, !standIn);
      } catch (error) {
        if (!(error instanceof Problem && request.onUnready)) throw error;
        request.onUnready(name, error);
        continue;
      }
      const options = Object.assign(given, { store: given.store ?? (await defaultStore()) });
      agents.push({
        agent: createAgent(forCommandLine(definition, { host, forwardsAll, replace: replacements(host) }), options),
        options,
      });
    }
  } catch (error) {
    await close();
    throw error;
  }
  return { agents, close };
}
