// The one place where users' text becomes TypeScript: as a string, a key or a comment.

const LINE_WIDTH = 120;
const IDENTIFIER = /^[a-zA-Z_$][\w$]*$/;

/** Text that needs no escape anywhere. Most does not, and this test is cheaper than the escaping. */
const PLAIN = /^[\w ,.:;'?!()-]*$/;

/** Line separators, and characters that reorder or hide the text around them in an editor. */
const INVISIBLE = /[\u007f-\u009f\u2028\u2029\u202a-\u202e\u2066-\u2069\ufeff]/g;

/** TypeScript that stands in a value as it is. */
export class Code {
  readonly text: string;

  constructor(text: string) {
    this.text = text;
  }
}

/** A list that gives each item a line even when all would fit on one. */
export class Lines {
  readonly items: readonly unknown[];

  constructor(items: readonly unknown[]) {
    this.items = items;
  }
}

export function stringLiteral(text: string): string {
  if (PLAIN.test(text)) return `"${text}"`;
  return JSON.stringify(text).replace(INVISIBLE, (found) => `\\u${found.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

export function propertyName(name: string): string {
  return IDENTIFIER.test(name) ? name : stringLiteral(name);
}

/** Text for one line of a comment. */
export function commentText(text: string): string {
  return text
    .replace(/[^ -\ud7ff\ue000-\u{10ffff}]/gu, " ")
    .replace(INVISIBLE, " ")
    .replaceAll("*/", "*\\/");
}

/** A doc comment and its line end, or nothing. */
export function docComment(text: string | undefined, indent = ""): string {
  const body = text?.trim();
  if (!body) return "";
  if (PLAIN.test(body)) return `${indent}/** ${body} */\n`;
  // A tag such as `@ts-ignore`, `@internal` or `@__PURE__` in a description must not steer a tool.
  const lines = body
    .split("\n")
    .map((line) => commentText(line).replace(/(^|[\s/*])[@#](?=\w)/g, (found) => found.replace(/[@#]/, "\\$&")));
  if (lines.length === 1) return `${indent}/** ${lines[0]} */\n`;
  return `${indent}/**\n${lines.map((line) => `${`${indent} * ${line}`.trimEnd()}\n`).join("")}${indent} */\n`;
}

/** A value as a literal, on one line where it fits. Keys whose value is undefined are left out. */
export function literal(value: unknown, indent = "", used = 0): string {
  if (typeof value === "string") return stringLiteral(value);
  if (typeof value !== "object" || value === null) return String(value);
  if (value instanceof Code) return value.text;
  const inner = `${indent}  `;
  const room = LINE_WIDTH - indent.length - used;
  const items = value instanceof Lines ? value.items : value;
  if (Array.isArray(items)) {
    const parts = items.map((item) => literal(item, inner));
    const isShort = parts.length === 0 || (fitsIn(room, parts) && !(value instanceof Lines && parts.length > 1));
    return isShort ? `[${parts.join(", ")}]` : `[\n${inner}${parts.join(`,\n${inner}`)},\n${indent}]`;
  }
  const parts: string[] = [];
  for (const key in value) {
    const item = (value as Record<string, unknown>)[key];
    if (item === undefined) continue;
    // Written plainly, `__proto__` sets the prototype, and tsc checks `constructor` or `toString` against Object's own.
    const name = key in Object.prototype ? `[${stringLiteral(key)} + ""]` : propertyName(key);
    parts.push(`${name}: ${literal(item, inner, name.length + 2)}`);
  }
  if (parts.length === 0) return "{}";
  return fitsIn(room, parts) ? `{ ${parts.join(", ")} }` : `{\n${inner}${parts.join(`,\n${inner}`)},\n${indent}}`;
}

function fitsIn(room: number, parts: readonly string[]): boolean {
  let width = 3;
  for (const part of parts) {
    width += part.length + 2;
    if (width > room || part.includes("\n")) return false;
  }
  return true;
}
