/** A value as text for a model. A lone surrogate, as `slice` can leave, is replaced: providers refuse the whole request. */
export function asText(value: unknown): string {
  return typeof value === "string" ? value.replace(/\p{Cs}/gu, "\ufffd") : JSON.stringify(value);
}

/** The first `length` UTF-16 units of a text, never ending inside a character. */
export function clip(text: string, length: number): string {
  return text.length <= length ? text : text.slice(0, length).replace(/[\ud800-\udbff]$/, "");
}
