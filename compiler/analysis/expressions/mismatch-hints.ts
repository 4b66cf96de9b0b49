// What to write in place of a value whose type does not fit. Where a hint shows an expression, that expression fits.

import { didYouMean, listOf, quote } from "../../diagnostics/wording.js";
import { fieldsOf, membersOf, type Schema } from "../../model/schemas.js";
import { isIdentifier, type Node } from "../../syntax/expression.js";
import { asYaml } from "../../syntax/value-hints.js";
import { finiteValues, fits, fitsOnceChecked, spelling } from "../types/assignability.js";
import { isTestable } from "./narrowing.js";
import {
  BOOLEAN,
  describe,
  isAnything,
  isNull,
  itemSchema,
  labelsIn,
  listSchema,
  memberType,
  NO_VALUE,
  NUMBER,
  STRING,
  type ValueType,
  withoutNull,
} from "./value-types.js";

export const NO_VALUE_HINT =
  "An `each` lists the value of the last step of `do`, and here that step has none. End `do` with `- value: …`.";

const LONGEST_FIX = 200;
const DEEPEST_FIX = 4;

export function absenceHint(node: Node, wanted: Schema): string {
  const fallback = `Give a fallback, as in ${quote(`${shortened(node)} ?? ${sampleOf(wanted)}`)}`;
  return isTestable(node)
    ? `${fallback}, or test it with \`!= null\` first.`
    : `${fallback}. A test narrows only a name, a field or an entry whose key cannot change.`;
}

/** The `value` step that has the run check an expression. */
export function castHint(expression: string, wanted: Schema): string {
  const step = `{ id: checked, type: ${asYaml(spelling(wanted))}, value: ${asYaml(expression)} }`;
  return `In a flow, a \`value\` step has the run check it. Add this one, and pass \`checked\`:\n- ${step}`;
}

function shortened({ text }: Node): string {
  return text.length > 40 || text === "" ? "value" : text;
}

function sampleOf(schema: Schema): string {
  const [first = {}] = membersOf(schema);
  const label = first.type === "boolean" ? false : finiteValues(first)?.[0];
  if (label !== undefined) return JSON.stringify(label);
  if (first.type === "array") return "[]";
  return first.type === "object" ? "{ … }" : fits(first, NUMBER) ? "0" : '""';
}

export function conditionHint(node: Node, { schema, isOptional }: ValueType): string {
  const members = membersOf(schema);
  const [first = {}] = members;
  const test = fits(withoutNull(schema), BOOLEAN)
    ? " == true"
    : isOptional || members.some(isNull)
      ? " != null"
      : first.type === "array"
        ? ".length > 0"
        : isAnything(first)
          ? " == true"
          : first.type === "object"
            ? " != null"
            : ` != ${sampleOf(schema)}`;
  return `No other value counts as true or false. Compare it, as in ${quote(shortened(node) + test)}.`;
}

export function mismatchHint(node: Node, given: Schema, wanted: Schema): string {
  const members = membersOf(given);
  if (given === NO_VALUE) return NO_VALUE_HINT;
  if (members.some(isNull) && members.length > 1 && fits(withoutNull(given), wanted)) {
    return `Give a fallback for \`null\`, as in ${quote(`${shortened(node)} ?? ${sampleOf(wanted)}`)}.`;
  }
  if (node.kind === "literal" && node.value === null && node.text === "") {
    return "YAML reads a key with no value as `null`. Write `name: name` to pass one on, or leave an optional key out.";
  }
  if (node.kind === "literal" && typeof node.value === "string") {
    const labels = labelsIn(wanted);
    if (labels.length > 0) return didYouMean(node.value, labels) ?? `Choose from ${listOf(labels)}.`;
  }
  if (members.some(isAnything))
    return "A `json` value can be anything. Give it a type where it is declared, or in a flow with a `value` step that has a `type`.";
  if (members.some((member) => fits(member, wanted))) return "Test which member of the union it is first.";
  if (node.kind !== "literal" && fitsOnceChecked(given, wanted)) {
    const text = node.text === "" || node.text.length > LONGEST_FIX ? "…" : node.text;
    return `Change one of the two types. ${castHint(text, wanted)}`;
  }
  const ofList = listHint(node, given, wanted);
  if (ofList) return ofList;
  const fields = fieldsOf(wanted);
  const taker = members.some(({ type }) => type === "object")
    ? undefined
    : fields.find(({ schema }) => fits(given, schema));
  if (taker) return `Name the field, as in ${quote(`{ ${taker.name}: ${shortened(node)} }`)}.`;
  const [field] = members.length === 1 ? fieldsOf(given).filter(({ schema }) => fits(schema, wanted)) : [];
  if (field && node.kind !== "object") return `Did you mean ${quote(`${shortened(node)}.${field.name}`)}?`;
  const trimmed = projection(operand(node), given, wanted);
  if (trimmed) {
    // YAML reads `{ a: b.c }` as the same object, but anything with brackets needs quotes.
    return `It has more fields than that. Name those to pass:\n${/[[(]/.test(trimmed) ? asYaml(trimmed) : trimmed}`;
  }
  if (fits(STRING, wanted)) {
    return `To make text of it, write ${quote(`{ $text: '{{${shortened(node)}}}' }`)} as the value.`;
  }
  return differenceOf(given, wanted) ?? "Pass another value, or change one of the two types.";
}

/** The first field in which two objects disagree. */
function differenceOf(given: Schema, wanted: Schema): string | undefined {
  const [[from, ...others], [to, ...alternatives]] = [membersOf(given), membersOf(wanted)];
  if (from?.type !== "object" || to?.type !== "object" || others.length + alternatives.length > 0) return undefined;
  for (const { name, schema, isRequired } of fieldsOf(to)) {
    const field = memberType(from, name);
    if (isRequired && (!field || field.isOptional)) return `Its ${quote(name)} ${field ? "may be" : "is"} missing.`;
    if (field && !fits(field.schema, schema)) return `Its ${quote(name)} is ${describe(field.schema)}.`;
  }
  const extra = fieldsOf(from).find(({ name }) => !memberType(to, name));
  return extra && `Its ${quote(extra.name)} is one field too many. Write an object of the fields to pass.`;
}

function isList(schema: Schema): boolean {
  return membersOf(schema).every(({ type }) => type === "array");
}

function listHint(node: Node, given: Schema, wanted: Schema): string | undefined {
  if (!isList(given) || !isList(wanted)) return undefined;
  const [item, wantedItem] = [itemSchema(given), itemSchema(wanted)];
  if (item === NO_VALUE) return NO_VALUE_HINT;
  if (!isNull(item) && fits(withoutNull(item), wantedItem)) {
    return `Leave out the items that are \`null\`, as in ${quote(`${operand(node)}.filter(item => item != null)`)}.`;
  }
  if (node.kind !== "call" || node.method.text !== "concat") return undefined;
  if (!membersOf(item).every((one) => fits(one, wantedItem) || fits(listSchema(one), wantedItem))) return undefined;
  const [only, ...others] = node.operands;
  const fixed = only && others.length === 0 ? `.concat([${only.text}])` : ".concat([list])";
  return `\`concat\` adds the items of a list one by one. To add a list as one item, write ${quote(fixed)}.`;
}

/** An expression as it must be written before a dot. */
function operand(node: Node): string {
  return ["name", "member", "call", "list"].includes(node.kind) ? shortened(node) : `(${shortened(node)})`;
}

/** An expression that leaves out the fields of `source` that `wanted` lacks, if that makes it fit. */
function projection(source: string, given: Schema, wanted: Schema, depth = 0): string | undefined {
  if (fits(given, wanted)) return source;
  const [[from, ...others], [to, ...alternatives]] = [membersOf(given), membersOf(withoutNull(wanted))];
  if (!from || !to || others.length + alternatives.length > 0 || depth > DEEPEST_FIX) return undefined;
  if (from.type === "array" && to.type === "array") {
    const item = projection("item", itemSchema(from), itemSchema(to), depth + 1);
    return item && `${source}.map(item => ${item.startsWith("{") ? `(${item})` : item})`;
  }
  if (from.type !== "object" || !to.properties) return undefined;
  const members: string[] = [];
  for (const { name, schema, isRequired } of fieldsOf(to)) {
    const field = memberType(from, name);
    if (!field && !isRequired) continue;
    if (!field || !isIdentifier(name) || (field.isOptional && (isRequired || !fits(field.schema, schema))))
      return undefined;
    const value = projection(`${source}.${name}`, field.schema, schema, depth + 1);
    if (value === undefined || members.join().length > LONGEST_FIX) return undefined;
    members.push(`${name}: ${value}`);
  }
  return `{ ${members.join(", ")} }`;
}
