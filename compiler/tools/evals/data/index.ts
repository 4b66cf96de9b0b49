// Reads the data set that an eval file names, and checks each row against the agent's types.

import { posix } from "node:path";
import type { JsonObject } from "../../../../runtime/contract/json.js";
import { validate } from "../../../../runtime/schema/validate.js";
import { hasErrors, Reporter } from "../../../diagnostics/reporter.js";
import { quote, suggest } from "../../../diagnostics/wording.js";
import type { Agent } from "../../../model/ir.js";
import { dataSetFormat, resolvePath } from "../../../model/paths.js";
import type { SourceTree } from "../../../model/source-tree.js";
import type { Place } from "../../../syntax/place.js";
import { Columns, type Row } from "./columns.js";
import { readCsv } from "./csv.js";
import { readJsonLines } from "./jsonl.js";
import { decodeData } from "./text.js";

/** A slip in a whole column would otherwise be reported for each of its rows. */
const MOST_REPORTED = 20;

export interface DataSet {
  readonly written: string;
  readonly place: Place;
  readonly agent: Agent;
  /** What every row's context starts from. */
  readonly context: JsonObject;
}

/** Undefined when the data has a mistake. */
export function readDataSet(data: DataSet, tree: SourceTree, reporter: Reporter): Row[] | undefined {
  const { written, place, agent } = data;
  const folder = posix.dirname(place.source.path);
  const resolved = resolvePath(folder, written);
  if (!("path" in resolved)) {
    reporter.report("invalid-value", place, `${quote(written)} ${resolved.problem}.`, resolved);
    return undefined;
  }
  const { path } = resolved;
  const format = dataSetFormat(path);
  if (!format) {
    const hint = "Save it as a .csv, .tsv or .jsonl file, or list the cases here.";
    reporter.report("invalid-value", place, `${quote(written)} is not a CSV or JSONL file.`, { hint });
    return undefined;
  }
  const content = tree.read(path);
  if (content === undefined) {
    const beside = tree.list(folder).map((file) => `./${posix.relative(folder, file)}`);
    const hint = suggest(written, beside, "The path starts at this file's folder.");
    reporter.report("missing-file", place, `There is no file ${quote(path)}.`, { hint });
    return undefined;
  }
  const own = new Reporter();
  const source = decodeData(path, content, own);
  const read = format === "csv" ? readCsv : readJsonLines;
  const rows = source ? read(source, new Columns(agent), own) : [];
  for (const row of rows) {
    row.context = { ...data.context, ...row.context };
    checkRow(row, agent, own);
  }
  const found = own.diagnostics;
  const errorsFirst = found.toSorted((a, b) => a.severity.localeCompare(b.severity));
  for (const diagnostic of errorsFirst.slice(0, MOST_REPORTED)) reporter.add(diagnostic);
  if (hasErrors(found)) return undefined;
  if (rows.length > 0) return rows;
  reporter.report("invalid-value", place, `${quote(path)} has no cases.`, { hint: "Add a row for each case." });
  return undefined;
}

function checkRow(row: Row, { settings, visibleOutput }: Agent, reporter: Reporter): void {
  const schemas = {
    input: settings.input,
    context: { ...settings.context, additionalProperties: true },
    expected: visibleOutput,
  };
  for (const part of ["input", "context", "expected"] as const) {
    const checked = validate(schemas[part], row[part], "caller", Number.POSITIVE_INFINITY);
    for (const { path, message } of checked.ok ? [] : checked.issues) {
      const isMissing = message.startsWith("is required");
      if (isMissing && part === "expected") continue;
      const column = quote((part === "input" ? path : [part, ...path]).join("."));
      const said = `In ${row.label}, ${column} ${isMissing ? "has no value" : message}.`;
      const hint = isMissing ? "Fill it in, or remove the row." : "Change the value, or the type in the signature.";
      reporter.report(isMissing ? "missing-key" : "type-mismatch", row.at, said, { hint });
    }
  }
}
