// Puts the differences between two schemas into the words of `agentc breaking`.

import { labelsOnlyIn, type SchemaDifference } from "../../../runtime/schema/diff.js";
import { asText } from "../../../runtime/support/text.js";
import { propertiesOf } from "../../../runtime/support/unknown.js";
import { typeName } from "../../analysis/types/assignability.js";
import { listOf, quote } from "../../diagnostics/wording.js";
import { resolved, type Schema } from "../../model/schemas.js";
import { typeDifferences } from "./schema-walk.js";

export interface SchemaChange extends Pick<SchemaDifference, "path" | "narrows" | "widens"> {
  /** What happened to the field at `path`, as the rest of a sentence. */
  readonly text: string;
  readonly isRemoval?: boolean;
}

/** Every difference in what two schemas allow. Descriptions and the names of types play no part. */
export function schemaChanges(before: Schema, after: Schema): SchemaChange[] {
  return typeDifferences(before, after).flatMap(describeDifference);
}

function describeDifference(difference: SchemaDifference): SchemaChange[] {
  const { path, narrows, widens } = difference;
  const change = (text: string, more?: Partial<SchemaChange>): SchemaChange[] => [
    { path, text, narrows, widens, ...more },
  ];
  switch (difference.kind) {
    case "annotation":
      return [];
    case "type":
      return change(`changed from ${spell(difference.before)} to ${spell(difference.after)}`);
    case "whole":
      if (difference.before === false) return change("is now allowed");
      return change(difference.after === false ? "is no longer allowed" : "changed");
    case "field-added":
      return change(`was added, as ${difference.isRequired ? "required" : "optional"}`);
    case "field-removed":
      return change("was removed", { isRemoval: true });
    case "requirement":
      return change(`is now ${difference.isRequired ? "required" : "optional"}`);
    case "keyword": {
      const { keyword, before, after } = difference;
      if (keyword !== "enum") return change(keywordChange(keyword, before, after));
      if (!Array.isArray(before)) return change(`is now limited to ${labels([after].flat())}`);
      if (!Array.isArray(after)) return change(`is no longer limited to ${labels(before)}`);
      const [lost, gained] = [labelsOnlyIn(before, after), labelsOnlyIn(after, before)];
      if (lost.length === 0) return gained.length === 0 ? [] : change(`now also allows ${labels(gained)}`);
      if (gained.length === 0) return change(`no longer allows ${labels(lost)}`);
      return [
        ...change(`no longer allows ${labels(lost)}`, { widens: false }),
        ...change(`now also allows ${labels(gained)}`, { narrows: false }),
      ];
    }
  }
}

function keywordChange(keyword: string, before: unknown, after: unknown): string {
  const shown = (value: unknown): string => quote(`${keyword} ${asText(value)}`);
  if (before === undefined) return `gained ${shown(after)}`;
  return after === undefined ? `lost ${shown(before)}` : `changed from ${shown(before)} to ${shown(after)}`;
}

function labels(values: readonly unknown[]): string {
  return listOf(values.map(asText));
}

/** A type by its structure. A named type is spelt out, since its name may be the same on both sides. */
function spell(schema: Schema | boolean): string {
  if (typeof schema === "boolean") return schema ? typeName({}) : "nothing";
  // The members of a union keep their names: any change inside one is reported by itself.
  return schema.anyOf
    ? schema.anyOf.map((member) => typeName(propertiesOf(member))).join(" or ")
    : typeName(Object.fromEntries(Object.entries(resolved(schema))));
}
