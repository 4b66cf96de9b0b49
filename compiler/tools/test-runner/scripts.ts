// The parts of a case that hold one list for each agent: its replies and its expected calls.
import type { JsonObject } from "../../../runtime/contract/json.js";
import { COMPANION_NAMESPACE, dottedName, FINISH, RESERVED_NAMES } from "../../../runtime/contract/names.js";
import type { ScriptedCall, ScriptedReply } from "../../../runtime/testing/steps.js";
import type { Reporter } from "../../diagnostics/reporter.js";
import { quote } from "../../diagnostics/wording.js";
import type { Agent } from "../../model/ir.js";
import { itemsOf } from "../../syntax/declarations.js";
import type { Place } from "../../syntax/place.js";
import type { ByAgent, CallsDeclaration, ReplyDeclaration } from "../../syntax/test-declarations.js";
import { type ExpectedCall, isMap } from "./cases.js";
import type { Scope } from "./scope.js";
import type { ValueChecker } from "./values.js";

const COMPANION_TOOLS = [
  "spawnAgent",
  "sendMessage",
  "waitForResult",
  "listChildren",
  "getChildStatus",
  "terminateChild",
].map((name) => dottedName({ namespace: COMPANION_NAMESPACE, name }));

export interface Checking {
  readonly scope: Scope;
  readonly values: ValueChecker;
  readonly reporter: Reporter;
}

function isList<Item>(value: unknown): value is readonly Item[] {
  return Array.isArray(value);
}

function listsOf<Item>(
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
  const spawns = calls.filter(([name, args]) => name === COMPANION_TOOLS[0] && typeof args.name === "string");
  return new Map(spawns.map(([, args]) => [String(args.name), String(args.agent)]));
}

export function readReplies(
  { scope }: Checking,
  declared: ByAgent<ReplyDeclaration> | undefined,
  place: Place,
  spawned: ReadonlyMap<string, string>,
): Map<string, ScriptedReply[]> {
  const scripts = new Map<string, ScriptedReply[]>();
  for (const [key, at, replies] of listsOf(declared, place, scope.root.name)) {
    const agent = scope.agent(key, spawned, at.key);
    if (!agent) continue;
    const own = agent.functions.map(dottedName);
    const known = [...own, "finish", ...RESERVED_NAMES, ...(agent.persistentAgents.length > 0 ? COMPANION_TOOLS : [])];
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

function readExpectedCall(
  { scope, values, reporter }: Checking,
  agent: Agent,
  declared: string | JsonObject,
  place: Place,
): ExpectedCall | undefined {
  const { $result: result, $error: error, ...named } = typeof declared === "string" ? { [declared]: null } : declared;
  const [first, second] = Object.entries(named);
  if (!first || second) {
    if (place.isDamaged) return undefined;
    reporter.report("invalid-value", second ? place.at(second[0]).key : place, "An expected call names one function.", {
      hint: "Start each call with `- `. Beside its function it may have `$result` or `$error`.",
    });
    return undefined;
  }
  const [name, args] = first;
  const functions = agent.functions.filter(({ target }) => target.kind !== "sandbox");
  const callable = functions.find((candidate) => dottedName(candidate) === name);
  if (!callable) {
    const at = typeof declared === "string" ? place : place.at(name).key;
    scope.unknownFunction(name, functions.map(dottedName), at, `in ${quote(agent.name)}`);
    return undefined;
  }
  if (args !== null && error === undefined) {
    values.part(callable.input, args, place.at(name), `the arguments of ${quote(name)}`);
  }
  if (result !== undefined) {
    values.part(scope.resultOf(callable), result, place.at("$result"), `the result of ${quote(name)}`);
  }
  return { name, arguments: isMap(args) ? args : undefined, result, error: error?.toString() };
}
