// The one place where users' text becomes TypeScript: as a string, a key or a comment.

const LINE_WIDTH = 120;
const IDENTIFIER = /^[a-zA-Z_$][\w$]*$/;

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
  return JSON.stringify(text).replace(INVISIBLE, (found) => `\\u${found.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

export function propertyName(name: string): string {
  return IDENTIFIER.test(name) ? name : stringLiteral(name);
}

/** Text for one line of a comment. */
export function commentText(text: string): string {
  return text
    .replace(/[\p{Cc}\p{Cs}]/gu, " ")
    .replace(INVISIBLE, " ")
    .replaceAll("*/", "*\\/");
}

/** A doc comment and its line end, or nothing. */
export function docComment(text: string | undefined, indent = ""): string {
  const body = text?.trim();
  if (!body) return "";
  // A tag such as `@ts-ignore`, `@internal` or `@__PURE__` in a description must not steer a tool.
  const lines = body
    .split("\n")
    .map((line) => commentText(line).replace(/(^|[\s/*])[@#](?=\w)/g, (found) => found.replace(/[@#]/, "\\$&")));
  if (lines.length === 1) return `${indent}/** ${lines[0]} */\n`;
  return `${indent}/**\n${lines.map((line) => `${`${indent} * ${line}`.trimEnd()}\n`).join("")}${indent} */\n`;
}

/** A value as a literal, on one line where it fits. Keys whose value is undefined are left out. */
export function literal(value: unknown, indent = "", used = 0): string {
  if (typeof value !== "object" || value === null || value instanceof Code) return atom(value);
  const short = oneLine(value, LINE_WIDTH - indent.length - used - 1);
  if (short !== undefined) return short;
  const inner = `${indent}  `;
  const items = value instanceof Lines ? value.items : value;
  let body = "";
  if (Array.isArray(items)) {
    for (const item of items) body += `${inner}${literal(item, inner)},\n`;
    return `[\n${body}${indent}]`;
  }
  for (const [key, item] of Object.entries(value)) {
    if (item === undefined) continue;
    const name = valueKey(key);
    body += `${inner}${name}: ${literal(item, inner, name.length + 2)},\n`;
  }
  return `{\n${body}${indent}}`;
}

function atom(value: unknown): string {
  return typeof value === "string" ? stringLiteral(value) : value instanceof Code ? value.text : String(value);
}

/** Written plainly, `__proto__` would set the object's prototype. */
function valueKey(key: string): string {
  return key === "__proto__" ? '["__proto__"]' : propertyName(key);
}

function oneLine(value: unknown, room: number): string | undefined {
  if (typeof value !== "object" || value === null || value instanceof Code) {
    return typeof value === "string" && value.length > room ? undefined : atom(value);
  }
  if (value instanceof Lines) return value.items.length > 1 ? undefined : oneLine(value.items, room);
  const isList = Array.isArray(value);
  let body = "";
  for (const key in value) {
    const item: unknown = Reflect.get(value, key);
    if (item === undefined) continue;
    body += `${body && ", "}${isList ? "" : `${valueKey(key)}: `}`;
    const text = body.length < room ? oneLine(item, room - body.length - 4) : undefined;
    if (text === undefined || body.length + text.length + 4 > room) return undefined;
    body += text;
  }
  return isList ? `[${body}]` : body ? `{ ${body} }` : "{}";
}
