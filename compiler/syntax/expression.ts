// The parser of expressions: acorn reads the JavaScript, and what is inside the subset becomes a smaller tree.

import { type AnyNode, Parser } from "acorn";
import type { BinaryOperator } from "../../runtime/contract/expression.js";
import { propertiesOf } from "../../runtime/support/unknown.js";
import type { Code } from "../diagnostics/codes.js";
import type { Locatable } from "../diagnostics/source.js";
import { digits, lookalikeHint, quote } from "../diagnostics/wording.js";
import { MAX_EXPRESSION_CHARS, MAX_EXPRESSION_DEPTH } from "../model/limits.js";
import type { Place } from "./place.js";

/** A text, and where each stretch of it stands in its file. */
export interface SourceText {
  readonly text: string;
  readonly file: string;
  span(start: number, end: number): Locatable;
}

/** The string at a place in a YAML file. */
export function textAt(text: string, place: Place): SourceText {
  return { text, file: place.source.path, span: (start, end) => place.within(start, end) };
}

/** Something that the user wrote, and where. */
export interface Written {
  readonly text: string;
  readonly at: Locatable;
}

export type Scalar = string | number | boolean | null;

export type Node = Written &
  (
    | { readonly kind: "literal"; readonly value: Scalar }
    | { readonly kind: "name" }
    | { readonly kind: "member"; readonly target: Node; readonly key: Node; readonly isGuarded: boolean }
    | { readonly kind: "list"; readonly items: readonly Node[] }
    | { readonly kind: "object"; readonly members: readonly { readonly key: Written; readonly value: Node }[] }
    | { readonly kind: "unary"; readonly operator: "!" | "-" | "+"; readonly operand: Node }
    | { readonly kind: "binary"; readonly operator: Operator; readonly left: Node; readonly right: Node }
    | { readonly kind: "conditional"; readonly test: Node; readonly whenTrue: Node; readonly whenFalse: Node }
    | {
        readonly kind: "call";
        readonly target: Node;
        readonly method: Written;
        readonly operands: readonly Node[];
        readonly isGuarded: boolean;
      }
    | { readonly kind: "arrow"; readonly parameters: readonly Written[]; readonly body: Node }
    /** Only a YAML value has these: a `$text`, and a part whose mistake has been reported. */
    | { readonly kind: "template"; readonly source: SourceText }
    | { readonly kind: "broken" }
  );

export type NodeOf<Kind extends Node["kind"]> = Extract<Node, { kind: Kind }>;

type Operator = BinaryOperator | "===" | "!==";

/** Why a text is not an expression, or not a template. */
export class SyntaxProblem extends Error {
  readonly at: Locatable;
  readonly hint: string;
  readonly code: Code;
  /** Whether the text is not even JavaScript, so that it may have been meant as plain words. */
  isUnreadable = false;

  constructor(at: Locatable, message: string, hint: string, code: Code = "invalid-expression") {
    super(message);
    this.at = at;
    this.hint = hint;
    this.code = code;
  }
}

const CONSTANTS = new Map<string, Scalar>([
  ["true", true],
  ["false", false],
  ["null", null],
]);

/** Whether a word can stand in an expression as a name. */
export function isIdentifier(word: string): boolean {
  return /^[\p{ID_Start}_$][\p{ID_Continue}$]*$/u.test(word) && !CONSTANTS.has(word);
}

/** The words of a text that an expression may read as names, whether or not it parses. */
export function possibleNames(text: string): string[] {
  return [...new Set(text.match(/(?<![.\p{ID_Continue}$])[\p{ID_Start}_$][\p{ID_Continue}$]*/gu))];
}

const PLAIN_PATH = /^[A-Za-z_$][\w$]*(?:\.[A-Za-z_$][\w$]*){0,16}$/;

/** Parses a stretch of a text, by default all of it. Throws a `SyntaxProblem` for the first mistake. */
export function parseExpression(source: SourceText, start = 0, end = source.text.length): Node {
  const padded = source.text.slice(start, end);
  const text = padded.trim();
  const offset = start + padded.length - padded.trimStart().length;
  const own: SourceText = { text, file: source.file, span: (from, to) => source.span(offset + from, offset + to) };
  if (text === "")
    throw new SyntaxProblem(
      own.span(0, 1),
      "This expression is empty.",
      "YAML removes one pair of quotes. For empty text, write `'\"\"'`.",
    );
  if (text.length > MAX_EXPRESSION_CHARS) {
    const message = `This expression has more than ${digits(MAX_EXPRESSION_CHARS)} characters.`;
    throw new SyntaxProblem(own.span(0, 1), message, "Split it, or move the work to a function.", "limit-exceeded");
  }
  // Most expressions are plain paths, and a project that has no others never loads acorn.
  if (PLAIN_PATH.test(text)) return plainPath(own, text.length);
  refuseBareDate(own);
  return new Subset(own).node(readJavaScript(own), 1);
}

/** A quoted text, or else in group 1 a date such as `2024-10-15`, `2024/10/15`, `10/15/2024` or a whole `2024-10`. */
const TEXT_OR_DATE =
  /"(?:\\.|[^"\\])*"?|'(?:\\.|[^'\\])*'?|(?<![\w$.*/-])((?:19|20)\d\d([-/])[01]?\d\2[0-3]?\d(?:[T ]\d\d:[\d:.+Z-]+)?|[0-3]?\d([-/])[0-3]?\d\3(?:19|20)\d\d|^(?:19|20)\d\d-[01]\d$)(?![\d.])/g;

/** JavaScript would subtract or divide the parts of a date. */
function refuseBareDate({ text, span }: SourceText): void {
  if (!/\d[-/]\d/.test(text)) return;
  for (const { 1: date, index } of text.matchAll(TEXT_OR_DATE)) {
    if (date === undefined) continue;
    const fixed = date === text ? `{ $text: ${date} }` : `"${date}"`;
    const hint = `For a date, write ${quote(fixed)}. For arithmetic, put spaces around the signs.`;
    throw new SyntaxProblem(
      span(index, index + date.length),
      `An expression reads ${quote(date)} as arithmetic.`,
      hint,
    );
  }
}

/** The expression of a text that is one `{{placeholder}}` and nothing else. */
export function solePlaceholder(text: string): string | undefined {
  return /^\$?\{\{([^{}#]+)\}\}$/.exec(text)?.[1]?.trim() || undefined;
}

function plainPath(source: SourceText, end: number): Node {
  const written = { text: source.text.slice(0, end), at: source.span(0, end) };
  const dot = written.text.lastIndexOf(".");
  if (dot < 0) {
    const value = CONSTANTS.get(written.text);
    return value === undefined ? { ...written, kind: "name" } : { ...written, kind: "literal", value };
  }
  const value = written.text.slice(dot + 1);
  const key: Node = { kind: "literal", value, text: value, at: source.span(dot + 1, end) };
  return { ...written, kind: "member", target: plainPath(source, dot), key, isGuarded: false };
}

const SUBSET_HINT = "An expression has literals, paths, operators, and a few methods of strings and lists.";
const FUNCTION_HINT = "Do this in a function, and use its result.";

/** What to write in place of a word or sign of JavaScript, or of another language. */
const INSTEAD: ReadonlyMap<string, string> = new Map([
  ["and", "Write `&&`."],
  ["or", "Write `||`."],
  ["not", "Write `!`, and put the whole expression in quotes."],
  ["is", "Write `==`."],
  ["in", "Write `list.includes(item)`, or `map[key] != null`."],
  ["if", "Write `condition ? a : b`."],
  ["typeof", "Types are known at build time. To tell the members of a union apart, test a tag."],
  ["instanceof", "To tell the members of a union apart, test a tag."],
  ["new", `Nothing in an expression reaches a global or the clock. ${FUNCTION_HINT}`],
  ["await", "An expression waits for nothing. Remove it."],
  ["function", "Write an arrow, as in `item => item.id`."],
  ["delete", "An expression changes nothing."],
  ["void", "Write `null`."],
  ["&", "Write `&&`."],
  ["|", "Write `||`. There are no filters: call a method, as in `name.trim()`."],
]);

/** Made on first use, since that is what loads acorn. */
let withoutKeywords: Pick<typeof Parser, "parseExpressionAt"> | undefined;

function readJavaScript(source: SourceText): AnyNode {
  const { text } = source;
  const onComment = (_isBlock: boolean, _text: string, start: number): never => {
    throw unreadable(source, start);
  };
  // With no other keywords, an input may be called `class` or `default`.
  withoutKeywords ??= class extends Parser {
    keywords = /^(?:true|false|null)$/;
  };
  let node: AnyNode;
  try {
    const options = { ecmaVersion: 2022, preserveParens: true, allowReserved: true, onComment } as const;
    node = withoutKeywords.parseExpressionAt(text, 0, options);
  } catch (error) {
    if (error instanceof SyntaxProblem) throw error;
    const { pos, message } = propertiesOf(error);
    if (typeof pos !== "number" || /stack space/.test(String(message))) throw tooDeep(source.span(0, 1));
    throw unreadable(source, pos, String(message));
  }
  if (node.end < text.length) throw unreadable(source, node.end + text.slice(node.end).search(/\S/));
  return node;
}

function unreadable(source: SourceText, offset: number, reason = ""): SyntaxProblem {
  const { text } = source;
  const problem = (start: number, length: number, message: string, hint: string): SyntaxProblem =>
    new SyntaxProblem(source.span(start, start + length), message, hint);
  if (reason.includes("cannot be mixed")) {
    return problem(offset, 2, "`??` cannot stand beside `&&` or `||`.", "Put parentheses around one of the two.");
  }
  const template = /\$?\{\{|\$\{/.exec(text);
  const token = /^(?:[\p{L}\p{N}_$]+|\/[/*]|\S)/u.exec(text.slice(offset))?.[0];
  const before = /(?<![\w$.])([a-z]+)(?:\s*\([\w\s,]*\))?\s*$/.exec(text.slice(Math.max(0, offset - 80), offset));
  const word = before?.[1];
  let found: SyntaxProblem;
  if (template && template.index <= offset) {
    const sole = solePlaceholder(text);
    const hint = sole ? `Write ${quote(sole)} alone.` : "Write each name alone, without its braces.";
    found = problem(template.index, template[0].length, `An expression needs no ${quote(template[0])}.`, hint);
  } else if (reason.startsWith("Unterminated string")) {
    found = problem(offset, 1, "This quote is never closed.", "Close it on the same line.");
  } else if (token === undefined) {
    const hint = "Finish it, and close every bracket. If it has a ` #`, put it in quotes: YAML starts a comment there.";
    found = problem(text.length - 1, 1, "This expression ends too early.", hint);
  } else if (word !== undefined && INSTEAD.has(word) && !INSTEAD.has(token)) {
    const start = offset - (before?.[0].length ?? 0);
    found = problem(start, word.length, `An expression cannot use ${quote(word)}.`, INSTEAD.get(word) ?? "");
  } else {
    const hint = lookalikeHint(text.slice(offset, offset + 1)) ?? INSTEAD.get(token) ?? SUBSET_HINT;
    found = problem(offset, token.length, `${quote(token)} does not fit here in an expression.`, hint);
  }
  found.isUnreadable = true;
  return found;
}

function tooDeep(at: Locatable): SyntaxProblem {
  const message = `This expression is nested more than ${MAX_EXPRESSION_DEPTH} levels deep.`;
  return new SyntaxProblem(at, message, "Split it. For many alternatives, use `includes` on a list.", "limit-exceeded");
}

const OPERATORS: readonly Operator[] = [
  ...(["&&", "||", "??", "==", "!=", "===", "!=="] as const),
  ...(["<", "<=", ">", ">=", "+", "-", "*", "/", "%", "**"] as const),
];

const OUTSIDE_SUBSET: { readonly [Type in AnyNode["type"]]?: readonly [what: string, hint: string] } = {
  AssignmentExpression: ["an assignment", "To compare, write `==`. An expression changes nothing."],
  UpdateExpression: ["`++` or `--`", "An expression changes nothing. Write `count + 1`."],
  SequenceExpression: ["a comma here", "For a list, write `[a, b]`."],
  TemplateLiteral: ["backticks", "Join strings with `+`, or write the value as `{ $text: 'Hello {{name}}' }`."],
  SpreadElement: ["a spread", "Join lists with `concat`, and name each field of an object."],
  BlockStatement: ["a block", "An arrow gives one expression. Put an object in parentheses: `x => ({ id: x })`."],
  ArrowFunctionExpression: ["an arrow here", "An arrow goes straight into a method, as in `items.map(x => x.id)`."],
};

/** Converts acorn's tree, and refuses what is outside the subset. */
class Subset {
  readonly #source: SourceText;

  constructor(source: SourceText) {
    this.#source = source;
  }

  node(node: AnyNode, depth: number): Node {
    const written = this.#written(node);
    if (depth > MAX_EXPRESSION_DEPTH) throw tooDeep(this.#source.span(0, 1));
    const inner = (part: AnyNode): Node => this.node(part, depth + 1);
    switch (node.type) {
      case "ParenthesizedExpression":
      case "ChainExpression":
        return inner(node.expression);
      case "Identifier":
        return { ...written, text: node.name, kind: "name" };
      case "Literal": {
        const { value } = node;
        if (node.regex)
          return this.#refuse(node, "a regular expression", "Use `includes`, `startsWith` or `endsWith`.");
        const isJson = typeof value === "number" ? Number.isFinite(value) : typeof value !== "bigint";
        if (!isJson) return this.#refuse(node, "this number", "JSON cannot hold it.");
        if (/^0\d/.test(written.text)) return this.#refuse(node, "a number with a leading zero", "Remove the zero.");
        const isScalar = typeof value === "string" || typeof value === "number" || typeof value === "boolean";
        return { ...written, kind: "literal", value: isScalar ? value : null };
      }
      case "MemberExpression": {
        const key = node.computed ? inner(node.property) : this.#key(node.property);
        return { ...written, kind: "member", target: inner(node.object), key, isGuarded: node.optional };
      }
      case "ArrayExpression": {
        const items = node.elements.map((item) =>
          inner(item ?? this.#refuse(node, "a gap in a list", "Remove a comma.")),
        );
        return { ...written, kind: "list", items };
      }
      case "ObjectExpression":
        return { ...written, kind: "object", members: this.#members(node.properties, inner) };
      case "UnaryExpression": {
        const { operator } = node;
        if (operator !== "!" && operator !== "-" && operator !== "+") return this.#refuse(node, quote(operator));
        const operand = inner(node.argument);
        return operator === "-" && operand.kind === "literal" && typeof operand.value === "number"
          ? { ...written, kind: "literal", value: 0 - operand.value }
          : { ...written, kind: "unary", operator, operand };
      }
      case "BinaryExpression":
      case "LogicalExpression": {
        const operator = OPERATORS.find((known) => known === node.operator);
        if (operator) return { ...written, kind: "binary", operator, left: inner(node.left), right: inner(node.right) };
        const start = this.#source.text.indexOf(node.operator, node.left.end);
        const sign = { start, end: start + node.operator.length };
        return this.#refuse(sign, quote(node.operator), INSTEAD.get(node.operator));
      }
      case "ConditionalExpression": {
        const [test, whenTrue, whenFalse] = [inner(node.test), inner(node.consequent), inner(node.alternate)];
        return { ...written, kind: "conditional", test, whenTrue, whenFalse };
      }
      case "CallExpression": {
        const { callee } = node;
        if (callee.type !== "MemberExpression" || callee.computed || node.optional) {
          const { text } = this.#written(callee);
          const hint = INSTEAD.get(text) ?? `It can call only methods of strings and lists. ${FUNCTION_HINT}`;
          throw new SyntaxProblem(this.#written(callee).at, `An expression cannot call ${quote(text)}.`, hint);
        }
        const [target, method] = [inner(callee.object), this.#written(callee.property)];
        const operands = node.arguments.map((operand) => this.#operand(operand, inner));
        return { ...written, kind: "call", target, method, operands, isGuarded: callee.optional };
      }
      default:
        return this.#refuse(node, ...(OUTSIDE_SUBSET[node.type] ?? ["this", SUBSET_HINT]));
    }
  }

  #operand(node: AnyNode, inner: (part: AnyNode) => Node): Node {
    if (node.type !== "ArrowFunctionExpression") return inner(node);
    if (node.async) this.#refuse(node, "`async`", "Remove it.");
    const parameters = node.params.map((parameter, index) =>
      parameter.type === "Identifier" && index < 2
        ? { ...this.#written(parameter), text: parameter.name }
        : this.#refuse(parameter, "this parameter", "An arrow names the item, and then perhaps its index."),
    );
    return { ...this.#written(node), kind: "arrow", parameters, body: inner(node.body) };
  }

  #members(properties: readonly AnyNode[], inner: (part: AnyNode) => Node): NodeOf<"object">["members"] {
    const seen = new Set<string>();
    return properties.map((property) => {
      if (property.type === "SpreadElement") inner(property);
      if (property.type !== "Property" || property.computed || property.method || property.kind !== "init") {
        return this.#refuse(property, "this kind of field", "Write `name: value`.");
      }
      const { at, value } = this.#key(property.key);
      const text = String(value);
      if (seen.has(text)) throw new SyntaxProblem(at, `The field ${quote(text)} is set twice.`, "Remove one.");
      seen.add(text);
      return { key: { text, at }, value: inner(property.value) };
    });
  }

  #key(node: AnyNode): NodeOf<"literal"> {
    if (node.type !== "Identifier" && node.type !== "Literal") return this.#refuse(node, "a private name");
    const value = node.type === "Identifier" ? node.name : String(node.value);
    return { ...this.#written(node), kind: "literal", value };
  }

  #written({ start, end }: { start: number; end: number }): Written {
    return { text: this.#source.text.slice(start, end), at: this.#source.span(start, end) };
  }

  #refuse(range: { start: number; end: number }, what: string, hint = SUBSET_HINT): never {
    throw new SyntaxProblem(this.#written(range).at, `An expression cannot use ${what}.`, hint);
  }
}
