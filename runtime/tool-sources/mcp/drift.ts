import { isObject } from "../../contract/json.js";
import { canonical } from "../../schema/keywords.js";
import { SUBSCHEMAS } from "../../schema/subschemas.js";
import type { ToolSchemas } from "./config.js";

/** One difference between a locked schema and a live one. */
export interface SchemaChange {
  readonly text: string;
  /** True when only wording changed, so that the same values are still valid. */
  readonly cosmetic: boolean;
}

type Fields = { readonly [key: string]: unknown };

const ANNOTATIONS = new Set(["description", "title", "examples", "default", "deprecated", "$comment", "$schema"]);
const UNORDERED_LISTS = new Set(["enum", "type"]);
const SCHEMA_MAPS = new Set(["$defs", "definitions", "patternProperties", "dependentSchemas"]);

/** Says how a tool's schemas changed. The order of keys, of required fields and of choices is no change. */
export function schemaChanges(locked: ToolSchemas, live: ToolSchemas): SchemaChange[] {
  return [
    ...compareSchemas("input", locked.inputSchema, live.inputSchema),
    ...compareSchemas("output", locked.outputSchema, live.outputSchema),
  ];
}

function* compareSchemas(path: string, before: unknown, after: unknown): Generator<SchemaChange> {
  if (Array.isArray(before) && Array.isArray(after)) {
    for (let index = 0; index < Math.max(before.length, after.length); index++) {
      yield* compareSchemas(`${path}[${index}]`, before[index], after[index]);
    }
  } else if (isObject(before) && isObject(after)) {
    yield* compareFields(path, before, after);
    for (const [keyword, was, now] of pairs(before, after)) yield* compareKeyword(path, keyword, was, now);
  } else if (canonical(before) !== canonical(after)) {
    yield { text: `${path}: ${transition(before, after)}`, cosmetic: false };
  }
}

function* compareKeyword(path: string, keyword: string, was: unknown, now: unknown): Generator<SchemaChange> {
  if (keyword === "properties" || keyword === "required") return;
  if (SUBSCHEMAS.has(keyword)) {
    yield* compareSchemas(keyword === "items" ? `${path}[]` : `${path}.${keyword}`, was, now);
  } else if (SCHEMA_MAPS.has(keyword)) {
    for (const [name, a, b] of pairs(was, now)) yield* compareSchemas(`${path}.${keyword}.${name}`, a, b);
  } else {
    const form = UNORDERED_LISTS.has(keyword) ? canonicalSet : canonical;
    if (form(was) === form(now)) return;
    const cosmetic = ANNOTATIONS.has(keyword) || keyword.startsWith("x-");
    yield { text: `${path}: ${keyword} ${transition(was, now)}`, cosmetic };
  }
}

function* compareFields(path: string, before: Fields, after: Fields): Generator<SchemaChange> {
  const [oldFields, newFields] = [entriesOf(before.properties), entriesOf(after.properties)];
  const [oldRequired, newRequired] = [requiredOf(before), requiredOf(after)];
  for (const name of new Set([...oldFields.keys(), ...newFields.keys(), ...oldRequired, ...newRequired])) {
    const field = `${path}.${name}`;
    const need = newRequired.has(name) ? "required" : "optional";
    if (newFields.has(name) && !oldFields.has(name)) {
      const { type } = Object(newFields.get(name));
      yield { text: `${field}: new ${need} field${type ? ` (${[type].flat().join(" or ")})` : ""}`, cosmetic: false };
    } else if (oldFields.has(name) && !newFields.has(name)) {
      yield { text: `${field}: field removed`, cosmetic: false };
    } else {
      if (oldRequired.has(name) !== newRequired.has(name)) yield { text: `${field}: now ${need}`, cosmetic: false };
      yield* compareSchemas(field, oldFields.get(name), newFields.get(name));
    }
  }
}

/** Such as `was "string", now "number"`. */
export function transition(before: unknown, after: unknown): string {
  return `was ${JSON.stringify(before) ?? "not set"}, now ${JSON.stringify(after) ?? "not set"}`;
}

function pairs(before: unknown, after: unknown): [key: string, before: unknown, after: unknown][] {
  const [left, right] = [entriesOf(before), entriesOf(after)];
  return [...new Set([...left.keys(), ...right.keys()])].map((key) => [key, left.get(key), right.get(key)]);
}

function entriesOf(value: unknown): Map<string, unknown> {
  return new Map(isObject(value) ? Object.entries(value) : []);
}

function requiredOf(schema: Fields): Set<string> {
  return new Set(Array.isArray(schema.required) ? schema.required : []);
}

function canonicalSet(value: unknown): string {
  return [value].flat().map(canonical).sort().join();
}
