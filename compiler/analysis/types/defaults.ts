import { isRecord } from "../../../runtime/schema/structure.js";
import { validate } from "../../../runtime/schema/validate.js";
import type { Code } from "../../diagnostics/codes.js";
import { digits } from "../../diagnostics/wording.js";
import { MAX_EXPANDED_FIELDS } from "../../model/limits.js";
import { selfContained } from "../../model/references.js";
import { elementOf, fieldsOf, isMedia, membersOf, type Schema, valueOfMap } from "../../model/schemas.js";
import type { ModifierNode, TypeNode } from "../../syntax/signature.js";
import { typeName } from "./assignability.js";

/** The defaults that are written on a type, or on the members of a union. */
export function writtenDefaults({ modifiers, members, isArray }: TypeNode): ModifierNode[] {
  const own = modifiers.filter(({ literal }) => literal !== undefined);
  return members && !isArray ? [...members.flatMap(writtenDefaults), ...own] : own;
}

export function withoutDefault(schema: Schema): Schema {
  if (schema.default === undefined) return schema;
  const { default: _value, ...rest } = schema;
  return rest;
}

/** What is wrong with a schema's `default`, if anything. */
export function defaultProblem(schema: Schema): { code: Code; message: string; hint: string } | undefined {
  if (isMedia(schema)) {
    return { code: "invalid-signature", message: "Media cannot have a default.", hint: "Make the input optional." };
  }
  if (filledSize(schema, schema.default, new Map()) > MAX_EXPANDED_FIELDS) {
    const message = `With the defaults inside it filled in, this has more than ${digits(MAX_EXPANDED_FIELDS)} values.`;
    return { code: "limit-exceeded", message, hint: "Leave some of those fields optional, with no default." };
  }
  const checked = validate(selfContained(schema), schema.default, "caller", 1);
  if (checked.ok) return undefined;
  if (checked.problems.includes("must not contain itself")) {
    const message = "Filling in this default never ends: it lacks the very field that it is the default of.";
    return {
      code: "recursive-type",
      message,
      hint: "Leave the field optional, or allow `null` and use `default null`.",
    };
  }
  const needsQuotes = schema.type === "string" && typeof schema.default !== "string" && schema.default !== null;
  const allowNull = schema.default === null && "Add `| null` to the type, or leave the field optional with no default.";
  return {
    code: "type-mismatch",
    message: `This default does not fit ${typeName(schema)}: ${checked.problems.replace(/^the value/, "it")}.`,
    hint: needsQuotes ? "Put it in quotes to make it text." : allowNull || "Change the default, or the type.",
  };
}

/** The most values that a default can come to. Those of recursive types can multiply, where no other limit sees it. */
function filledSize(schema: Schema, value: unknown, known: Map<unknown, number>): number {
  if (typeof value !== "object" || value === null) return 1;
  const size = known.get(value);
  if (size !== undefined) return size;
  // The validator finds a default that holds itself.
  known.set(value, 0);
  const partsIn = (member: Schema): [Schema, unknown][] => {
    if (!isRecord(value)) return Object.values(value).map((item) => [elementOf(member), item]);
    const rest = valueOfMap(member);
    if (rest) return Object.values(value).map((part) => [rest, part]);
    const fields = fieldsOf(member);
    if (fields.some(({ name, isRequired }) => isRequired && !Object.hasOwn(value, name))) return [];
    return fields.map(({ name, schema: field }) => [field, Object.hasOwn(value, name) ? value[name] : field.default]);
  };
  const sizes = membersOf(schema).map((member) =>
    partsIn(member).reduce((sum, [field, part]) => sum + filledSize(field, part, known), 1),
  );
  known.set(value, Math.max(...sizes));
  return Math.max(...sizes);
}
