// Resolves the names in a case, and reads the parts that hold one list for each agent: replies and expected calls.
import type { JsonObject, JsonSchema, JsonValue } from "../../../runtime/contract/json.js";
import { isObject } from "../../../runtime/contract/json.js";
import { dottedName, FINISH } from "../../../runtime/contract/names.js";
import type { ScriptedCall, ScriptedReply } from "../../../runtime/testing/steps.js";
import type { Reporter } from "../../diagnostics/reporter.js";
import type { Locatable } from "../../diagnostics/source.js";
import { quote, suggest } from "../../diagnostics/wording.js";
import { type Agent, type Callable, type Project, treeOf } from "../../model/ir.js";
import { builtInCalls, SPAWN_TOOL } from "../../model/replies.js";
import { exportOf } from "../../model/tool-sources.js";
import { type CallsDeclaration, itemsOf, type ReplyDeclaration } from "../../syntax/declarations.js";
import type { Place } from "../../syntax/place.js";
import type { Dictionary, List } from "../../syntax/schemas/parts.js";
import type { ExpectedCall } from "./cases.js";
import type { ValueChecker } from "./values.js";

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
      hint: () => suggest(name, new Set([...this.agents.keys(), ...spawned.keys()]), ""),
    });
    return undefined;
  }

  unknownFunction(name: string, known: Iterable<string>, at: Locatable, where: string): void {
    this.#reporter.report("unknown-function", at, `There is no function ${quote(name)} ${where}.`, {
      hint: () => suggest(name, new Set(known), "There are none. Remove this."),
    });
  }

  /** What a stub must return. A `!` field may be left out, since nothing reads it. */
  resultOf({ target }: Callable): JsonSchema {
    if (target.kind === "agent") return this.agents.get(target.agent)?.visibleOutput ?? {};
    if (target.kind === "source" && exportOf(target)) return target.tool.declared.outputSchema ?? {};
    if (target.kind !== "host") return {};
    const { output, internal } = target.declared;
    return { ...output, required: (output.required ?? []).filter((name) => !internal.includes(name)) };
  }
}

/** A list for the agent under test, or lists by agent or instance. */
export type ByAgent<Item> = List<Item> | Dictionary<List<Item>>;

export interface Checking {
  readonly scope: Scope;
  readonly values: ValueChecker;
  readonly reporter: Reporter;
}

function isList<Item>(value: unknown): value is readonly Item[] {
  return Array.isArray(value);
}

export function listsOf<Item>(
  declared: ByAgent<Item> | undefined,
  place: Place,
  root: string,
): [string, Place, [Item, Place][]][] {
  if (isList<Item | undefined>(declared)) return [[root, place, itemsOf(declared, place)]];
  return Object.entries(declared ?? {}).map(([name, list]) => [name, place.at(name), itemsOf(list, place.at(name))]);
}

function callsIn(reply: ReplyDeclaration, place: Place): [name: string, args: JsonObject, place: Place][] {
  if (typeof reply === "string") return [];
  const maps: [CallsDeclaration, Place][] = isList<CallsDeclaration | undefined>(reply)
    ? itemsOf(reply, place)
    : [[reply, place]];
  return maps.flatMap(([calls, at]) =>
    Object.entries(calls).map(([name, args]): [string, JsonObject, Place] => [name, args ?? {}, at.at(name)]),
  );
}

/** The instances that a case's replies name, each with the `agent` that it is spawned as. */
export function spawnedInstances(declared: ByAgent<ReplyDeclaration> | undefined, place: Place): Map<string, string> {
  const calls = listsOf(declared, place, "").flatMap(([, , replies]) => replies.flatMap((item) => callsIn(...item)));
  const spawns = calls.filter(([name, args]) => name === SPAWN_TOOL && typeof args.name === "string");
  return new Map(spawns.map(([, args]) => [String(args.name), String(args.agent)]));
}

export function readReplies(
  { scope, reporter }: Checking,
  declared: ByAgent<ReplyDeclaration> | undefined,
  place: Place,
  spawned: ReadonlyMap<string, string>,
): Map<string, ScriptedReply[]> {
  const scripts = new Map<string, ScriptedReply[]>();
  for (const [key, at, replies] of listsOf(declared, place, scope.root.name)) {
    const agent = scope.agent(key, spawned, at.key);
    if (!agent) continue;
    if (agent.flow && replies.length > 0) {
      const modelled = agent.descendants.find((name) => !scope.agents.get(name)?.flow);
      reporter.report("invalid-value", at.key, `${quote(agent.name)} is a flow, so it has no model to reply.`, {
        hint: modelled
          ? `Give each agent of its steps a list, as in ${quote(`replies: { ${modelled}: […] }`)}.`
          : "Remove this. What its functions return goes in `stubs`.",
      });
      continue;
    }
    const own = agent.functions.map(dottedName);
    const known = [...own, ...builtInCalls(agent)];
    // Arguments are not checked here: a case may be about a model that gets them wrong.
    const callOf = ([name, args, written]: [string, JsonObject, Place]): ScriptedCall => {
      if (!known.includes(name)) scope.unknownFunction(name, known, written.key, `in ${quote(agent.name)}`);
      return { name: name === "finish" && !own.includes(name) ? FINISH : name, arguments: args };
    };
    scripts.set(
      key,
      replies.map(([reply, written]) =>
        typeof reply === "string" ? { text: reply } : { calls: callsIn(reply, written).map(callOf) },
      ),
    );
  }
  return scripts;
}

export function readExpectedCalls(
  checking: Checking,
  declared: ByAgent<string | JsonObject> | undefined,
  place: Place,
  spawned: ReadonlyMap<string, string>,
): Map<string, ExpectedCall[]> {
  const expected = new Map<string, ExpectedCall[]>();
  for (const [key, at, calls] of listsOf(declared, place, checking.scope.root.name)) {
    const agent = checking.scope.agent(key, spawned, at.key);
    if (!agent) continue;
    expected.set(
      key,
      calls.flatMap(([call, written]) => readExpectedCall(checking, agent, call, written) ?? []),
    );
  }
  return expected;
}

/** An item of `calls` or `steps`: a name, or `name: arguments` with `$result` or `$error` beside it. */
export interface ListedItem {
  readonly name: string;
  readonly args: JsonValue;
  readonly result: JsonValue | undefined;
  readonly error: string | undefined;
  readonly place: Place;
  readonly namePlace: Locatable;
}

export function listedItem(
  { reporter }: Checking,
  declared: string | JsonObject,
  place: Place,
  noun: "call" | "step",
): ListedItem | undefined {
  const { $result: result, $error: error, ...named } = typeof declared === "string" ? { [declared]: null } : declared;
  const [first, second] = Object.entries(named);
  if (!first || second) {
    if (place.isDamaged) return undefined;
    const named = noun === "call" ? "function" : "id";
    const at = second ? place.at(second[0]).key : place;
    reporter.report("invalid-value", at, `An expected ${noun} names one ${named}.`, {
      hint: `Start each ${noun} with \`- \`. Beside its ${named} it may have \`$result\` or \`$error\`.`,
    });
    return undefined;
  }
  const [name, args] = first;
  const namePlace = typeof declared === "string" ? place : place.at(name).key;
  return { name, args, result, error: error?.toString(), place, namePlace };
}

function readExpectedCall(
  checking: Checking,
  agent: Agent,
  declared: string | JsonObject,
  place: Place,
): ExpectedCall | undefined {
  const item = listedItem(checking, declared, place, "call");
  if (!item) return undefined;
  const functions = agent.functions.filter(({ target }) => target.kind !== "sandbox");
  const callable = functions.find((candidate) => dottedName(candidate) === item.name);
  if (callable) return checkedCall(checking, callable, item);
  const { name, args, error } = item;
  if (name !== "finish" && name !== FINISH && builtInCalls(agent).includes(name)) {
    if (error !== undefined) return { name, arguments: isObject(args) ? args : undefined, error, isBuiltIn: true };
    const message = `${quote(name)} is a built-in tool, which \`calls\` lists only with \`$error\`.`;
    checking.reporter.report("invalid-value", item.namePlace, message, {
      hint: "Remove this, unless the call must fail.",
    });
    return undefined;
  }
  checking.scope.unknownFunction(item.name, functions.map(dottedName), item.namePlace, `in ${quote(agent.name)}`);
  return undefined;
}

/** Checks an item's arguments and result against the function that it stands for. */
export function checkedCall({ scope, values }: Checking, callable: Callable, item: ListedItem): ExpectedCall {
  const { name, args, result, error, place } = item;
  if (args !== null && error === undefined) {
    values.part(callable.input, args, place.at(name), `the arguments of ${quote(name)}`);
  }
  if (result !== undefined) {
    values.part(scope.resultOf(callable), result, place.at("$result"), `the result of ${quote(name)}`);
  }
  return { name, arguments: isObject(args) ? args : undefined, result, error };
}
