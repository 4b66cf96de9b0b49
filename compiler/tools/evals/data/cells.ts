// Turns a cell's text into a value of its column's type, in the spellings that spreadsheets use.

import type { JsonValue } from "../../../../runtime/contract/json.js";
import { elementOf, membersOf, type Schema } from "../../../model/schemas.js";
import type { Parsed } from "../../terminal/text-values.js";
import { parseValue } from "../../terminal/text-values.js";

export type DecimalMark = "." | ",";

const TRUE = "1 wahr vrai verdadero verdadeiro vero waar истина prawda pravda tosi doğru sann sant sand igaz".split(
  " ",
);
const FALSE = "0 falsch faux falso onwaar ложь fałsz nepravda epätosi yanlış yanliş usann falsk falskt hamis".split(
  " ",
);

/** Such as `1,250`, which is a little over one in some countries and over a thousand in others. */
const AMBIGUOUS = /^[-+]?[1-9]\d{0,2}[.,]\d{3}$/;

const NUMBERS = {
  ".": /^[-+]?(\d*|[1-9]\d{0,2}(,\d{2,3})*,\d{3})(\.\d*)?(e[-+]?\d+)?$/i,
  ",": /^[-+]?(\d*|[1-9]\d{0,2}(\.\d{3})+)(,\d*)?(e[-+]?\d+)?$/i,
};

const ungrouped = (text: string): string =>
  text.replace(/(?<=\d)[\s'\u2019](?=\d{3}(?!\d))/g, "").replace("\u2212", "-");

function takes(schema: Schema, ...types: string[]): boolean {
  return membersOf(schema).some(({ type }) => types.includes(String(type)));
}

export const isBlank = (cell: string | undefined): boolean => !cell?.trim();

export const isNumeric = (schema: Schema): boolean => takes(schema, "number", "integer") && !takes(schema, "string");

/** The decimal mark that these numbers show, or `usual` if none does. Undefined if they disagree. */
export function decimalMark(numbers: readonly string[], usual: DecimalMark | undefined): DecimalMark | undefined {
  const telling = numbers.map(ungrouped).filter((text) => /[.,]/.test(text) && !AMBIGUOUS.test(text));
  const marks = ([".", ","] as const).filter((mark) => telling.some((text) => NUMBERS[mark].test(text)));
  if (marks.length > 0) return marks.length === 1 ? marks[0] : undefined;
  return numbers.some((text) => text.includes(",")) ? undefined : usual;
}

function parseNumber(written: string, mark: DecimalMark | undefined): Parsed<string> {
  const text = ungrouped(written);
  const isAmbiguous = AMBIGUOUS.test(text);
  const used = isAmbiguous ? mark : ([".", ","] as const).find((one) => NUMBERS[one].test(text));
  if (isAmbiguous && !mark) {
    const [whole, fraction] = [text.replace(/[.,]/, ""), `${text.replace(",", ".")}0`];
    return { problem: `Its separator may mark thousands or decimals. Write ${whole} or ${fraction}.` };
  }
  if (!used || !/\d/.test(text)) return { problem: "It must be a number, with no unit or sign of a currency." };
  const value = Number(text.replaceAll(used === "." ? "," : ".", "").replace(",", "."));
  if (Math.abs(value) > Number.MAX_SAFE_INTEGER && /^[-+]?\d+$/.test(text))
    return { problem: "It has more digits than a number can hold. Make the field a string." };
  return { value: String(value) };
}

/** Whether a list of numbers, split at its commas, may lose a decimal or a thousands comma. */
function splitsNumber(schema: Schema, text: string, mark: DecimalMark | undefined): boolean {
  const element = membersOf(schema).find(({ type }) => type === "array");
  if (!element || !isNumeric(elementOf(element)) || text.trimStart().startsWith("[")) return false;
  const mayBeDecimal = mark !== "." && takes(elementOf(element), "number");
  const isNumber = (part: string): boolean => NUMBERS["."].test(part) || (mayBeDecimal && NUMBERS[","].test(part));
  return text
    .trim()
    .split(/,\s+/)
    .some((part) => part.includes(",") && isNumber(part));
}

export function parseCell(schema: Schema, text: string, mark: DecimalMark | undefined): Parsed<JsonValue> {
  if (isNumeric(schema) && /^[^[{]*\d/.test(text)) {
    const number = parseNumber(text.trim(), mark);
    return "problem" in number ? number : parseValue(schema, number.value);
  }
  if (splitsNumber(schema, text, mark))
    return { problem: "Its comma may be a part of a number. Write the list as JSON, such as [12.5, 1000]." };
  const isFreeText = membersOf(schema).some((member) => member.type === "string" && !member.enum && !member.format);
  const word = isFreeText ? text : text.trim();
  const isFlag = takes(schema, "boolean") && !takes(schema, "string", "number", "integer");
  const isAmong = (words: readonly string[]): boolean => isFlag && words.includes(word.toLowerCase());
  return parseValue(schema, isAmong(TRUE) ? "true" : isAmong(FALSE) ? "false" : word);
}
