// The grammar of docs/signatures.md. What the words mean is decided in analysis/types/lowering.ts.
import { lookalikeHint, quote } from "../diagnostics/wording.js";
import { MAX_NESTING } from "../model/limits.js";

export interface FieldNode {
  readonly name: Token;
  readonly optional: Token | undefined;
  readonly internal: Token | undefined;
  readonly type: TypeNode;
  readonly description: string | undefined;
}

export interface TypeNode {
  readonly name: Token;
  readonly isArray: boolean;
  readonly modifiers: readonly ModifierNode[];
  /** Set for `object{...}`. */
  readonly fields?: readonly FieldNode[];
  /** Set for `class`. */
  readonly labels?: Token;
  readonly labelNotes?: readonly { readonly label: Token; readonly note: string }[];
}

export interface ModifierNode {
  readonly name: Token;
  readonly value?: Token | undefined;
  /** What a pattern means, in words. */
  readonly note?: string | undefined;
}

export interface SignatureNode {
  readonly description: string | undefined;
  readonly inputs: readonly FieldNode[];
  readonly arrow: Token;
  readonly outputs: readonly FieldNode[];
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
const CLASS_START = /^\s*class\s*["']/;
const EXAMPLE = "A signature looks like `question:string -> answer:string`.";

/** Each of these throws `SignatureError` at the first break in the grammar. */
export function parseSignature(text: string): SignatureNode {
  const scanner: Scanner = new Scanner(text);
  const description = scanner.quoted()?.text;
  const inputs = fields(scanner, 1, "->");
  const arrow = scanner.take("->") ?? scanner.fail("`,` or `->`", EXAMPLE);
  return { description, inputs, arrow, outputs: lastFields(scanner) };
}

export function parseFieldList(text: string): DeclarationNode {
  const scanner = new Scanner(text);
  const description = scanner.quoted()?.text;
  const name = { text: "object", start: 0, end: text.length };
  return { description, type: { name, isArray: false, modifiers: [], fields: lastFields(scanner) } };
}

/** A named type: a field list, or `class "a, b"`. */
export function parseDeclaration(text: string): DeclarationNode {
  if (!CLASS_START.test(text)) return parseFieldList(text);
  const scanner = new Scanner(text);
  const declared = { type: type(scanner, 1), description: scanner.quoted()?.text };
  if (!scanner.isDone) scanner.fail("the end", 'A named class looks like `class "a, b"`.');
  return declared;
}

/** One type with an optional description, such as `Item[]`. */
export function parseType(text: string): DeclarationNode {
  const scanner = new Scanner(text);
  const declared = { type: type(scanner, 1), description: scanner.quoted()?.text };
  if (!scanner.isDone) scanner.fail("the end", 'A type looks like `string`, `Item[]` or `class "a, b"`.');
  return declared;
}

function lastFields(scanner: Scanner): FieldNode[] {
  const list = fields(scanner, 1);
  if (!scanner.isDone) scanner.fail("`,` or the end", "Put a comma between fields, and quotes around a description.");
  return list;
}

function fields(scanner: Scanner, depth: number, closer?: string): FieldNode[] {
  const list: FieldNode[] = [];
  while (!scanner.isDone && !(closer && scanner.sees(closer))) {
    list.push(field(scanner, depth));
    if (!scanner.take(",")) break;
  }
  return list;
}

function field(scanner: Scanner, depth: number): FieldNode {
  const name = scanner.match(NAME) ?? scanner.fail("a field's name", "A field looks like `name:type`.");
  if (!/^[a-zA-Z_]\w*$/.test(name.text) || name.text === "__proto__") {
    const hint = "A name has ASCII letters, digits and `_`, does not start with a digit, and is not `__proto__`.";
    throw new SignatureError(name, `${quote(name.text)} cannot be a field's name.`, hint);
  }
  const first = scanner.take("!");
  const optional = scanner.take("?");
  const internal = first ?? scanner.take("!");
  const declared = scanner.take(":")
    ? type(scanner, depth)
    : { name: { ...name, text: "string" }, isArray: false, modifiers: [] };
  if (scanner.sees("?") || scanner.sees("!"))
    scanner.fail("`,`", `Put it once, after the name: \`${name.text}?:type\`.`);
  return { name, optional, internal, type: declared, description: scanner.quoted()?.text };
}

function type(scanner: Scanner, depth: number): TypeNode {
  const name = scanner.match(TYPE_NAME) ?? scanner.fail("a type", "For example `string`, `number` or `object{ id }`.");
  if (name.text === "class") return classType(scanner, name);
  if (name.text === "object" && scanner.take("{")) {
    if (depth >= MAX_NESTING) {
      throw new SignatureError(
        name,
        `This is nested more than ${MAX_NESTING} levels deep.`,
        "Flatten it.",
        "limit-exceeded",
      );
    }
    const members = fields(scanner, depth + 1, "}");
    if (!scanner.take("}")) scanner.fail("`,` or `}`", "Close the object with `}`.");
    return { name, fields: members, modifiers: [], isArray: brackets(scanner) };
  }
  const modifiers = parenthesised(scanner, modifier);
  const isArray = brackets(scanner);
  if (scanner.sees("(")) scanner.fail("`,`", "Modifiers come once, before the brackets: `string(min 1)[]`.");
  return { name, modifiers, isArray };
}

function classType(scanner: Scanner, name: Token): TypeNode {
  const isArray = brackets(scanner);
  const labels = scanner.quoted() ?? scanner.fail("the labels in quotes", 'A class looks like `class "low, high"`.');
  const hint = 'Explain a label like this: `class "low, high"(low "can wait")`.';
  const labelNotes = parenthesised(scanner, () => ({
    label: scanner.quoted() ?? scanner.match(WORD) ?? scanner.fail("a label", hint),
    note: (scanner.quoted() ?? scanner.fail("an explanation in quotes", hint)).text,
  }));
  if (scanner.sees("[")) scanner.fail("`,`", 'The brackets come before the labels: `class[] "a, b"`.');
  return { name, isArray, modifiers: [], labels, labelNotes };
}

function brackets(scanner: Scanner): boolean {
  if (!scanner.take("[")) return false;
  if (!scanner.take("]")) scanner.fail("`]`", "A list is `string[]`. Bound its length with `string(maxItems 3)[]`.");
  if (scanner.sees("[")) scanner.fail("`,`", "For a list of lists, wrap the inner one: `object{ row:number[] }[]`.");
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
  const name = scanner.match(WORD) ?? scanner.fail("a modifier", "Modifiers look like `(min 1, max 5)`.");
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
    default:
      // A value after an unknown word is kept, so that analysis can name the modifier that was meant.
      return { name, value: scanner.quoted() ?? scanner.match(WORD) };
  }
}

/** A piece of a signature, with its offsets in the signature's text. */
export interface Token {
  readonly text: string;
  readonly start: number;
  readonly end: number;
}

export class SignatureError extends Error {
  readonly token: Token;
  readonly hint: string;
  readonly code: "invalid-signature" | "limit-exceeded";

  constructor(token: Token, message: string, hint: string, code: SignatureError["code"] = "invalid-signature") {
    super(message);
    this.token = token;
    this.hint = hint;
    this.code = code;
  }
}

const SPACE = /\s*/y;
const NEXT_TOKEN = /->|[\p{L}\p{N}_]+|./suy;

/** Reads tokens on demand, since what counts as a word depends on where it stands. Whitespace is skipped. */
export class Scanner {
  readonly #text: string;
  #offset = 0;

  constructor(text: string) {
    this.#text = text;
    this.#moveTo(0);
  }

  get isDone(): boolean {
    return this.#offset >= this.#text.length;
  }

  sees(symbol: string): boolean {
    return this.#text.startsWith(symbol, this.#offset);
  }

  take(symbol: string): Token | undefined {
    return this.sees(symbol) ? this.#token(symbol, this.#offset + symbol.length) : undefined;
  }

  /** `pattern` must be sticky. */
  match(pattern: RegExp): Token | undefined {
    pattern.lastIndex = this.#offset;
    if (!pattern.test(this.#text)) return undefined;
    return this.#token(this.#text.slice(this.#offset, pattern.lastIndex), pattern.lastIndex);
  }

  /** A backslash escapes a quote or a backslash, and is otherwise kept. */
  quoted(): Token | undefined {
    const start = this.#offset;
    const mark = this.#text[start];
    if (mark !== '"' && mark !== "'") return undefined;
    for (let index = start + 1; index < this.#text.length; index++) {
      if (this.#text[index] === "\\") index++;
      else if (this.#text[index] === mark) {
        return this.#token(this.#text.slice(start + 1, index).replace(/\\(["'\\])/g, "$1"), index + 1);
      }
    }
    const token = { text: mark, start, end: this.#text.length };
    throw new SignatureError(token, "This quote is never closed.", `End the text with ${mark}.`);
  }

  fail(expected: string, hint: string): never {
    const start = this.#offset;
    const token = this.match(NEXT_TOKEN) ?? { text: "", start, end: start };
    const found = token.text === "" ? "the text ends" : `found ${quote(token.text)}`;
    throw new SignatureError(token, `Expected ${expected}, but ${found}.`, lookalikeHint(token.text) ?? hint);
  }

  #token(text: string, end: number): Token {
    const start = this.#offset;
    this.#moveTo(end);
    return { text, start, end };
  }

  #moveTo(offset: number): void {
    SPACE.lastIndex = offset;
    SPACE.test(this.#text);
    this.#offset = SPACE.lastIndex;
  }
}
