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

/** Inside a class: one member, or two with a dash between them. */
const MEMBER = /(\\.|[^\\])(?:-(\\.|[^\\]))?/gs;

/** The `u` flag refuses much that people write, such as `\-`, `[\w-.]` and a lone `{`. This spells the same with it. */
export function unicodePattern(pattern: string): string {
  if (patternProblem(pattern) === undefined || patternProblem(pattern, "") !== undefined) return pattern;
  return pattern
    .replace(PIECE, (piece) => {
      if (piece.length === 1) return `\\${piece}`;
      return piece.replace(/^(\[\^?)(.*)\]$/s, (_, opening, members) => `${opening}${withPlainDashes(members)}]`);
    })
    .replace(/\\(.)/gs, (written, character: string) =>
      /[-_ !"#%&',:;<=>@`~]/.test(character) ? `\\x${character.charCodeAt(0).toString(16)}` : written,
    );
}

/** Escapes each dash that makes no range, as one beside a set such as `\w` does not. */
function withPlainDashes(members: string): string {
  const plain = (member: string): string => (member === "-" ? "\\-" : member);
  return members.replace(MEMBER, (_, from: string, to: string | undefined) => {
    if (to === undefined) return plain(from);
    const isRange = ![from, to].some((member) => /^\\[dsw]$/i.test(member));
    return `${plain(from)}${isRange ? "-" : "\\-"}${plain(to)}`;
  });
}
