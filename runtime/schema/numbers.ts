// JSON numbers have any number of digits, and JavaScript's have about sixteen. Nothing may be rounded unnoticed.

import type { JsonValue } from "../contract/json.js";

/**
 * Whether a number looks like a long id that may have lost digits: an integer past 2^53 that prints in full. A round
 * quantity such as 2.5e18 is not one, nor is anything from 1e21, which prints with an exponent.
 */
export function isUnsafeInteger(value: number): boolean {
  const size = Math.abs(value);
  return size >= 2 ** 53 && size < 1e21 && Number(value.toPrecision(12)) !== value;
}

function significantDigits(literal: string): string | undefined {
  return /[1-9](\d*[1-9])?/.exec(literal.replace(/e.*|\./gi, ""))?.[0];
}

/**
 * Replaces each number in valid JSON text that would be written back with other digits. So 0.1 and 1.50 stay, while
 * 3.141592653589793238, 1234567890123456789, 1e400 and 1e-400 are replaced.
 */
export function replaceInexactNumbers(json: string, replace: (literal: string) => string): string {
  // Only a long run of digits or a three-digit exponent can be inexact, and most texts have neither.
  if (!/\d([\d.]{12}|e[+-]?\d{3})/i.test(json)) return json;
  let inString = false;
  return json.replace(/\\.|"|-?\d[\d.e+-]*/gi, (token) => {
    if (token === '"') inString = !inString;
    if (inString || token === '"') return token;
    const value = Number(token);
    return significantDigits(token) === significantDigits(`${value}`) && !isUnsafeInteger(value)
      ? token
      : replace(token);
  });
}

const NOT_JSON = "this is not valid JSON";

export type ParsedJson = { ok: true; value: JsonValue } | { ok: false; problems: string };

/** `JSON.parse` that refuses a number which it would change. Never throws. `problems` is worded for a model. */
export function parseJson(text: string): ParsedJson {
  // An answer in words is common, and an exception is slow.
  if (!/^\s*([-\d"[{]|true|false|null)/.test(text)) return { ok: false, problems: NOT_JSON };
  let problems = "";
  try {
    const value: JsonValue = JSON.parse(text);
    replaceInexactNumbers(text, (literal) => {
      problems ||= `${literal.slice(0, 40)} cannot be held exactly as a number. Send it as a string if the field allows. Round it only if it is a measurement`;
      return literal;
    });
    if (!problems) return { ok: true, value };
  } catch {
    problems = NOT_JSON;
  }
  return { ok: false, problems };
}

/** JSON in which each number that parsing would change is a string of its digits. */
export function quoteInexactNumbers(json: string): string {
  return replaceInexactNumbers(json, (literal) => `"${literal}"`);
}
