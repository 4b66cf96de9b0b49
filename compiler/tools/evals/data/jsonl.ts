// Reads the rows of a JSON Lines file.

import { isObject, type JsonObject } from "../../../../runtime/contract/json.js";
import { parseJson, quoteInexactNumbers } from "../../../../runtime/schema/numbers.js";
import { validate } from "../../../../runtime/schema/validate.js";
import type { Reporter } from "../../../diagnostics/reporter.js";
import type { Source } from "../../../diagnostics/source.js";
import { selfContained } from "../../../model/references.js";
import { fieldsOf } from "../../../model/schemas.js";
import { parseCell } from "./cells.js";
import { type Columns, emptyRow, fill, type Row } from "./columns.js";
import { hasTooManyRows, lineOf } from "./text.js";

/** A line's keys are those of a CSV file's columns, or it groups them under `input`, `context` and `expected`. */
export function readJsonLines(source: Source, columns: Columns, reporter: Reporter): Row[] {
  if (/^\s*\[/.test(source.text)) {
    reporter.report("invalid-value", lineOf(source, 1), "This file is one JSON list, and not JSON Lines.", {
      hint: "Write each case as one object on a line of its own, as `jq -c '.[]'` does.",
    });
    return [];
  }
  const lines = source.text.split("\n");
  if (hasTooManyRows(lines.filter((text) => text.trim() !== "").length, source, reporter)) return [];
  const reported = new Set<string>();
  return lines.flatMap((text, index) => {
    if (text.trim() === "") return [];
    const row = emptyRow(`line ${index + 1}`, lineOf(source, index + 1));
    const parsed = parseJson(text);
    if (!parsed.ok || !isObject(parsed.value)) {
      const [problem, hint] =
        parseJson(quoteInexactNumbers(text)).ok && !parsed.ok
          ? ["has a number with more digits than can be held", "Put it in quotes, and make its field a string."]
          : ["is not a JSON object", "Write each case as one object, on a line of its own."];
      reporter.report("invalid-value", row.at, `Line ${index + 1} ${problem}.`, { hint });
      return [];
    }
    for (const [heading, value] of flattened(parsed.value, columns)) {
      const column = heading.startsWith("#") ? undefined : columns.find(heading);
      if (!column && !reported.has(heading)) columns.reportUnknown(heading, row.at, reporter);
      reported.add(heading);
      if (!column || (column.part === "name" && String(value ?? "").trim() === "")) continue;
      // Exports often write every value as text. One that does not convert is reported with the whole row.
      const isMistyped = typeof value === "string" && !validate(selfContained(column.schema), value, "caller").ok;
      if (isMistyped && value.trim() === "") continue;
      const converted = isMistyped ? parseCell(column.schema, value, ".") : { value };
      fill(row, column, "value" in converted ? converted.value : value);
    }
    return [row];
  });
}

function flattened(line: JsonObject, columns: Columns): [string, JsonObject[string]][] {
  return Object.entries(line).flatMap(([key, value]): [string, JsonObject[string]][] => {
    const [part, group] = key === "expect" && isObject(value) ? ["expected", value.output] : [key, value];
    if (!isObject(group) || !["input", "context", "expected"].includes(part)) return [[key, value]];
    // An input may itself be called `input` or `context`.
    const own = columns.find(key);
    const isGroup =
      !own || (part === "input" && key in group && !fieldsOf(own.schema).some(({ name }) => name === key));
    return isGroup ? Object.entries(group).map(([name, inner]) => [`${part}.${name}`, inner]) : [[key, value]];
  });
}
