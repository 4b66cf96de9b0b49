import { listOf, quote } from "../../diagnostics/wording.js";
import { elementOf, fieldsOf, type Schema, TYPE_TAG } from "../../model/ir.js";

const BOUNDS = [
  ["minimum", "maximum"],
  ["minLength", "maxLength"],
  ["minItems", "maxItems"],
] as const;

const CONSTRAINTS = [...BOUNDS.flat(), "format", "pattern"] as const;

const DATE_FORMATS: readonly unknown[] = ["date", "date-time"];

/**
 * Whether values of one schema can be passed where another is expected. Bounds and patterns that only some values
 * break are left to the run, unless `isStrict` asks that every value fit.
 */
export function fits(from: Schema, to: Schema, isStrict = false): boolean {
  if (to.type === undefined && !to.enum) return true;
  if (to.enum) return from.enum?.every((label) => to.enum?.includes(label)) ?? false;
  const accepted = [to.type].flat();
  if (!accepted.some((type) => type === from.type || (type === "number" && from.type === "integer"))) return false;
  if (isStrict && CONSTRAINTS.some((key) => to[key] !== undefined && to[key] !== from[key])) return false;
  if (to.format !== undefined && to.format !== from.format && (from.format || DATE_FORMATS.includes(to.format)))
    return false;
  const excludes = (a: Schema, b: Schema): boolean =>
    BOUNDS.some(([low, high]) => (a[low] ?? Number.NEGATIVE_INFINITY) > (b[high] ?? Number.POSITIVE_INFINITY));
  if (excludes(from, to) || excludes(to, from)) return false;
  if (from.type === "array") return fits(elementOf(from), elementOf(to), isStrict);
  if (from.type !== "object") return true;
  const given = new Map(fieldsOf(from).map((field) => [field.name, field]));
  const takesAll = fieldsOf(to).every(({ name, schema, isRequired }) => {
    const field = given.get(name);
    given.delete(name);
    return (!isRequired || field?.isRequired) && (!field || fits(field.schema, schema, isStrict));
  });
  return takesAll && (given.size === 0 || to.additionalProperties !== false);
}

/** A type in the words of a signature, for messages. */
export function typeName(schema: Schema): string {
  return schema.enum && !schema[TYPE_TAG] ? `one of ${listOf(schema.enum.map(String), "or")}` : quote(spelling(schema));
}

function spelling(schema: Schema): string {
  const tag = schema[TYPE_TAG];
  if (tag) return tag === "media" ? tag : tag.name;
  if (schema.enum) return `class "${schema.enum.join(", ")}"`;
  if (schema.type === "array") return `${spelling(elementOf(schema))}[]`;
  if (schema.type === "object") {
    const fields = fieldsOf(schema).map(
      (field) => `${field.name}${field.isRequired ? "" : "?"}:${spelling(field.schema)}`,
    );
    return `object{ ${fields.join(", ")} }`;
  }
  const limits = CONSTRAINTS.filter((key) => schema[key] !== undefined).map(
    (key) => `${key.replace(/imum|Length/, "")} ${schema[key]}`,
  );
  return `${[schema.type ?? "json"].flat().join(" or ")}${limits.length > 0 ? `(${limits.join(", ")})` : ""}`;
}
