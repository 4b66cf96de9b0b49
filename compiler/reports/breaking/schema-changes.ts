import { typeName } from "../../analysis/types/assignability.js";
import { listOf, quote } from "../../diagnostics/wording.js";
import { fieldsOf, type Schema } from "../../model/ir.js";

/** One difference between two schemas. Where it cannot be told whom it affects, it affects both sides. */
export interface SchemaChange {
  /** The field, such as `order.lines[].sku`. Empty for the whole value. */
  readonly path: string;
  /** What happened to it, as the rest of a sentence. */
  readonly text: string;
  /** A value that was valid may now be refused. */
  readonly narrows: boolean;
  /** Code that reads the value may now meet something that it does not expect. Extra fields are no surprise. */
  readonly widens: boolean;
  readonly isRemoval?: boolean;
}

type Effect = Omit<SchemaChange, "path">;

const LOWER_BOUNDS = ["minimum", "exclusiveMinimum", "minLength", "minItems", "minProperties"];
const UPPER_BOUNDS = ["maximum", "exclusiveMaximum", "maxLength", "maxItems", "maxProperties"];
const ANNOTATIONS = ["description", "title", "examples", "default", "deprecated", "$comment", "$schema"];
const STRUCTURE = ["type", "enum", "properties", "required", "additionalProperties", "items"];

/** Every difference in what two schemas allow. Descriptions and the names of types play no part. */
export function schemaChanges(before: Schema, after: Schema, path = ""): SchemaChange[] {
  const [was, is] = [keywordsOf(before), keywordsOf(after)];
  if (isSame(was, is)) return [];
  const retyped = (narrows: boolean, widens: boolean): SchemaChange[] => [
    { path, text: `changed from ${spell(before)} to ${spell(after)}`, narrows, widens },
  ];
  const [wasAnything, isAnything] = [Object.keys(was).length === 0, Object.keys(is).length === 0];
  if (wasAnything || isAnything) return retyped(wasAnything, isAnything);
  if (isUnion(was) || isUnion(is)) {
    const pairs = branchesOf(was).map((old) => branchesOf(is).map((now) => schemaChanges(old, now)));
    const narrows = pairs.some((row) => row.every((changes) => changes.some((change) => change.narrows)));
    const widens = branchesOf(is).some((_, index) => pairs.every((row) => row[index]?.some((change) => change.widens)));
    return isSame(
      pairs.map((row, index) => row[index]),
      branchesOf(is).map(() => []),
    )
      ? []
      : retyped(narrows, widens);
  }
  const [narrows, widens] = [!covers(is, was), !covers(was, is)];
  if (narrows && widens) return retyped(true, true);
  return [
    ...(narrows || widens ? retyped(narrows, widens) : []),
    ...[...labelChanges(was, is), ...keywordChanges(was, is)].map((effect) => ({ path, ...effect })),
    ...fieldChanges(was, is, path),
    ...partChanges("items", was, is, `${path}[]`),
    ...partChanges("additionalProperties", was, is, path ? `${path}.*` : "*"),
  ];
}

function keywordsOf(schema: Schema): Schema {
  return Object.fromEntries(Object.entries(schema).filter(([key]) => !ANNOTATIONS.includes(key)));
}

function isUnion(schema: Schema): boolean {
  return Object.keys(schema).join() === "anyOf" && schema.anyOf?.includes(false) === false;
}

function branchesOf(schema: Schema): Schema[] {
  return isUnion(schema) ? (schema.anyOf ?? []).map((branch) => Object(branch)) : [schema];
}

function spell(schema: Schema): string {
  return schema.anyOf ? schema.anyOf.map((branch) => spell(Object(branch))).join(" or ") : typeName(keywordsOf(schema));
}

/** Whether every JSON type that `inner` allows is one that `outer` allows. */
function covers(outer: Schema, inner: Schema): boolean {
  const allowed = [outer.type].flat();
  const isAllowed = (type: Schema["type"]): boolean =>
    allowed.some((other) => other === undefined || other === type || (other === "number" && type === "integer"));
  return [inner.type].flat().every(isAllowed);
}

function labelChanges({ enum: was }: Schema, { enum: is }: Schema): Effect[] {
  const words = (labels: readonly unknown[]): string =>
    listOf(labels.map((label) => (typeof label === "string" ? label : JSON.stringify(label))));
  if (!was) return is ? [{ text: `is now limited to ${words(is)}`, narrows: true, widens: false }] : [];
  if (!is) return [{ text: `is no longer limited to ${words(was)}`, narrows: false, widens: true }];
  const lost = was.filter((label) => !is.some((other) => isSame(label, other)));
  const gained = is.filter((label) => !was.some((other) => isSame(label, other)));
  return [
    ...(lost.length > 0 ? [{ text: `no longer allows ${words(lost)}`, narrows: true, widens: false }] : []),
    ...(gained.length > 0 ? [{ text: `now also allows ${words(gained)}`, narrows: false, widens: true }] : []),
  ];
}

function keywordChanges(was: Schema, is: Schema): Effect[] {
  const keys = [...new Set([...Object.keys(was), ...Object.keys(is)])].filter((key) => !STRUCTURE.includes(key));
  return keys.flatMap((key): Effect[] => {
    const [old, now] = [was[key], is[key]];
    if (isSame(old, now)) return [];
    const shown = (value: unknown): string =>
      quote(`${key} ${typeof value === "string" ? value : JSON.stringify(value)}`);
    const text =
      old === undefined
        ? `gained ${shown(now)}`
        : now === undefined
          ? `lost ${shown(old)}`
          : `changed from ${shown(old)} to ${shown(now)}`;
    const isBound = LOWER_BOUNDS.includes(key) || UPPER_BOUNDS.includes(key);
    if (isBound && typeof old === "number" && typeof now === "number") {
      const narrows = LOWER_BOUNDS.includes(key) === now > old;
      return [{ text, narrows, widens: !narrows }];
    }
    // Any other keyword, such as `nullable` or `prefixItems`, may allow values as well as refuse them.
    const onlyRefuses = isBound || key === "format" || key === "pattern";
    return [{ text, narrows: !onlyRefuses || now !== undefined, widens: !onlyRefuses || old !== undefined }];
  });
}

function fieldChanges(was: Schema, is: Schema, path: string): SchemaChange[] {
  const [old, now] = [fieldMap(was), fieldMap(is)];
  return [...new Set([...old.keys(), ...now.keys()])].flatMap((name): SchemaChange[] => {
    const [before, after] = [old.get(name), now.get(name)];
    const inner = path ? `${path}.${name}` : name;
    if (!after) return [{ path: inner, text: "was removed", narrows: true, widens: true, isRemoval: true }];
    if (!before) {
      // An open object could already hold the key, with any value.
      const narrows = after.isRequired || was.additionalProperties !== false || was.patternProperties !== undefined;
      return [
        { path: inner, text: `was added, as ${after.isRequired ? "required" : "optional"}`, narrows, widens: false },
      ];
    }
    const text = `is now ${after.isRequired ? "required" : "optional"}`;
    return [
      ...(before.isRequired === after.isRequired
        ? []
        : [{ path: inner, text, narrows: after.isRequired, widens: before.isRequired }]),
      ...schemaChanges(before.schema, after.schema, inner),
    ];
  });
}

/** A server's schema may also forbid a field with `false`, or require one that it does not describe. */
function fieldMap(schema: Schema): Map<string, { schema: Schema; isRequired: boolean }> {
  const required = Array.isArray(schema.required) ? schema.required : [];
  const described = fieldsOf({ ...schema, required }).map(
    (field) =>
      [field.name, schema.properties?.[field.name] === false ? { ...field, schema: { not: {} } } : field] as const,
  );
  const rest: Schema = Object(schema.additionalProperties);
  return new Map<string, { schema: Schema; isRequired: boolean }>([
    ...required.map((name: string) => [name, { schema: rest, isRequired: true }] as const),
    ...described,
  ]);
}

function partChanges(key: "items" | "additionalProperties", was: Schema, is: Schema, path: string): SchemaChange[] {
  const [old, now] = [was[key] ?? true, is[key] ?? true];
  if (isSame(old, now)) return [];
  if (Array.isArray(old) || Array.isArray(now)) return [{ path, text: "changed", narrows: true, widens: true }];
  if (old === false) return [{ path, text: "is now allowed", narrows: false, widens: key === "items" }];
  if (now === false) return [{ path, text: "is no longer allowed", narrows: true, widens: key !== "items" }];
  return schemaChanges(Object(old), Object(now), path);
}

function isSame(a: unknown, b: unknown): boolean {
  return JSON.stringify(a) === JSON.stringify(b);
}
