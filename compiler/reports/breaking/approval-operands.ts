// An approval's `when` can stay as it is and still ask less often, because a value that it reads has changed: a default, or
// an argument that the entry's `inputs` fill.

import type { FilledValue } from "../../../runtime/contract/definition.js";
import type { Expression } from "../../../runtime/contract/expression.js";
import { namesRead, pathsRead } from "../../../runtime/contract/expression.js";
import { CONTEXT_PREFIX, dottedName } from "../../../runtime/contract/names.js";
import { canonical } from "../../../runtime/schema/structure.js";
import { field } from "../../../runtime/support/json.js";
import { asText } from "../../../runtime/support/text.js";
import { quote } from "../../diagnostics/wording.js";
import { type Agent, type Callable, treeOf } from "../../model/ir.js";
import { linkedSchema } from "../../model/references.js";
import { fieldsOf, membersOf, type Schema } from "../../model/schemas.js";
import { callsByCallee, argumentsOf as stepArguments } from "../../model/steps.js";
import { type Both, both, type Finding, finding } from "./change.js";
import type { Version } from "./function-changes.js";
import { codeOf, type Entry } from "./safeguards.js";
import { typeDifferences } from "./schema-walk.js";
import { implies } from "./strictness.js";

/** A change to a value that a condition reads. */
interface Shift {
  /** The name in the condition. */
  readonly name: string;
  /** The rest of a sentence that starts "The approval reads". */
  readonly text: string;
  /** The old and the new value, where the name stands for exactly these when nobody gives another. */
  readonly values?: Both<unknown> | undefined;
}

/** A proof tries each combination of given and left-out values. */
const MOST_SHIFTS_PROVED = 4;

/** A finding for each changed value that an approval reads, in an agent or, for the context that they share, below it. */
export function changedOperands(before: Version, after: Version): Finding[] {
  const roots: Both<Agent> = [before.agent, after.agent];
  return treeOf(after.project, after.agent).flatMap((now) => {
    const old = before.project.agents.get(now.name);
    if (!old) return [];
    const isRoot = now === after.agent;
    return guardedEntries(old, now).flatMap(({ entries, conditions }) => {
      const own = [
        ...shiftsOf(conditions[1], entries, [old, now], [old, now]),
        ...fixedBySteps(conditions[1], entries, [old, now]),
      ];
      const shifts = isRoot ? own : shiftsOf(conditions[1], entries, [old, now], roots);
      if (shifts.length > 0 && now.flow && staysAsStrict(conditions, shifts)) return [];
      const subject = `The approval of ${quote(dottedName(entries[1]))}${isRoot ? "" : ` in ${quote(now.name)}`}`;
      // A descendant reports those of its own.
      const texts = shifts
        .filter(({ text }) => isRoot || !own.some((one) => one.text === text))
        .map(({ text }) => text);
      return texts.map((text) => finding(`${subject} reads ${text}.`, { safety: true }));
    });
  });
}

/** A finding for each input of a child that is now filled with another value, and that one of its approvals reads. */
export function changedChildOperands({ agent: old }: Version, { agent: now, project }: Version): Finding[] {
  const entriesOf = ({ functions, persistentAgents }: Agent): Entry[] => [...functions, ...persistentAgents];
  return entriesOf(now).flatMap((entry) => {
    const name = "agent" in entry ? entry.agent : entry.target.kind === "agent" && entry.target.agent;
    const child = name && entry.inputs && project.agents.get(name);
    const was = child && entriesOf(old).find((one) => codeOf(one) === codeOf(entry) && one.name === entry.name);
    if (!was) return [];
    const changed = Object.keys(was.inputs ?? {}).filter(
      (input) => canonical(was.inputs?.[input]) !== canonical(entry.inputs?.[input]),
    );
    return child.functions.flatMap((guarded) => {
      const { approval, inputs = {} } = guarded;
      const operands = typeof approval === "object" ? namesRead(approval.when) : [];
      const read = namesRead(operands.map((one) => expressionOf(Object.hasOwn(inputs, one) && inputs[one])));
      const subject = `The approval of ${quote(dottedName(guarded))} in ${quote(child.name)}`;
      return changed
        .filter((input) => read.includes(input))
        .map((input) =>
          finding(`${subject} reads ${quote(input)}, which \`inputs\` now fills with another value.`, { safety: true }),
        );
    });
  });
}

/** The entries that have a `when` in both versions. One that was renamed is known by its code. */
function guardedEntries(before: Agent, after: Agent): { entries: Both<Callable>; conditions: Both<Expression> }[] {
  return after.functions.flatMap((now) => {
    if (typeof now.approval !== "object") return [];
    const old =
      before.functions.find((one) => dottedName(one) === dottedName(now)) ??
      before.functions.find((one) => codeOf(one) === codeOf(now));
    if (typeof old?.approval !== "object") return [];
    return [{ entries: [old, now], conditions: [old.approval.when, now.approval.when] }];
  });
}

/** The changes to the values that one condition reads. `roots` are the agents whose context the run has. */
function shiftsOf(when: Expression, entries: Both<Callable>, owners: Both<Agent>, roots: Both<Agent>): Shift[] {
  const [contexts, inputs] = [
    both(roots, ({ settings }) => settings.context ?? {}),
    both(owners, ({ settings }) => settings.input),
  ];
  const defaultsOf = (path: readonly string[], others: Both<Schema>): Shift[] => {
    const [name = "", ...keys] = path;
    const isContext = name.startsWith(CONTEXT_PREFIX);
    const fields = isContext ? [name.slice(CONTEXT_PREFIX.length), ...keys] : path;
    return changedDefaults(isContext ? contexts : others, fields, isContext ? CONTEXT_PREFIX : "").map(
      ([where, values]) => {
        const [was, is] = both(values, (value) => (value === undefined ? "none" : quote(asText(value))));
        const text = `${quote(where)}, whose default changed from ${was} to ${is}`;
        return { name, text, values: where === name ? values : undefined };
      },
    );
  };
  const shifts = pathsRead(when).flatMap((path): Shift[] => {
    const [name = ""] = path;
    const own = defaultsOf(path, both(entries, argumentsOf));
    const [was, is] = both(entries, ({ inputs = {} }) => expressionOf(Object.hasOwn(inputs, name) && inputs[name]));
    if (is === undefined) return own;
    if (was === undefined) return [...own, { name, text: `${quote(name)}, which \`inputs\` now fills` }];
    if (canonical(was) !== canonical(is)) {
      return [
        ...own,
        { name, text: `${quote(name)}, which \`inputs\` now fills with another value`, values: [was, is] },
      ];
    }
    const isWhole = Array.isArray(is) && is[0] === "var";
    const sources = pathsRead(is).flatMap((source) => defaultsOf(source, inputs));
    const through = `${quote(name)}, which \`inputs\` fills from`;
    return [
      ...own,
      ...sources.map(({ text, values }) => ({
        name,
        text: `${through} ${text}`,
        values: isWhole ? values : undefined,
      })),
    ];
  });
  return [...new Map(shifts.map((shift) => [shift.text, shift])).values()];
}

/** The values that a condition reads, and that a step now gives as a constant in place of one that could differ. */
function fixedBySteps(when: Expression, entries: Both<Callable>, flows: Both<Agent>): Shift[] {
  const steps = flows.map((flow, at) => callsByCallee(flow).get(dottedName(entries[at] ?? entries[0])) ?? []);
  return namesRead(when).flatMap((name) => {
    const [was = [], is = []] = steps.map((calls) =>
      calls.flatMap(({ step }) => {
        const value = field(stepArguments(step), name);
        return value === undefined ? [] : [namesRead(value).length === 0];
      }),
    );
    const count = (passed: boolean[], isConstant: boolean): number => passed.filter((one) => one === isConstant).length;
    const isFixed = count(is, true) > count(was, true) && count(is, false) < count(was, false);
    return isFixed ? [{ name, text: `${quote(name)}, which a step now gives as a constant` }] : [];
  });
}

/** A condition sees a tool source's defaults too, though they are no part of the entry's type. */
function argumentsOf({ target, input }: Callable): Schema {
  return target.kind === "source" ? linkedSchema(target.tool.declared.inputSchema, "compiler") : input;
}

export function expressionOf(source: FilledValue | false | undefined): Expression | undefined {
  if (!source) return undefined;
  if ("value" in source) return source.value;
  return ["var", "input" in source ? source.input : CONTEXT_PREFIX + source.context];
}

/** The defaults that differ on a path or below its end, each with its dotted name. */
function changedDefaults(
  schemas: Both<Schema>,
  [key, ...rest]: readonly string[],
  prefix: string,
): [where: string, values: Both<unknown>][] {
  const [old, now] = both(schemas, (schema) =>
    membersOf(schema)
      .flatMap(fieldsOf)
      .filter(({ name }) => name === key),
  );
  const [[was], [is]] = [old, now];
  if (!was || !is || old.length + now.length > 2) {
    // The path ends here, or goes on into a map, a list or several members of a union.
    const isField = prefix === "" || prefix === CONTEXT_PREFIX;
    return (isField ? [] : typeDifferences(...schemas)).flatMap((change): [string, Both<unknown>][] =>
      change.kind === "keyword" && change.keyword === "default" && change.path !== ""
        ? [[(prefix + change.path).replace(".[]", "[]"), [change.before, change.after]]]
        : [],
    );
  }
  const values: Both<unknown> = [was.schema.default, is.schema.default];
  // A required field is always given, so no default takes its place.
  const differs = !was.isRequired && !is.isRequired && JSON.stringify(values[0]) !== JSON.stringify(values[1]);
  const below = changedDefaults([was.schema, is.schema], rest, `${prefix}${key}.`);
  return differs ? [[prefix + key, values], ...below] : below;
}

/** Whether the new condition holds whenever the old one did, whichever of the changed values are left to their defaults. */
function staysAsStrict([was, is]: Both<Expression>, shifts: readonly Shift[]): boolean {
  const [first, ...rest] = shifts;
  if (!first) return implies(was, is);
  const { name, values: [old, now] = [] } = first;
  if (typeof old !== "number" || typeof now !== "number" || shifts.length > MOST_SHIFTS_PROVED) return false;
  return staysAsStrict([was, is], rest) && staysAsStrict([given(was, name, old), given(is, name, now)], rest);
}

/** A condition with a number in the place of a name. */
function given(condition: Expression, name: string, value: number): Expression {
  const replace = (_key: string, part: unknown): unknown =>
    Array.isArray(part) && part[0] === "var" && part[1] === name ? value : part;
  return JSON.parse(JSON.stringify(condition), replace);
}
