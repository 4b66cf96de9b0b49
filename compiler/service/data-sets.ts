// The fields that an eval's data set names: in the headings of a CSV file, or in the keys of a JSON Lines file.

import {
  fieldTypes,
  itemSchema,
  joinTypes,
  memberType,
  objectSchema,
  present,
} from "../analysis/expressions/value-types.js";
import { fieldSites, type Mention, withSites } from "../analysis/mentions.js";
import type { Source } from "../diagnostics/source.js";
import { plainHeading } from "../model/headings.js";
import type { Agent } from "../model/ir.js";
import { dataSetFormat } from "../model/paths.js";
import { membersOf, type Schema } from "../model/schemas.js";
import { documentOf, type Item, spanOf, treeOf } from "./yaml-tree.js";

/** How far down the headings are looked for. */
const HEADING_LINES = 20;

/** A path counts only with its dots. The reader of data sets also takes `Trip Days` for `trip.days`. */
export function mentionsInData(source: Source, agent: Agent): Mention[] {
  const row = rowSchema(agent);
  const lines = [...source.text.matchAll(/.+/g)];
  if (dataSetFormat(source.path) === "jsonl") {
    return lines.flatMap(({ 0: line, index }) => inValue(source, index, treeOf(documentOf(line)), row));
  }
  const byLine = lines
    .slice(0, HEADING_LINES)
    .map(({ 0: line, index }) =>
      [...line.matchAll(/(?<=^|[,;\t|])( *"?)([\w.]+(?:[ -][\w.]+)*)"? *(?=$|[,;\t|])/g)].flatMap(
        ({ 1: lead = "", 2: heading = "", index: column }) =>
          inHeading(source, index + column + lead.length, heading, row, true).mentions,
      ),
    );
  return byLine.reduce((most, mentions) => (mentions.length > most.length ? mentions : most), []);
}

/** A row as one object. Inputs and context fields may stand alone, and then hide a part of the same name. */
function rowSchema({ settings: { input, context = {} }, visibleOutput }: Agent): Schema {
  const parts = { input, context, expected: visibleOutput, expect: objectSchema([["output", present(visibleOutput)]]) };
  const alone = [context, input].flatMap((schema) =>
    fieldTypes(schema).map(([name, type]) => ({ name, type, schema })),
  );
  const fields = [
    ...Object.entries(parts).map(([name, schema]) => [name, present(schema)] as const),
    ...alone.map(({ name, type }) => [name, type] as const),
  ];
  return withSites(objectSchema(fields), new Map(alone.map(({ name, schema }) => [name, fieldSites(schema, name)])));
}

/** The fields of a path such as `expected.order.id` that starts at an offset, and the type that it leads to. */
function inHeading(
  source: Source,
  offset: number,
  heading: string,
  root: Schema,
  isLoose = false,
): { mentions: Mention[]; schema: Schema } {
  const mentions: Mention[] = [];
  let schema = root;
  for (const { 0: written, index } of heading.matchAll(/[^.]+/g)) {
    const names = membersOf(schema).flatMap((member) => fieldTypes(member).map(([name]) => name));
    const loose =
      isLoose && !names.includes(written) && names.find((name) => plainHeading(name) === plainHeading(written));
    const text = loose || written;
    const sites = fieldSites(schema, text);
    if (sites.length > 0)
      mentions.push({ text, sites, at: source.span(offset + index, offset + index + written.length) });
    schema = joinTypes(membersOf(schema).flatMap((member) => memberType(member, text) ?? [])).schema;
  }
  return { mentions, schema };
}

/** `offset` is where the item's line starts. */
function inValue(source: Source, offset: number, { children }: Item, schema: Schema): Mention[] {
  return children.flatMap((child) => {
    if (typeof child.segment === "number") return inValue(source, offset, child, itemSchema(schema));
    const found = inHeading(source, offset + (spanOf(child.key)?.start ?? 0) + 1, child.segment, schema);
    return [...found.mentions, ...inValue(source, offset, child, found.schema)];
  });
}
