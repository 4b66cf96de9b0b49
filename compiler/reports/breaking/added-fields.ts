// Finds the added fields that a paused flow's old steps would hand to a type that has something else under that name.

import { type Handover, handovers } from "../../../runtime/contract/flow-reads.js";
import { labelOf, tagsOf } from "../../../runtime/schema/structure.js";
import { resultOf } from "../../analysis/flows/simple-steps.js";
import { fits } from "../../analysis/types/assignability.js";
import { quote } from "../../diagnostics/wording.js";
import type { Agent } from "../../model/ir.js";
import { elementOf, fieldsOf, keysOfMap, membersOf, type Schema, valueOfMap } from "../../model/schemas.js";
import { calleeOf } from "../../model/steps.js";
import { type Both, both, type Finding, schemaFinding } from "./change.js";

const NOTHING: Schema = { anyOf: [] };

export function refusedAdditions(old: Agent, now: Agent): Finding[] {
  const found = handovers(old.flow?.steps ?? []).flatMap(({ step, callee, path, at = [] }) => {
    const { noun, owner, types, root } = sourceOf(callee, [old, now]);
    const keys = [...root, ...path];
    const given = both(types, (type) => partAt(type, keys));
    const [receiver, wanted] = receiverOf(step, old, now);
    const text = `was added, and the old steps pass it to ${receiver}, which has another type for it`;
    return wanted
      .flatMap((type) => refusedFields(given, partAt(type, at), noun === "input"))
      .map((below) => ({ path: [...keys, ...below].join("."), text, narrows: false, widens: true }))
      .map((change) => schemaFinding(noun, change, { sessions: true }, owner));
  });
  return [...new Map(found.map((one) => [one.message, one])).values()];
}

/** What a value comes from. `root` leads to it in `types`. */
interface Source {
  readonly noun: "result" | "input" | "context field";
  readonly owner?: string;
  readonly types: Both<Schema>;
  readonly root: readonly string[];
}

function sourceOf(callee: string, agents: Both<Agent>): Source {
  if (callee === "?context")
    return { noun: "context field", types: both(agents, ({ settings }) => settings.context ?? NOTHING), root: [] };
  if (callee.startsWith("?"))
    return { noun: "input", types: both(agents, ({ settings }) => settings.input), root: [callee.slice(1)] };
  const types = both(agents, (agent) => {
    const target = calleeOf(agent, { callee })?.target;
    // The result of a source's tool is cut to the shape that its step was built against.
    return target && target.kind !== "source" ? resultOf(target) : NOTHING;
  });
  return { noun: "result", owner: callee, types, root: [] };
}

/** What a step gives its value to, and the types that a paused round holds the value to. */
function receiverOf(step: Handover["step"], old: Agent, now: Agent): [name: string, types: Schema[]] {
  if (step.kind === "call") return [quote(step.callee), [calleeOf(now, step)?.input ?? NOTHING]];
  if (step.kind === "return") return ["the output", [old.settings.output, now.settings.output]];
  const stated = old.flow?.sources.get(step)?.value?.schema ?? NOTHING;
  return [step.id === undefined ? "a `value` step" : `the step ${quote(step.id)}`, [stated]];
}

/** The objects that a type allows, in lists of any depth too. */
function objectsOf(type: Schema, seen = new Set<Schema>()): Schema[] {
  return membersOf(type).flatMap((member) => {
    if (seen.has(member)) return [];
    if (member.type === "array") return objectsOf(elementOf(member), seen.add(member));
    return member.type === "object" ? [member] : [];
  });
}

/** What an object takes under a name, where `*` is any key of a map. Undefined if it drops that field. */
function typeUnder(object: Schema, name: string): Schema | undefined {
  const field = fieldsOf(object).find((one) => one.name === name);
  // An optional field reads `null` as absent.
  if (field) return field.isRequired ? field.schema : { anyOf: [field.schema, { type: "null" }] };
  return name !== "*" && keysOfMap(object)?.includes(name) === false ? NOTHING : valueOfMap(object);
}

function typesUnder(objects: readonly Schema[], name: string): Schema[] {
  return objects.map((object) => typeUnder(object, name)).filter((type) => type !== undefined);
}

function partAt(type: Schema, keys: readonly string[]): Schema {
  return keys.reduce((outer: Schema, key) => ({ anyOf: typesUnder(objectsOf(outer), key) }), type);
}

/** The objects of a type that no tag tells apart from this one. */
function counterparts(object: Schema, type: Schema): Schema[] {
  return objectsOf(type).filter((other) =>
    tagsOf([object, other]).every((tag) => labelOf(object, tag) === labelOf(other, tag)),
  );
}

/** The paths of the fields that a type has gained and that `wanted` refuses. A stored value gains only defaults. */
function refusedFields(given: Both<Schema>, wanted: Schema, isStored: boolean): string[][] {
  const refused: string[][] = [];
  const seen = new Map<Schema, Set<Schema>>();
  const parts: [given: Both<Schema>, wanted: Schema, path: string[]][] = [[given, wanted, []]];
  // The loop also visits the parts that it adds.
  for (const [[was, is], to, path] of parts) {
    for (const object of objectsOf(is)) {
      const [olds, receivers] = [counterparts(object, was), counterparts(object, to)];
      const met = seen.get(object) ?? new Set<Schema>();
      if (olds.length === 0 || receivers.every((one) => met.has(one))) continue;
      seen.set(object, new Set([...met, ...receivers]));
      const rest = { name: "*", schema: valueOfMap(object) ?? NOTHING, isPresent: true };
      for (const { name, schema, isPresent } of [...fieldsOf(object), rest]) {
        const [before, taken] = both([olds, receivers], (all) => typesUnder(all, name));
        if (before.length > 0) parts.push([[{ anyOf: before }, schema], { anyOf: taken }, [...path, name]]);
        else if (taken.length === receivers.length && (isPresent || !isStored) && !isTaken(schema, { anyOf: taken }))
          refused.push([...path, name]);
      }
    }
  }
  return refused;
}

/** As `fits`, but for the fields that the receiver has no place for, which a paused round drops. */
function isTaken(given: Schema, wanted: Schema, open: readonly Schema[] = []): boolean {
  return membersOf(given).every((member) => {
    if (open.includes(member) || fits(member, wanted)) return true;
    const takes = (from: Schema, to: Schema | undefined): boolean => !to || isTaken(from, to, [...open, member]);
    const fields = fieldsOf(member);
    return membersOf(wanted).some((to) => {
      if (to.type !== member.type) return false;
      if (to.type === "array") return takes(elementOf(member), elementOf(to));
      const has = (name: string): boolean => fields.some((field) => field.name === name && field.isPresent);
      return (
        fields.length > 0 &&
        fields.every(({ name, schema }) => takes(schema, typeUnder(to, name))) &&
        fieldsOf(to).every(({ name, isRequired }) => !isRequired || has(name))
      );
    });
  });
}
