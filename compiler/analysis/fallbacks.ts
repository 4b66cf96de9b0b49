import type { Reporter } from "../diagnostics/reporter.js";
import { quote, suggest } from "../diagnostics/wording.js";
import { MAX_NESTING } from "../model/limits.js";
import { sortedEntries } from "../model/paths.js";
import type { PresetDeclaration } from "../syntax/declarations.js";
import type { Place } from "../syntax/place.js";

/** For each preset, all that it falls back on, in order: each one that it names, followed by that one's own. */
export function resolveFallbacks(
  declared: { readonly [name: string]: PresetDeclaration } | undefined,
  place: Place,
  reporter: Reporter,
): Map<string, string[]> {
  const presets = new Map(sortedEntries(declared));
  const resolved = new Map<string, string[]>();
  const resolve = (name: string, path: readonly string[]): string[] => {
    const known = resolved.get(name);
    if (known) return known;
    const chain = new Set<string>();
    for (const [index, next] of (presets.get(name)?.fallback ?? []).entries()) {
      const at = place.at(name).at("fallback").at(index);
      if (next === undefined || place.at(next).isDamaged) continue;
      if (!presets.has(next)) {
        reporter.report("unknown-model", at, `There is no preset ${quote(next)}.`, {
          hint: suggest(next, presets.keys(), "Declare it under `models`."),
        });
      } else if (path.includes(next)) {
        const cycle = [...path.slice(path.indexOf(next)), next].join(" → ");
        reporter.report("fallback-cycle", at, `The preset ${quote(next)} falls back on itself: ${cycle}.`, {
          hint: "Remove this entry. Every call starts again with the first model.",
        });
      } else if (path.length > MAX_NESTING) {
        reporter.report("limit-exceeded", at, `This is a chain of more than ${MAX_NESTING} fallbacks.`, {
          hint: "Shorten it.",
        });
      } else for (const member of [next, ...resolve(next, [...path, next])]) chain.add(member);
    }
    resolved.set(name, [...chain]);
    return [...chain];
  };
  for (const name of presets.keys()) resolve(name, [name]);
  return resolved;
}
