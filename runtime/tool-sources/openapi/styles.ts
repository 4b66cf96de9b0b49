// OpenAPI's `style` and `explode`: how a value is written in a path, a query, a header, a cookie or a form.

import { type Encoding, isJsonType } from "../../contract/http-operation.js";
import { isObject, type JsonValue } from "../../contract/json.js";
import { asText } from "../../support/text.js";

/** Makes a name or a value safe for its place. The delimiters around it are the style's own. */
export type Escape = (text: string) => string;

/** A name and a value, both escaped. */
export type Pair = readonly [name: string, value: string];

export const unescaped: Escape = (text) => text;

/** Percent-encodes all but RFC 3986's unreserved characters. */
export function percentEncoded(text: string): string {
  return encodeURIComponent(asText(text)).replace(
    /[!'()*]/g,
    (sign) => `%${sign.charCodeAt(0).toString(16).toUpperCase()}`,
  );
}

/** For `allowReserved`. What would end the value or change its meaning, `#`, `&` and `+`, is encoded all the same. */
function reservedAllowed(text: string): string {
  return text.replace(/%(?![\da-f]{2})|[^%:/?@!$'()*,;=[\]]+/gi, percentEncoded);
}

export function inMediaType(value: JsonValue, contentType: string): string {
  return isJsonType(contentType) ? JSON.stringify(value) : asText(value);
}

/** The items of a list, or the fields of an object, as text. `null` counts as absent, and anything nested is JSON. */
function membersOf(value: JsonValue, safe: Escape): (readonly [key: string | undefined, text: string])[] {
  const members = isObject(value) ? Object.entries(value) : [value].flat().map((item) => [undefined, item] as const);
  return members.flatMap(([key, item]) => (item === null ? [] : [[key && safe(key), safe(asText(item))] as const]));
}

function joined(members: ReturnType<typeof membersOf>, delimiter: string): string {
  return members.flatMap(([key, text]) => (key === undefined ? text : [key, text])).join(delimiter);
}

/** A value as one text, for a path or a header. */
export function styledText(name: string, value: JsonValue, encoding: Encoding, safe: Escape): string {
  const { style, explode, contentType } = encoding;
  if (contentType) return safe(inMediaType(value, contentType));
  const members = membersOf(value, safe);
  const parts = explode ? members : [[undefined, joined(members, ",")] as const];
  if (style === "matrix") return parts.map(([key = safe(name), text]) => `;${key}${text && `=${text}`}`).join("");
  const texts = parts.map(([key, text]) => (key === undefined ? text : `${key}=${text}`));
  return style === "label" ? `.${texts.join(".")}` : texts.join(",");
}

/** A value as the pairs of a query, a cookie or a form. An empty list or object has none. */
export function styledPairs(name: string, value: JsonValue, encoding: Encoding, safe: Escape): Pair[] {
  const { style, explode, allowReserved, contentType } = encoding;
  if (contentType) return [[safe(name), safe(inMediaType(value, contentType))]];
  const safeValue = allowReserved && safe === percentEncoded ? reservedAllowed : safe;
  if (style === "deepObject") return deepPairs(name, value).map(([key, text]) => [safe(key), safeValue(text)]);
  if (explode) return membersOf(value, unescaped).map(([key = name, text]) => [safe(key), safeValue(text)]);
  const members = membersOf(value, safeValue);
  const delimiter = style === "spaceDelimited" ? safe(" ") : style === "pipeDelimited" ? safe("|") : ",";
  return members.length > 0 ? [[safe(name), joined(members, delimiter)]] : [];
}

/** The specification defines one level of objects. Deeper ones and lists go on as `a[b][0]`, which servers commonly read. */
function deepPairs(name: string, value: JsonValue): Pair[] {
  if (value === null) return [];
  if (typeof value !== "object") return [[name, asText(value)]];
  return Object.entries(value).flatMap(([key, inner]) => deepPairs(`${name}[${key}]`, inner));
}

export function pairsText(pairs: readonly Pair[], separator: string): string {
  return pairs.map(([name, value]) => `${name}=${value}`).join(separator);
}
