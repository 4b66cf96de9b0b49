// What the built-in words of a signature mean, for completion and hover.

import { BUILT_IN_TYPES } from "../analysis/types/built-in-types.js";

/** Every word that can start a type without being declared. */
export const TYPE_WORDS: readonly string[] = [...BUILT_IN_TYPES.keys(), "class", "map"];

export const TYPE_DOCS: ReadonlyMap<string, string> = new Map([
  ["string", "Text."],
  ["number", "Any number."],
  ["integer", "A whole number."],
  ["boolean", "True or false."],
  ["null", "The value `null`, as in `string | null`. For a field that may be absent, write `name?`."],
  ["code", "Source code, as text. `code(python)` names its language."],
  ["url", "A URL, as text."],
  ["date", "A date, as `2024-10-15`."],
  ["datetime", "A date and time, as `2024-10-15T09:30:00Z`."],
  ["dateRange", "An object with the dates `start` and `end`."],
  ["datetimeRange", "An object with the times `start` and `end`."],
  ["json", "Any JSON value."],
  ["object", "`object{ id:string }` has those fields. Alone it is any JSON value."],
  ["image", "An image, as `{ mimeType, data }` or `{ mimeType, url }`."],
  ["file", "A file, as `{ mimeType, data }` or `{ mimeType, url }`."],
  ["audio", "Sound, as `{ mimeType, data }` or `{ mimeType, url }`. As an output, the words to speak."],
  ["class", 'One of some labels, as in `class "low, high"`.'],
  ["map", "An object with any keys, as in `map<string, number>`."],
]);

export const MODIFIER_DOCS: ReadonlyMap<string, string> = new Map([
  ["min", "The least number, or the fewest characters: `min 1`."],
  ["max", "The greatest number, or the most characters: `max 10`."],
  ["format", "A kind of text: `format email`."],
  ["pattern", 'A regular expression, and perhaps what it means: `pattern "^[A-Z]+$" "Capitals only"`.'],
  ["true", 'What true means: `true "It is urgent"`.'],
  ["false", 'What false means: `false "It can wait"`.'],
  ["minItems", "The fewest items of a list: `string(minItems 1)[]`."],
  ["maxItems", "The most items of a list: `string(maxItems 3)[]`."],
  ["item", 'Describes each item of a top-level list: `string(item "A tag")[]`.'],
  ["cache", "Marks a top-level input for the provider's prompt cache."],
  ["default", "The value of a field that is not given: `default 5`."],
]);
