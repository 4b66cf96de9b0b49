// Reads the rows of a CSV file, as any spreadsheet saves it.

import { CsvError, parse } from "csv-parse/sync";
import { isObject, type JsonValue } from "../../../../runtime/contract/json.js";
import { parseJson } from "../../../../runtime/schema/numbers.js";
import { shorten } from "../../../../runtime/support/text.js";
import type { Reporter } from "../../../diagnostics/reporter.js";
import type { Locatable, Source } from "../../../diagnostics/source.js";
import { listOf, quote } from "../../../diagnostics/wording.js";
import type { Parsed } from "../../terminal/text-values.js";
import { type DecimalMark, decimalMark, isBlank, isNumeric, parseCell } from "./cells.js";
import { type Column, type Columns, emptyRow, fill, type Row } from "./columns.js";
import { hasTooManyRows, lineOf, MAX_ROWS } from "./text.js";
import { endsInTotal } from "./total-row.js";

/** The last is for a file of one column, whose commas are text. */
const DELIMITERS = [",", ";", "\t", "|", "\0"];
/** How far down the headings may be, below a title or empty rows. */
const LAST_HEADING_ROW = 20;
/** What ends a table that was copied from Markdown. Its opening is skipped like a title. */
const FENCE = "```";

interface Line {
  readonly cells: readonly string[];
  /** The row's number in a spreadsheet. */
  readonly row: number;
  /** The line of the file on which it starts. */
  readonly line: number;
}

/** The rows that are not empty, up to `to`, to one whose quotes are broken, or to one past the limit. */
function split(text: string, delimiter: string, to = -1): { lines: Line[]; broken?: Line } {
  const lines: Line[] = [];
  let [row, line] = [1, 1];
  const next = (cells: readonly string[]): Line => ({ cells, row, line });
  const read = (relaxed: boolean): void => {
    lines.length = 0;
    [row, line] = [1, 1];
    parse(text, {
      delimiter,
      to,
      record_delimiter: "\n",
      relax_column_count: true,
      relax_quotes: relaxed,
      trim: true,
      on_record(cells, context) {
        // A lenient reading lets a stray quote swallow the rows below it.
        if (relaxed && cells.some((cell) => /^".*\n/.test(cell))) throw new CsvError("CSV_QUOTE_NOT_CLOSED", "");
        if (!cells.every(isBlank)) lines.push(next(cells));
        if (lines.length > MAX_ROWS + LAST_HEADING_ROW) throw new RangeError("Too many rows.");
        [row, line] = [row + 1, context.lines + 1];
        return null;
      },
    });
  };
  for (const relaxed of [false, true]) {
    try {
      read(relaxed);
      return { lines };
    } catch (error) {
      if (error instanceof RangeError) return { lines };
      if (!(error instanceof CsvError)) throw error;
    }
  }
  return { lines, broken: next([]) };
}

/** The delimiter and the row that give the most headings which the agent knows. */
function findHeadings(
  text: string,
  delimiters: readonly string[],
  columns: Columns,
): { delimiter: string; row: number } {
  let best = { delimiter: delimiters[0] ?? ",", row: 0, score: 0 };
  for (const delimiter of delimiters) {
    const { lines } = split(text, delimiter, LAST_HEADING_ROW);
    for (const { cells, row } of lines) {
      const known = new Set(cells.flatMap((cell) => columns.find(cell.trim())?.title ?? [])).size;
      const isOneColumn = delimiter === "\0" && !DELIMITERS.some((other) => cells[0]?.includes(other));
      const score = known > 0 && (cells.length > 1 || isOneColumn || delimiters.length === 1) ? known : 0;
      if (score > best.score) best = { delimiter, row, score };
    }
  }
  return best;
}

/** An expected object need not have every field, so one that does not fit is left to the check of its whole row. */
function readCell({ part, schema }: Column, cell: string, mark: DecimalMark | undefined): Parsed<JsonValue> {
  const parsed = parseCell(schema, cell, mark);
  const json = "problem" in parsed && part === "expected" ? parseJson(cell) : undefined;
  return json?.ok && isObject(json.value) ? { value: json.value } : parsed;
}

export function readCsv(source: Source, columns: Columns, reporter: Reporter): Row[] {
  const [declaration = "", declared] = /^"?sep=(.)"?[,;\t]*\n/i.exec(source.text) ?? [];
  const text = source.text.slice(declaration.length);
  const at = ({ line }: Line): Locatable => lineOf(source, line + (declared ? 1 : 0));
  const { delimiter, row: headingRow } = findHeadings(text, declared ? [declared] : DELIMITERS, columns);
  const { lines, broken } = split(text, delimiter);
  if (broken) {
    reporter.report("invalid-value", at(broken), `A quote in row ${broken.row} is not closed.`, {
      hint: 'Put the whole cell in quotes, and write each quote inside it twice: "a ""word"" here".',
    });
    return [];
  }
  const [head, ...body] = lines.filter(({ row, cells }) => row >= headingRow && cells.join() !== FENCE);
  if (!head || hasTooManyRows(body.length, source, reporter)) return [];
  if (headingRow === 0) {
    reporter.report("missing-key", at(head), `Row ${head.row} has no heading that the agent knows.`, {
      hint: `The first row names the columns: ${listOf(columns.all.map(({ title }) => title))}.`,
    });
    return [];
  }
  const used = readHeadings(head, at(head), columns, reporter);
  if (!used) return [];
  const numbers = used.flatMap((column, index) =>
    column && isNumeric(column.schema) ? body.map(({ cells }) => cells[index] ?? "") : [],
  );
  // Only a spreadsheet whose decimal mark is the point puts commas between cells.
  const mark = decimalMark(numbers, delimiter === "," ? "." : undefined);
  const total = endsInTotal(
    body.map(({ cells }) => cells),
    used.map(Boolean),
    mark,
  )
    ? body.pop()
    : undefined;
  if (total) {
    reporter.report("invalid-value", at(total), `Row ${total.row} looks like a spreadsheet's total, and not a case.`, {
      hint: "Remove the row. If it is a case, move it above another row.",
    });
  }
  const isHeadings = ({ cells }: Line): boolean => head.cells.every((cell, index) => cell === cells[index]);
  return body.flatMap((line) => {
    if (used.length > 1 && isHeadings(line)) return [];
    const row = emptyRow(`row ${line.row}`, at(line));
    const problems = line.cells.flatMap((cell, index): [message: string, hint: string][] => {
      const column = used[index];
      if (isBlank(cell)) return [];
      if (index >= used.length || (isBlank(head.cells[index]) && used.slice(0, index).some(Boolean))) {
        const hint = `Give the column a heading. A cell that holds ${quote(delimiter)} must be in quotes.`;
        return [[`Row ${line.row} has a value in column ${index + 1}, which has no heading.`, hint]];
      }
      if (!column) return [];
      const parsed = readCell(column, cell, mark);
      if ("problem" in parsed)
        return [[`In row ${line.row}, ${quote(column.title)} cannot be ${quote(shorten(cell, 40))}.`, parsed.problem]];
      fill(row, column, parsed.value);
      return [];
    });
    for (const [message, hint] of problems) reporter.report("type-mismatch", row.at, message, { hint });
    return problems.length > 0 ? [] : [row];
  });
}

/** The column of each cell of the headings. Undefined when no row could be read with them. */
function readHeadings(
  { cells, row }: Line,
  at: Locatable,
  columns: Columns,
  reporter: Reporter,
): (Column | undefined)[] | undefined {
  const used = cells.map((cell) => {
    const column = cell.startsWith("#") ? undefined : columns.find(cell.trim());
    if (!column && !isBlank(cell)) columns.reportUnknown(cell.trim(), at, reporter);
    return column;
  });
  const titles = used.flatMap((column) => column?.title ?? []);
  const twice = titles.find((title, index) => titles.indexOf(title) !== index);
  if (twice !== undefined)
    reporter.report("name-collision", at, `Row ${row} has two columns for ${quote(twice)}.`, { hint: "Remove one." });
  const missing = columns.all
    .filter(({ isRequired, path }) => isRequired && path.length === 1)
    .filter(({ path }) => !used.some((column) => column?.part === "input" && column.path[0] === path[0]))
    .map(({ title }) => title);
  if (missing.length > 0) {
    reporter.report("missing-key", at, `Row ${row} has no column for ${listOf(missing)}.`, {
      hint: "Each required input needs a column.",
    });
  }
  return twice === undefined && missing.length === 0 ? used : undefined;
}
