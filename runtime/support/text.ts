/** A value as text for a model. A lone surrogate, as `slice` can leave, is replaced: providers refuse the whole request. */
export function asText(value: unknown): string {
  return typeof value === "string" ? value.replace(/\p{Cs}/gu, "\ufffd") : JSON.stringify(value);
}

/** The text of a message's parts, without its files, calls and reasoning. */
export function textOfParts(parts: readonly { readonly type: string; readonly text?: string }[]): string {
  return parts.map((part) => (part.type === "text" ? part.text : "")).join("");
}

/** The first `length` UTF-16 units of a text, never ending inside a character. */
export function clip(text: string, length: number): string {
  return text.length <= length ? text : text.slice(0, length).replace(/[\ud800-\udbff]$/, "");
}

/** A text that is cut after `length` units, with an ellipsis where it was. */
export function shorten(text: string, length: number): string {
  return text.length > length ? `${clip(text, length)}…` : text;
}

/**
 * Escapes the start of anything that reads as one of these tags, so that text inside a tag cannot close or forge one.
 * `isUntrusted` is asked, in order, about the offset of each.
 */
export function escapeTags(
  text: string,
  tags: readonly string[],
  isUntrusted = (_offset: number): boolean => true,
): string {
  const isTag = (name: string): boolean => tags.some((tag) => tag.toLowerCase() === name.toLowerCase());
  return text.replace(/<(?=[\s/]*([\p{L}\p{N}_-]+))/gu, (bracket, name: string, offset: number) =>
    isTag(name) && isUntrusted(offset) ? "&lt;" : bracket,
  );
}

/** Text that a user or a model wrote, inside a tag that it cannot leave. `tags` are all those that the prompt uses. */
export function delimited(tag: string, text: string, tags: readonly string[]): string {
  const escaped = escapeTags(text, [tag, ...tags]);
  return `<${tag}>\n${escaped}\n</${tag}>\n${escaped === text ? "" : "In that text, &lt; stands for <.\n"}`;
}

/** The one of `names` that `given` most likely stands for, by the pairs of letters that they share. */
export function nearestName(given: string, names: readonly string[], leastScore = 0.39): string | undefined {
  const pairsOf = (name: string): string[] =>
    Array.from(` ${name.toLowerCase()}`, (_, at) => ` ${name.toLowerCase()} `.slice(at, at + 2));
  const lettersOf = (name: string): string => [...name].sort().join("");
  const pairs = pairsOf(given);
  let best: { name?: string; score: number } = { score: leastScore };
  for (const name of names) {
    const others = pairsOf(name);
    const score = (2 * others.filter((pair) => pairs.includes(pair)).length) / (pairs.length + others.length);
    // Two swapped letters leave a short name with few of its pairs.
    if (name !== given && lettersOf(name) === lettersOf(given)) return name;
    if (score > best.score) best = { name, score };
  }
  return best.name;
}

/** A text's start and end, which have `length` characters between them. */
export function bothEnds(text: string, length: number, gap = "[…]"): string {
  const half = length >> 1;
  return text.length <= length + gap.length ? text : clip(text, half) + gap + asText(text.slice(-half));
}
