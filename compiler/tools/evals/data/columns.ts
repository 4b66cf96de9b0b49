// The columns that a data set may have for an agent, and the rows that they make.

import { isObject, type JsonObject, type JsonValue } from "../../../../runtime/contract/json.js";
import { field } from "../../../../runtime/support/json.js";
import type { Reporter } from "../../../diagnostics/reporter.js";
import type { Locatable } from "../../../diagnostics/source.js";
import { listOf, nearest, quote } from "../../../diagnostics/wording.js";
import { plainHeading } from "../../../model/headings.js";
import type { Agent } from "../../../model/ir.js";
import { type Field, fieldsOf, membersOf, type Schema } from "../../../model/schemas.js";

export type Part = "input" | "context" | "expected";

export interface Row extends Record<Part, JsonObject> {
  name?: string | undefined;
  /** Such as "row 3". */
  readonly label: string;
  readonly at: Locatable;
}

export interface Column {
  /** Such as `expected.urgency`. An input's has no prefix. */
  readonly title: string;
  readonly part: Part | "name";
  readonly path: readonly string[];
  readonly schema: Schema;
  readonly isRequired: boolean;
}

const DEEPEST = 3;

/** The fields of an object, or of any member of a union. */
function possibleFields(schema: Schema | undefined): Field[] {
  const fields = new Map<string, Field>();
  for (const one of membersOf(schema ?? {}).flatMap(fieldsOf)) {
    const known = fields.get(one.name);
    fields.set(one.name, known ? { ...one, schema: { anyOf: [known.schema, one.schema] } } : one);
  }
  return [...fields.values()];
}

function columnsOf(part: Part, schema: Schema | undefined, above: readonly string[] = []): Column[] {
  return possibleFields(schema).flatMap(({ name, schema: inner, isRequired }) => {
    const path = [...above, name];
    const title = (part === "input" ? path : [part, ...path]).join(".");
    const column = { title, part, path, schema: inner, isRequired: isRequired && part === "input" };
    return [column, ...(path.length < DEEPEST ? columnsOf(part, inner, path) : [])];
  });
}

export class Columns {
  readonly all: readonly Column[];
  readonly #byHeading = new Map<string, Column>();

  constructor({ settings, visibleOutput }: Agent) {
    const [inputs, context] = [columnsOf("input", settings.input), columnsOf("context", settings.context)];
    this.all = [...inputs, ...columnsOf("expected", visibleOutput), ...context];
    const name: Column = { title: "name", part: "name", path: [], schema: { type: "string" }, isRequired: false };
    // A later meaning of a heading replaces an earlier one.
    const headings = [
      ["name", name] as const,
      ...context.map((column) => [column.path.join("."), column] as const),
      ...inputs.map((column) => [`input.${column.title}`, column] as const),
      ...this.all.map((column) => [column.title, column] as const),
    ];
    for (const [heading, column] of headings) this.#byHeading.set(plainHeading(heading), column);
    for (const [heading, column] of headings) this.#byHeading.set(heading, column);
  }

  find(heading: string): Column | undefined {
    const known = this.#byHeading.get(heading) ?? this.#byHeading.get(plainHeading(heading));
    // Handlers may read more context than the agents declare.
    const extra = known ? undefined : /^context\.(\w+)$/i.exec(heading)?.[1];
    if (extra === undefined) return known;
    return { title: heading, part: "context", path: [extra], schema: { type: "string" }, isRequired: false };
  }

  /** A heading that looks like a slip is an error. Any other may be the author's notes. */
  reportUnknown(heading: string, at: Locatable, reporter: Reporter): void {
    const titles = this.all.map(({ title }) => title);
    const near = nearest(heading, titles);
    const asExpected = this.find(`expected.${heading}`)?.title;
    const meant = asExpected ?? near;
    const hint = meant ? `Rename it to ${quote(meant)}.` : `The columns are ${listOf([...titles, "name"])}.`;
    if (meant || /^(expected|input)/i.test(heading))
      reporter.report("unknown-key", at, `The agent has nothing for the column ${quote(heading)}.`, { hint });
    else if (!/^(x-|#|id$)/i.test(heading)) {
      reporter.report("unused-value", at, `The column ${quote(heading)} is ignored.`, {
        hint: `${hint} Start a heading with \`#\` to mark it as a note.`,
      });
    }
  }
}

export function emptyRow(label: string, at: Locatable): Row {
  return { label, at, input: {}, context: {}, expected: {} };
}

export function fill(row: Row, { part, path }: Column, value: JsonValue): void {
  if (part === "name") row.name = String(value);
  else row[part] = withValue(row[part], path, value);
}

function withValue(object: JsonObject, [key = "", ...rest]: readonly string[], value: JsonValue): JsonObject {
  const inner = field(object, key);
  return { ...object, [key]: rest.length > 0 ? withValue(isObject(inner) ? inner : {}, rest, value) : value };
}
