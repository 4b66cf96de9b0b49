/** Why a pattern does not compile. JSON Schema patterns have the `u` flag. */
export function patternProblem(pattern: string, flags = "u"): string | undefined {
  try {
    new RegExp(pattern, flags);
    return undefined;
  } catch (error) {
    return String(error).split(": ").at(-1)?.toLowerCase();
  }
}

/** An escape, a character class, a count, or a bracket that belongs to none of them. */
const PIECE = /\\[pPu]\{[\w=]*\}|\\.|\[(?:\\.|[^\]\\])*\]|\{(?:\d+(?:,\d*)?|,\d+)\}|[{}\]]/gs;

/** Inside a class: a set such as `\w` with the dashes beside it, or any other escape. */
const SET_OR_ESCAPE = /(-?)(\\[dsw])(-?)|\\./gis;

/** The `u` flag refuses much that people write, such as `\-`, `[\w-.]` and a lone `{`. This spells the same with it. */
export function unicodePattern(pattern: string): string {
  if (patternProblem(pattern) === undefined || patternProblem(pattern, "") !== undefined) return pattern;
  return pattern
    .replace(PIECE, (piece) => {
      if (piece.length === 1) return `\\${piece}`;
      if (!piece.startsWith("[")) return piece;
      return piece.replace(SET_OR_ESCAPE, (found, before: string, set: string | undefined, after: string) =>
        set === undefined ? found : `${before && "\\-"}${set}${after && "\\-"}`,
      );
    })
    .replace(/\\(.)/gs, (written, character: string) =>
      /[-_ !"#%&',:;<=>@`~]/.test(character) ? `\\x${character.charCodeAt(0).toString(16)}` : written,
    );
}
