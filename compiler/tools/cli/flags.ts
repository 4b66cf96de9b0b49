// Reads the flags and arguments that several commands take.

import path from "node:path";
import { Problem } from "../terminal/report.js";

export const MAX_PORT = 65_535;

/** The value of a flag that is written in digits alone. Throws a `Problem` that gives the range for any other text. */
export function wholeNumber(flag: string, text: string | undefined, least: number, most: number): number {
  const value = Number(text);
  if (/^\d+$/.test(text ?? "") && value >= least && value <= most) return value;
  throw new Problem("invalid-options", `${flag} takes a whole number from ${least} to ${most}.`);
}

/** The filter of `test` or `eval`. A path to one of `files`, absolute or relative, becomes its name in the project. */
export function projectFilter(filter: string | undefined, root: string, files: readonly string[]): string | undefined {
  if (filter === undefined) return undefined;
  const absolute = path.resolve(filter);
  return files.find((file) => path.resolve(root, file) === absolute) ?? filter;
}
