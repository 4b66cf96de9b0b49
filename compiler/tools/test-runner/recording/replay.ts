// A case uses its lists in the order in which the test runner asks, which is not the order of a real run: there, calls
// race. So a stored round is played through the runner, and each thing that it hands over is noted in that order.

import type { JsonObject, JsonValue } from "../../../../runtime/contract/json.js";
import { dottedName, FINISH, RUN_STOPPED, wireName } from "../../../../runtime/contract/names.js";
import type { InputRequest } from "../../../../runtime/index.js";
import { canonical } from "../../../../runtime/schema/structure.js";
import { textOfParts } from "../../../../runtime/support/text.js";
import { propertiesOf } from "../../../../runtime/support/unknown.js";
import type { RecordedRequest, ScriptedReply, Scripts } from "../../../../runtime/testing/index.js";
import { append, groupedBy } from "../../../model/groups.js";
import type { Agent } from "../../../model/ir.js";
import { builtInCalls } from "../../../model/replies.js";
import { stubReturning } from "../cases.js";
import type { Stub, Supplies } from "../supplies.js";
import type { StoredCall, StoredRound, StoredTurn } from "./stored-round.js";

/** Hands out each item once. An item is found by the most exact of its keys that the search shares. */
class Pool<Item> {
  readonly #byKey: ReadonlyMap<string, Item[]>;
  readonly #taken = new Set<Item>();

  constructor(items: readonly Item[], keysOf: (item: Item) => readonly unknown[]) {
    this.#byKey = groupedBy(items, (item) => Pool.#prefixes(keysOf(item)));
  }

  static #prefixes(keys: readonly unknown[]): string[] {
    return keys.map((_, dropped) => canonical(keys.slice(0, keys.length - dropped) as JsonValue));
  }

  take(keys: readonly unknown[]): Item | undefined {
    for (const key of Pool.#prefixes(keys)) {
      const item = this.#byKey.get(key)?.find((candidate) => !this.#taken.has(candidate));
      if (item === undefined) continue;
      this.#taken.add(item);
      return item;
    }
    return undefined;
  }
}

/** The name that a test file has for a tool. Undefined for one that a model made up. */
function writtenName(agent: Agent | undefined, toolName: string): string | undefined {
  const own = agent?.functions ?? [];
  if (toolName === FINISH) return own.some((entry) => dottedName(entry) === "finish") ? FINISH : "finish";
  const entry = own.find((candidate) => wireName(candidate) === toolName);
  if (entry) return dottedName(entry);
  return agent && builtInCalls(agent).find((name) => name !== "finish" && name.replace(".", "__") === toolName);
}

export class Replay implements Supplies {
  /** What was handed over, as a test file spells it: by agent or instance, by `agent/function`, and by function. */
  readonly replies = new Map<string, JsonValue[]>();
  readonly stubs = new Map<string, JsonValue[]>();
  readonly decisions = new Map<string, JsonValue[]>();
  readonly answers: JsonValue[] = [];
  readonly scripts: Scripts;
  /** A function whose result the replay needed, though the real run cut that call off. */
  cutOff: string | undefined;
  readonly #agents: ReadonlyMap<string, Agent>;
  readonly #turns: Pool<StoredTurn>;
  readonly #results: Pool<StoredCall>;
  readonly #approvals: Pool<StoredCall>;
  readonly #questions: Pool<StoredCall>;
  /** The names that spawns have given to persistent children. */
  readonly #instances = new Set<unknown>();

  constructor({ turns, calls }: StoredRound, tree: readonly Agent[]) {
    this.#agents = new Map(tree.map((agent) => [agent.name, agent]));
    this.scripts = Object.fromEntries(tree.map(({ name }) => [name, (request) => this.#nextReply(request)]));
    this.#turns = new Pool(turns, ({ path, opening, number }) => [path, opening, number]);
    const keysOf = (call: StoredCall): unknown[] => [[call.path, call.name], call.arguments];
    const ran = calls.filter(({ decisions }) => decisions[0]?.choice !== "denied");
    this.#results = new Pool(ran, keysOf);
    this.#approvals = new Pool(calls, keysOf);
    const questions = calls.filter(({ question }) => question !== undefined);
    this.#questions = new Pool(questions, ({ path, question }) => [path, question]);
  }

  /** The key of an agent's lists. A persistent child has its own, since it runs beside the others. */
  listKey(agent: string, instance: string | undefined): string {
    return instance !== undefined && this.#instances.has(instance) ? instance : agent;
  }

  stub(owner: string, name: string): Stub | undefined {
    const entry = this.#agents.get(owner)?.functions.find((candidate) => dottedName(candidate) === name);
    if (!entry || entry.target.kind === "agent") return undefined;
    return (args, path) => {
      const { result, error } = this.#results.take([[path, name], args]) ?? {};
      if (result === undefined && error === undefined) return undefined;
      if (error?.startsWith(RUN_STOPPED)) this.cutOff = name;
      const stub = error === undefined ? stubReturning(result ?? null) : { $error: error };
      append(this.stubs, `${owner}/${name}`, stub);
      return stub;
    };
  }

  reply(request: InputRequest): JsonValue | undefined {
    if (request.kind === "clarification") {
      const { result } = this.#questions.take([request.path, request.question]) ?? {};
      const { answer = result } = propertiesOf(result) as JsonObject;
      if (answer !== undefined) this.answers.push(answer);
      return answer;
    }
    const call = this.#approvals.take([[request.path, request.function], request.arguments]);
    const [first] = call?.decisions ?? [];
    const hasEnded = call?.result !== undefined || call?.error !== undefined;
    if (!first && !hasEnded) return undefined;
    // A call that a predicate let through has no decision, but a case always asks.
    const decision = first?.choice !== "denied" || (first.reason ? { approved: false, reason: first.reason } : false);
    append(this.decisions, request.function, decision);
    return decision;
  }

  leftovers(): string[] {
    return [];
  }

  #nextReply(request: RecordedRequest): ScriptedReply {
    const { agent, name, path, prompt } = request;
    const opening = textOfParts(prompt.find((message) => message.role === "user")?.content ?? []);
    const turn = this.#turns.take([path, opening, prompt.filter(({ role }) => role === "assistant").length]);
    if (!turn) throw new Error(`The session has no further reply of ${name}.`);
    const calls = turn.calls.flatMap(({ toolName, input }) => {
      const written = writtenName(this.#agents.get(agent), toolName);
      return written === undefined ? [] : [{ name: toolName, arguments: input, written }];
    });
    // A reply that was empty, or only named tools that do not exist, changed nothing.
    if (calls.length === 0 && (turn.calls.length > 0 || turn.text.trim() === "")) return this.#nextReply(request);
    for (const call of calls) if (call.written.endsWith(".spawnAgent")) this.#instances.add(call.arguments.name);
    const listed = calls.map((call) => ({ [call.written]: call.arguments }));
    append(this.replies, this.listKey(agent, name), listed.length > 1 ? listed : (listed[0] ?? turn.text));
    return calls.length > 0 ? { calls } : { text: turn.text };
  }
}
