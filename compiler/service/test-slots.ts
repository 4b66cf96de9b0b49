// The slots of test files: the agents, functions and steps that a case names, and the fields of its values.

import { FINISH } from "../../runtime/contract/names.js";
import { labelOf, tagsOf } from "../../runtime/schema/structure.js";
import { propertiesOf } from "../../runtime/support/unknown.js";
import { itemSchema, joinTypes, memberType, unionOf } from "../analysis/expressions/value-types.js";
import { resultOf } from "../analysis/flows/simple-steps.js";
import type { PersistentMember } from "../analysis/functions/function-list.js";
import type { Member } from "../analysis/functions/members.js";
import { site } from "../analysis/mentions.js";
import type { AgentModel } from "../analysis/partial-model.js";
import { finiteValues } from "../analysis/types/assignability.js";
import { agentOfFile } from "../model/paths.js";
import { builtInCalls, SPAWN_TOOL } from "../model/replies.js";
import { membersOf, type Schema } from "../model/schemas.js";
import {
  agentName,
  agentNames,
  builtIn,
  each,
  type FileContext,
  fieldNames,
  fullName,
  keyed,
  listOfNames,
  type Name,
  namespaceName,
  prefixed,
  type Slot,
  shortName,
} from "./slots.js";
import { allItems, childOf, type Item, textOf } from "./yaml-tree.js";

/** A name in a case, with the slots of its arguments and of its result. */
interface Callee {
  readonly name: Name;
  readonly input?: Slot | undefined;
  readonly result?: Slot | undefined;
}

/** A plain value of a type. */
export function dataSlot(schema: Schema | undefined): Slot {
  const all = membersOf(schema ?? {});
  return {
    keys: ({ map }) => fieldNames(unionOf(taggedAs(all, map))),
    values: () => all.flatMap((member) => finiteValues(member) ?? []).map((label) => builtIn(String(label), "label")),
    child: ({ parent, segment }) => {
      if (typeof segment === "number") return dataSlot(itemSchema(unionOf(all.filter(({ type }) => type === "array"))));
      const types = taggedAs(all, parent).flatMap((member) => memberType(member, segment) ?? []);
      return types.length > 0 ? dataSlot(joinTypes(types).schema) : undefined;
    },
  };
}

/** The members of a union that agree with the tags of a written value. */
function taggedAs(members: readonly Schema[], item: Item | undefined): Schema[] {
  const objects = members.filter(({ type }) => type === "object");
  const value = propertiesOf(item?.value);
  const tags = objects.length > 1 ? tagsOf(objects).filter((tag) => tag in value) : [];
  const chosen = objects.filter((member) => tags.every((tag) => labelOf(member, tag) === value[tag]));
  return chosen.length > 0 ? chosen : objects;
}

/** The agent that a test or eval file is for. */
export function testedAgent({ workspace, path }: FileContext, root: Item): AgentModel | undefined {
  return workspace.model.agent(textOf(childOf(root, "agent")) ?? agentOfFile(path));
}

export function testSlot(context: FileContext, root: Item): Slot {
  const agent = { values: agentNames(context) };
  const tested = testedAgent(context, root);
  if (!tested) return keyed({ agent });
  const cases = new CaseSlots(context, tested);
  const { settings, visibleOutput } = tested.agent;
  const shared = { context: dataSlot(settings.context), stubs: cases.stubs() };
  const oneCase = (item: Item): Slot =>
    keyed({
      ...shared,
      input: dataSlot(settings.input),
      replies: cases.byAgent(item, (model) => cases.replies(model)),
      decisions: cases.decisions(),
      expect: keyed({
        output: dataSlot(visibleOutput),
        calls: cases.byAgent(item, (model) => expected(cases.functionsOf(model))),
        steps: cases.byAgent(item, (model) => expected(cases.stepsOf(model))),
        messages: cases.byAgent(item, () => ({})),
      }),
    });
  return keyed({ agent, ...shared, cases: each(oneCase) });
}

/** A map from callees' names to what `slotFor` says. */
function calls(callees: readonly Callee[], slotFor: (callee: Callee, item: Item) => Slot | undefined): Slot {
  return {
    keys: () => callees.map(({ name }) => name),
    child: (item) => {
      const slots = callees.filter(({ name }) => name.text === item.segment).flatMap((one) => slotFor(one, item) ?? []);
      return allOf(slots);
    },
  };
}

/** One stub may serve the functions of several agents, and must then fit them all. */
function allOf(slots: readonly Slot[]): Slot | undefined {
  if (slots.length < 2) return slots[0];
  return {
    keys: (query) => slots.flatMap((slot) => slot.keys?.(query) ?? []),
    values: (query) => slots.flatMap((slot) => slot.values?.(query) ?? []),
    child: (item) => allOf(slots.flatMap((slot) => slot.child?.(item) ?? [])),
  };
}

/** An item of `calls` or `steps`: a name, or `name: arguments` with `$result` beside it. */
function expected(callees: readonly Callee[]): Slot {
  const named = calls(callees, ({ input }) => input);
  const resultOf = ({ parent }: Item): Slot | undefined =>
    callees.find(({ name }) => childOf(parent, name.text))?.result;
  return {
    ...named,
    values: () => callees.map(({ name }) => name),
    child: (item) => (item.segment === "$result" ? resultOf(item) : named.child?.(item)),
  };
}

/** The arguments of a built-in tool, which the schema of test files does not list. */
function withKeys(slots: Parameters<typeof keyed>[0]): Slot {
  return { ...keyed(slots), keys: () => Object.keys(slots).map((key) => builtIn(key, "field")) };
}

/** A result, which may stand under `$result`. */
function stubOf(result: Slot): Slot {
  return { ...result, child: (item) => (item.segment === "$result" ? result : result.child?.(item)) };
}

/** One value, or a list with one for each use. */
function supply(slot: Slot | undefined, item: Item): Slot | undefined {
  return slot && Array.isArray(item.value) ? each(slot) : slot;
}

export class CaseSlots {
  readonly #context: FileContext;
  readonly #root: AgentModel;
  readonly #tree: readonly AgentModel[];
  readonly #functions = new Map<AgentModel, Callee[]>();

  constructor(context: FileContext, root: AgentModel) {
    this.#context = context;
    this.#root = root;
    this.#tree = [root, ...root.agent.descendants.flatMap((name) => context.workspace.model.agent(name) ?? [])];
  }

  functionsOf(model: AgentModel): Callee[] {
    const known = this.#functions.get(model) ?? model.outline.list.members.map((member) => this.#callee(member));
    this.#functions.set(model, known);
    return known;
  }

  stepsOf({ outline: { flow } }: AgentModel): Callee[] {
    return [...(flow?.outline.byId ?? [])].map(([id, step]) => {
      const member = flow?.byStep.get(step);
      const name: Name = { text: id, kind: "step", parts: [[0, site("step", id, step.place.at("id"))]] };
      return { ...(member && this.#callee(member)), name };
    });
  }

  stubs(): Slot {
    const qualified = this.#tree.flatMap((model) =>
      this.functionsOf(model).map((callee) => ({ ...callee, name: prefixed(agentName(model), "/", callee.name) })),
    );
    return calls([...this.allFunctions(), ...qualified], ({ result }, item) => supply(result && stubOf(result), item));
  }

  decisions(): Slot {
    return calls(this.allFunctions(), ({ result }, item) => supply(keyed({ result }), item));
  }

  replies(model: AgentModel): Slot {
    const { outline, agent } = model;
    const own = this.functionsOf(model);
    const isOwn = (name: string): boolean => own.some((callee) => callee.name.text === name);
    const others = builtInCalls(agent)
      .filter((name) => !isOwn(name))
      .map((name) => ({ name: builtIn(name, "tool") }));
    const functions = (): Name[] => own.map(({ name }) => name);
    // The compiler checks no arguments of a reply, so a name that a rename missed here would fail only in the run.
    const named = calls([...own, ...others], ({ name: { text }, input }, call) => {
      if (isOwn(text)) return input;
      if (text === "finish" || text === FINISH) return dataSlot(agent.settings.output);
      if (text === SPAWN_TOOL) return this.#spawn(outline.list.persistent, call);
      if (text === "invoke") {
        const callee = own.find(({ name }) => name.text === textOf(childOf(call, "function")));
        return withKeys({ function: { values: functions }, arguments: callee?.input });
      }
      const modules = (): Name[] => outline.list.members.flatMap((member) => namespaceName(member) ?? []);
      return text === "discover"
        ? withKeys({ functions: listOfNames(functions), modules: listOfNames(modules), query: {} })
        : undefined;
    });
    return { ...named, child: (item) => (typeof item.segment === "number" ? named : named.child?.(item)) };
  }

  /** A list for the agent under test, or lists by agent or instance. */
  byAgent(testCase: Item, itemOf: (model: AgentModel) => Slot): Slot {
    const spawns = allItems(testCase).filter(({ segment }) => segment === SPAWN_TOOL);
    const instances = new Map(spawns.map((call) => [textOf(childOf(call, "name")), textOf(childOf(call, "agent"))]));
    const persistent = this.#tree.flatMap(({ outline }) => outline.list.persistent);
    const spawnedAs = (name: string | undefined): PersistentMember | undefined =>
      persistent.find(({ agent, callable }) => callable.name === name || agent === name);
    const numbered = (name: string): PersistentMember | undefined => spawnedAs(/^(.+)-\d+$/.exec(name)?.[1]);
    const agents = this.agentNames().filter(({ text }) => !instances.has(text));
    return {
      keys: ({ text }) => {
        const isListed = instances.has(text) || agents.some((name) => name.text === text);
        const child = isListed ? undefined : numbered(text);
        const own =
          child &&
          (text.startsWith(`${child.callable.name}-`)
            ? shortName(this.#context, child)
            : agents.find((name) => name.text === child.agent));
        return [
          ...agents,
          ...[...instances.keys()].flatMap((name) => (name ? builtIn(name, "agent") : [])),
          ...(own ? [{ ...own, text }] : []),
        ];
      },
      child: ({ segment }) => {
        if (typeof segment === "number") return itemOf(this.#root);
        const child = spawnedAs(instances.get(segment)) ?? numbered(segment);
        const [model] = [segment, child?.agent].flatMap((name) =>
          this.#tree.filter(({ agent }) => agent.name === name),
        );
        return model && each(itemOf(model));
      },
    };
  }

  agentNames(): Name[] {
    return this.#tree.map(agentName);
  }

  allFunctions(): Callee[] {
    return this.#tree.flatMap((model) => this.functionsOf(model));
  }

  #callee(member: Member): Callee {
    const { target, input } = member.callable;
    // A stub may also give the `!` fields that no step reads.
    const output = target.kind === "host" ? target.declared.output : resultOf(target);
    return { name: fullName(this.#context, member), input: dataSlot(input), result: dataSlot(output) };
  }

  #spawn(children: readonly PersistentMember[], call: Item): Slot {
    const child = children.find(({ callable }) => callable.name === textOf(childOf(call, "agent")));
    return withKeys({
      agent: { values: () => children.map((member) => shortName(this.#context, member)) },
      name: {},
      input: dataSlot(child?.callable.input),
      initialMessage: {},
    });
  }
}
