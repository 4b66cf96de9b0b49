/** Sorts after every name that a record has. */
const LAST = "\u{10ffff}";

/**
 * The names that start with none of these prefixes, as ranges from a name up to but not including another. An index on
 * names finds them without visiting the rest.
 */
export function rangesOutside(prefixes: readonly string[]): [from: string, to: string][] {
  const ranges: [string, string][] = [];
  let from = "";
  for (const prefix of [...prefixes].sort()) {
    if (prefix > from) ranges.push([from, prefix]);
    if (prefix + LAST > from) from = prefix + LAST;
  }
  return from < LAST ? [...ranges, [from, LAST]] : ranges;
}
