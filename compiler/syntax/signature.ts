// The grammar of docs/signatures.md. What the words mean is decided in analysis/types/lowering.ts.
import type { JsonValue } from "../../runtime/contract/json.js";
import { digits, quote } from "../diagnostics/wording.js";
import { MAX_EXPANDED_FIELDS, MAX_NESTING } from "../model/limits.js";
import { Scanner, SignatureError, type Token } from "./scanner.js";

export { SignatureError, type Token };

export interface FieldNode {
  readonly name: Token;
  readonly optional: Token | undefined;
  readonly internal: Token | undefined;
  readonly type: TypeNode;
  readonly description: string | undefined;
}

/** `...Name`, which stands for the fields of a named type. */
export interface SpreadNode {
  readonly spread: Token;
}

export type EntryNode = FieldNode | SpreadNode;

export interface TypeNode {
  /** For a union or a type in parentheses, all its text. Where a field has no type, `string` at the field's name. */
  readonly name: Token;
  readonly isArray: boolean;
  readonly modifiers: readonly ModifierNode[];
  /** Set for `object{...}`. */
  readonly fields?: readonly EntryNode[];
  /** Set for a union, and for a type in parentheses. */
  readonly members?: readonly TypeNode[];
  /** Set for `map<key, value>`. */
  readonly map?: { readonly key: TypeNode; readonly value: TypeNode };
  /** Set for `class`. */
  readonly labels?: Token;
  readonly labelNotes?: readonly { readonly label: Token; readonly note: string }[];
}

export interface ModifierNode {
  readonly name: Token;
  readonly value?: Token | undefined;
  /** What a pattern means, in words. */
  readonly note?: string | undefined;
  /** Set for `default`, whose `value` has its text. */
  readonly literal?: JsonValue;
}

export interface SignatureNode {
  readonly description: string | undefined;
  readonly inputs: readonly EntryNode[];
  /** False when one was skipped for a mistake. */
  readonly hasAllInputs: boolean;
  readonly arrow: Token;
  readonly outputs: readonly EntryNode[];
}

export interface DeclarationNode {
  readonly description: string | undefined;
  readonly type: TypeNode;
}

// Wider than an identifier, so that `user-name` and `größe` are refused whole.
const NAME = /(?:[\w$.\u00c0-\u1fff\u3040-\ud7ff]|-(?!>))+/y;
const TYPE_NAME = /\w+/y;
const WORD = /[^\s,()"']+/y;
const DECIMAL = /[-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?(?![\w.])/y;
const BARE_TEXT = /[^\s,:()[\]{}"']+/y;
const BARE_VALUE = /[^\s,()[\]{}"']+/y;
const DEFAULT_NEXT = /\(\s*default\b/y;
/** How a declaration starts when it is a type. A word alone, or before `:` or `,`, is a field. */
export const TYPE_START = /\(|class\s*["']|\w+\s*[|[(<{]/y;
const LITERALS: ReadonlyMap<string, JsonValue> = new Map([
  ["true", true],
  ["false", false],
  ["null", null],
]);
const COMMA_HINT = "Put a comma between fields, and quotes around a description.";
const EXAMPLE = "A signature looks like `question:string -> answer:string`.";

/** Takes a mistake in one field, after which the parser goes on with the next. */
export type Skip = (error: SignatureError) => void;

const MOST_SKIPPED = 20;

const LABELS_HINT = 'Fixed texts are the labels of a class: `class "low, high"`.';

/** Parses `inputs -> outputs`. Like the other parsers here, it throws `SignatureError`. With `skip`, a broken field is left out. */
export function parseSignature(text: string, skip?: Skip): SignatureNode {
  const scanner: Scanner = new Scanner(text);
  const description = scanner.quoted()?.text;
  const inputs = side(scanner, "->", skip);
  const arrow = scanner.take("->") ?? scanner.fail("`,` or `->`", EXAMPLE);
  return {
    description,
    inputs: inputs.list,
    hasAllInputs: inputs.isWhole,
    arrow,
    outputs: side(scanner, undefined, skip).list,
  };
}

/** The inputs, up to `closer`, or the outputs. */
function side(scanner: Scanner, closer: "->" | undefined, skip?: Skip): { list: EntryNode[]; isWhole: boolean } {
  const list: EntryNode[] = [];
  const isAtEnd = (): boolean => (closer ? scanner.sees(closer) : scanner.isDone);
  let skipped = 0;
  while (!scanner.isDone && !isAtEnd()) {
    const start = scanner.offset;
    try {
      const entry = scanner.take("...") ? spread(scanner) : field(scanner, 1);
      if (!scanner.take(",") && !isAtEnd())
        scanner.fail(closer ? "`,` or `->`" : "`,` or the end", closer ? EXAMPLE : COMMA_HINT);
      list.push(entry);
    } catch (error) {
      if (!skip || !(error instanceof SignatureError) || ++skipped > MOST_SKIPPED) throw error;
      if (error.code === "limit-exceeded" || !scanner.skipField(start, closer)) throw error;
      skip(error);
    }
  }
  return { list, isWhole: skipped === 0 };
}

export function parseFieldList(text: string): DeclarationNode {
  const scanner = new Scanner(text);
  const description = scanner.quoted()?.text;
  const name = { text: "object", start: 0, end: text.length };
  return { description, type: { name, isArray: false, modifiers: [], fields: lastFields(scanner) } };
}

/** A named type: a field list, or a type such as `class "a, b"` or `Mail | Call`. */
export function parseDeclaration(text: string): DeclarationNode {
  const scanner = new Scanner(text);
  const opening = scanner.quoted();
  // A description with nothing to describe was meant as a label.
  if (opening && (scanner.isDone || scanner.sees(/[|,]/y)))
    throw new SignatureError(opening, "This text is not a type.", LABELS_HINT);
  return scanner.sees(TYPE_START) ? parseType(text) : parseFieldList(text);
}

/** One type, such as `Item[]`, with an optional description before or after it. */
export function parseType(text: string): DeclarationNode {
  const scanner = new Scanner(text);
  const before = scanner.quoted()?.text;
  const declared = { type: type(scanner, 1), description: before ?? scanner.quoted()?.text };
  if (!scanner.isDone) {
    scanner.fail(
      "the end",
      'This is one type, such as `Item[]`, `Mail | Call` or `class "a, b"`. A field looks like `name:type`.',
    );
  }
  return declared;
}

function lastFields(scanner: Scanner): EntryNode[] {
  const list = fields(scanner, 1);
  if (!scanner.isDone) scanner.fail("`,` or the end", COMMA_HINT);
  return list;
}

function fields(scanner: Scanner, depth: number, closer?: string): EntryNode[] {
  const list: EntryNode[] = [];
  while (!scanner.isDone && !(closer && scanner.sees(closer))) {
    list.push(scanner.take("...") ? spread(scanner) : field(scanner, depth));
    if (!scanner.take(",")) break;
  }
  return list;
}

function spread(scanner: Scanner): SpreadNode {
  const name = scanner.match(TYPE_NAME) ?? scanner.fail("a type's name", "A spread looks like `...Article`.");
  count(scanner, name);
  if (scanner.sees(/[?!:[(|"']/y))
    scanner.fail("`,`", "A spread is only a name. It gives that type's fields as they are.");
  return { spread: name };
}

function field(scanner: Scanner, depth: number): FieldNode {
  const name = scanner.match(NAME) ?? scanner.fail("a field's name", "A field looks like `name:type`.");
  count(scanner, name);
  if (!/^[a-zA-Z_]\w*$/.test(name.text) || name.text === "__proto__") {
    const hint = "A name has ASCII letters, digits and `_`, does not start with a digit, and is not `__proto__`.";
    throw new SignatureError(name, `${quote(name.text)} cannot be a field's name.`, hint);
  }
  if (scanner.sees(/[|[<]/y)) scanner.fail("`:`", "A type needs a field's name before it, as in `items:Item[]`.");
  const first = scanner.take("!");
  const optional = scanner.take("?");
  const internal = first ?? scanner.take("!");
  const declared = scanner.take(":")
    ? type(scanner, depth)
    : { name: { ...name, text: "string" }, isArray: false, modifiers: [] };
  if (scanner.sees("?") || scanner.sees("!"))
    scanner.fail("`,`", `Put it once, after the name: \`${name.text}?:type\`.`);
  if (scanner.sees("=")) scanner.fail("`,`", `A default is a modifier: \`${name.text}?:integer(default 5)\`.`);
  const description = scanner.quoted()?.text;
  if (scanner.sees("|"))
    scanner.fail("`,`", 'A description comes after the whole union: `note:string | null "If any"`.');
  return { name, optional, internal, type: declared, description };
}

function type(scanner: Scanner, depth: number): TypeNode {
  const start = scanner.offset;
  const first = member(scanner, depth);
  const members = [first];
  for (let bar = scanner.take("|"); bar; bar = scanner.take("|")) {
    count(scanner, bar);
    members.push(member(scanner, depth));
  }
  return members.length > 1 ? { name: scanner.since(start), members, isArray: false, modifiers: [] } : first;
}

function member(scanner: Scanner, depth: number): TypeNode {
  const start = scanner.offset;
  const opening = scanner.take("(");
  if (opening) {
    const inner = type(scanner, deeper(depth, opening));
    if (!scanner.take(")")) scanner.fail("`|` or `)`", "Close the union with `)`, as in `(Mail | Call)[]`.");
    const name = scanner.since(start);
    return scanner.sees(/[([]/y) ? { name, members: [inner], ...suffixes(scanner) } : inner;
  }
  const hint = scanner.sees(/["']/y) ? LABELS_HINT : "For example `string`, `number` or `object{ id }`.";
  const name = scanner.match(TYPE_NAME) ?? scanner.fail("a type", hint);
  if (name.text === "class") return classType(scanner, name);
  if (scanner.take("<")) return mapType(scanner, name, deeper(depth, name));
  if (name.text !== "object" || !scanner.take("{")) return { name, ...suffixes(scanner) };
  const entries = fields(scanner, deeper(depth, name), "}");
  if (!scanner.take("}")) scanner.fail("`,` or `}`", "Close the object with `}`.");
  return { name, fields: entries, ...suffixes(scanner) };
}

function deeper(depth: number, at: Token): number {
  if (depth < MAX_NESTING) return depth + 1;
  throw new SignatureError(at, `This is nested more than ${MAX_NESTING} levels deep.`, "Flatten it.", "limit-exceeded");
}

/** Stops early at a text that is too large even before its named types are written out. */
function count(scanner: Scanner, at: Token): void {
  if (++scanner.parts <= MAX_EXPANDED_FIELDS) return;
  const message = `This has more than ${digits(MAX_EXPANDED_FIELDS)} fields.`;
  throw new SignatureError(at, message, "Use `json` for a part of it.", "limit-exceeded");
}

function mapType(scanner: Scanner, name: Token, depth: number): TypeNode {
  const hint = "A map looks like `map<string, number>`.";
  if (name.text !== "map") {
    const meant = /^(readonly)?(array|list|set)$/i.test(name.text)
      ? "A list looks like `string[]`."
      : /^(optional|option|maybe|nullable)$/i.test(name.text)
        ? "Write `name?:string` for a field that may be absent, or `string | null` for a value that may be null."
        : hint;
    throw new SignatureError(name, `There is no type ${quote(`${name.text}<…>`)}.`, meant);
  }
  const key = type(scanner, depth);
  if (!scanner.take(",")) scanner.fail("`,` and the type of the values", hint);
  const value = type(scanner, depth);
  if (!scanner.take(">")) scanner.fail("`>`", hint);
  return { name, map: { key, value }, ...suffixes(scanner) };
}

/** Modifiers and brackets. A default is one for the whole list, so it may also follow the brackets. */
function suffixes(scanner: Scanner): Pick<TypeNode, "modifiers" | "isArray"> {
  const modifiers = parenthesised(scanner, modifier);
  const isArray = brackets(scanner);
  if (scanner.sees(DEFAULT_NEXT)) modifiers.push(...parenthesised(scanner, modifier));
  if (scanner.sees("(")) scanner.fail("`,`", "Modifiers come once, before the brackets: `string(min 1)[]`.");
  return { modifiers, isArray };
}

function classType(scanner: Scanner, name: Token): TypeNode {
  const modifiers = scanner.sees(DEFAULT_NEXT) ? parenthesised(scanner, modifier) : [];
  const isArray = brackets(scanner);
  const labels = scanner.quoted() ?? scanner.fail("the labels in quotes", 'A class looks like `class "low, high"`.');
  const hint = 'Explain a label like this: `class "low, high"(low "can wait")`.';
  // Where `default` is a label, `default "…"` explains it.
  const defaultNext = /(^|[,|])\s*default\s*([,|]|$)/.test(labels.text) ? /default\s+[^\s"']/y : /default(?![^\s"'[])/y;
  const labelNotes = parenthesised(scanner, () => {
    if (!scanner.sees(defaultNext)) {
      const label = scanner.quoted() ?? scanner.match(WORD) ?? scanner.fail("a label", hint);
      return { label, note: (scanner.quoted() ?? scanner.fail("an explanation in quotes", hint)).text };
    }
    modifiers.push(modifier(scanner));
    return [];
  }).flat();
  if (scanner.sees(DEFAULT_NEXT)) modifiers.push(...parenthesised(scanner, modifier));
  if (scanner.sees("[")) scanner.fail("`,`", 'The brackets come before the labels: `class[] "a, b"`.');
  return { name, isArray, modifiers, labels, labelNotes };
}

function brackets(scanner: Scanner): boolean {
  if (!scanner.take("[")) return false;
  if (!scanner.take("]")) scanner.fail("`]`", "A list is `string[]`. Bound its length with `string(maxItems 3)[]`.");
  if (scanner.sees("[")) scanner.fail("`,`", "For a list of lists, put the inner one in parentheses: `(number[])[]`.");
  return true;
}

function parenthesised<Item>(scanner: Scanner, item: (scanner: Scanner) => Item): Item[] {
  if (!scanner.take("(")) return [];
  const items = [item(scanner)];
  while (scanner.take(",")) items.push(item(scanner));
  if (!scanner.take(")")) scanner.fail("`,` or `)`", "Modifiers look like `(min 1, max 5)`.");
  return items;
}

function modifier(scanner: Scanner): ModifierNode {
  const name =
    scanner.match(/default(?=[[{:=])/y) ??
    scanner.match(WORD) ??
    scanner.fail("a modifier", "Modifiers look like `(min 1, max 5)`.");
  const quoted = (): Token => scanner.quoted() ?? scanner.fail("text in quotes", `Write \`${name.text} "..."\`.`);
  switch (name.text) {
    case "min":
    case "max":
    case "minItems":
    case "maxItems":
      return { name, value: scanner.match(DECIMAL) ?? scanner.fail("a number", `Write \`${name.text} 3\`.`) };
    case "format":
      return { name, value: scanner.match(WORD) ?? scanner.fail("a format", "Write `format email`.") };
    case "pattern":
      return { name, value: quoted(), note: scanner.quoted()?.text };
    case "item":
    case "true":
    case "false":
      return { name, value: quoted() };
    case "default": {
      if (scanner.sees(/[,)]/y)) return { name };
      if (scanner.sees(/[:=]/y)) scanner.fail("a value", "Write `default 5`, with nothing in between.");
      const start = scanner.offset;
      return { name, literal: literal(scanner, 1), value: scanner.since(start) };
    }
    default:
      // A value after an unknown word is kept, so that analysis can name the modifier that was meant.
      return { name, value: scanner.quoted() ?? scanner.match(WORD) };
  }
}

/** A JSON value. Either quote works, and a single word needs none. */
function literal(scanner: Scanner, depth: number): JsonValue {
  const hint = 'A default is JSON, such as `5`, `"text"`, `[1, 2]` or `{ size: 3 }`.';
  const opening = scanner.take("[") ?? scanner.take("{");
  if (!opening) {
    const text = scanner.quoted()?.text;
    if (text !== undefined) return text;
    const word = scanner.match(BARE_VALUE) ?? scanner.fail("a value", hint);
    // JSON has no -0.
    if (new RegExp(`^${DECIMAL.source}$`).test(word.text)) return Number(word.text) + 0;
    return LITERALS.has(word.text) ? (LITERALS.get(word.text) ?? null) : word.text;
  }
  const closer = opening.text === "[" ? "]" : "}";
  const entries: [string, JsonValue][] = [];
  while (!scanner.sees(closer)) {
    const key = closer === "}" && (scanner.quoted() ?? scanner.match(BARE_TEXT) ?? scanner.fail("a key", hint));
    if (key && !scanner.take(":")) scanner.fail("`:`", hint);
    entries.push([key ? key.text : "", literal(scanner, deeper(depth, opening))]);
    if (!scanner.take(",")) break;
  }
  if (!scanner.take(closer)) scanner.fail(`\`,\` or ${quote(closer)}`, hint);
  return closer === "}" ? Object.fromEntries(entries) : entries.map(([, value]) => value);
}
