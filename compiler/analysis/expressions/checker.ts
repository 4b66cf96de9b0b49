// The type checker of expressions: names, paths, operators, lists and objects. It lowers as it checks.

import type { Expression } from "../../../runtime/contract/expression.js";
import type { Reporter } from "../../diagnostics/reporter.js";
import type { Locatable } from "../../diagnostics/source.js";
import { didYouMean, digits, listOf, quote } from "../../diagnostics/wording.js";
import { MAX_EXPANDED_VALUES, MAX_VALUE_DEPTH } from "../../model/limits.js";
import { membersOf, type Schema, TYPE_TAG } from "../../model/schemas.js";
import { type Node, type NodeOf, possibleNames, type SourceText } from "../../syntax/expression.js";
import { type Piece, parseTemplate } from "../../syntax/template.js";
import { Notes } from "../mentions.js";
import { fits } from "../types/assignability.js";
import { checkList, checkObject } from "./collections.js";
import { CONDITION, type Expected, incomparable, mismatch, needs } from "./expectation.js";
import { checkMember, checkMethodCall } from "./members.js";
import {
  bothHold,
  comparisonOutcomes,
  eitherHolds,
  flagOutcomes,
  NO_OUTCOMES,
  narrowedEntry,
  type Outcomes,
  pathOf,
  swapped,
} from "./narrowing.js";
import { withQualifiedNames } from "./qualified-names.js";
import { isType, type Refusal, type Scope, scopeOf } from "./scope.js";
import {
  BOOLEAN,
  extentOf,
  INTEGER,
  itemSchema,
  joinTypes,
  labelsIn,
  literalSchema,
  NULL,
  NUMBER,
  present,
  STRING,
  unionOf,
  type ValueType,
  withoutNull,
} from "./value-types.js";

/** One use of a name in scope, with the constant keys that follow it. */
export interface Read {
  readonly name: string;
  readonly keys: readonly (string | number)[];
  /** The name itself. */
  readonly at: Locatable;
}

export interface Typed {
  readonly expression: Expression;
  /** Undefined after a mistake, which has been reported. */
  readonly type: ValueType | undefined;
  /** For a condition: the types that it narrows when it is true, and when it is false. */
  readonly outcomes?: Outcomes | undefined;
}

export interface Checked extends Typed {
  readonly reads: readonly Read[];
}

export const BROKEN: Typed = { expression: null, type: undefined };

/** Words of other languages, and globals, that are not names here. */
const FOREIGN_NAMES: readonly (readonly [RegExp, string])[] = [
  [/^(undefined|None|nil)$/, "Write `null`. `x == null` also holds when `x` is absent."],
  [/^(True|False)$/, "Write `true` and `false` in lower case."],
  [/^else$/, "`{{else}}` belongs between `{{#if condition}}` and `{{/if}}`."],
  [
    /^(Math|Date|JSON|Object|Array|Number|String|process|globalThis|NaN|Infinity)$/,
    "Nothing in an expression reaches a global or the clock. Do this in a function, and use its result.",
  ],
];

/** Checks the nodes of one expression, template or value. */
export class Checker {
  readonly reads: Read[] = [];
  /** The parameters of the enclosing arrows, by slot. */
  readonly slots: (string | undefined)[] = [];
  /** The nodes that are a whole YAML string, where a word may have been meant as text. */
  readonly bareValues = new Set<Node>();
  /** Whether any mistake was reported. */
  hasFailed = false;
  readonly notes: Notes | undefined;
  readonly #reporter: Reporter;

  constructor(reporter: Reporter, file: string) {
    this.notes = Notes.on(file, reporter);
    this.#reporter = reporter;
  }

  /** Reports a mistake, and returns the result that stands for a broken expression. */
  refuse(at: Locatable, { code, message, ...details }: Refusal): Typed {
    this.hasFailed = true;
    this.#reporter.report(code, at, message, details);
    return BROKEN;
  }

  /** With `expected`, a mismatch is reported at the innermost part that causes it. */
  check(node: Node, scope: Scope, expected?: Expected): Typed {
    const typed = this.#check(node, scope, expected);
    this.notes?.operation(node, typed.type);
    return typed;
  }

  #check(node: Node, scope: Scope, expected: Expected | undefined): Typed {
    if (node.kind === "list") return this.#bounded(node, checkList(this, node, scope, expected));
    if (node.kind === "object") return this.#bounded(node, checkObject(this, node, scope, expected));
    if (node.kind === "conditional") return this.#conditional(node, scope, expected);
    if (node.kind === "binary" && node.operator === "??") return this.#fallback(node, scope, expected);
    return this.verify(node, this.#infer(node, scope, expected), expected);
  }

  #bounded(node: Node, typed: Typed): Typed {
    const { size, depth } = extentOf(typed.type?.schema ?? NULL);
    if (size <= MAX_EXPANDED_VALUES && depth <= MAX_VALUE_DEPTH) return typed;
    const excess = depth > MAX_VALUE_DEPTH ? `${MAX_VALUE_DEPTH} levels` : `${digits(MAX_EXPANDED_VALUES)} parts`;
    const message = `The type of this value has more than ${excess}.`;
    return this.refuse(node.at, { code: "limit-exceeded", message, hint: "Build it from fewer, or smaller, values." });
  }

  /** Returns `typed` if it fits `expected`, and otherwise reports the mismatch. */
  verify(node: Node, typed: Typed, expected: Expected | undefined): Typed {
    if (expected && typed.type) this.notes?.passing(typed.type.schema, expected.schema);
    if (expected && node.kind === "literal") this.notes?.labels(String(node.value), expected.schema);
    const refusal = expected && typed.type && mismatch(node, typed.type, expected);
    return refusal ? this.refuse(node.at, refusal) : typed;
  }

  condition(node: Node, scope: Scope): Typed & { readonly outcomes: Outcomes } {
    const typed = this.check(node, scope, CONDITION);
    const { type, outcomes = type ? flagOutcomes(node, scope) : NO_OUTCOMES } = typed;
    return { ...typed, outcomes };
  }

  /** The scopes in which a condition holds, and does not. A broken one may have been meant to narrow what it reads. */
  branches(node: Node, scope: Scope): { test: Typed & { readonly outcomes: Outcomes }; yes: Scope; no: Scope } {
    const test = this.condition(node, scope);
    if (test.type)
      return { test, yes: scopeOf(test.outcomes.whenTrue, scope), no: scopeOf(test.outcomes.whenFalse, scope) };
    const names = testedNames(node, scope);
    const unsure = scopeOf(
      names.map((name) => [name, "broken"]),
      scope,
    );
    return { test, yes: unsure, no: unsure };
  }

  template(source: SourceText, scope: Scope): Typed & { readonly pieces: readonly Piece<Checked>[] } {
    this.notes?.template();
    const parsed = parseTemplate(source);
    for (const { at, code, message, hint } of parsed.problems) this.refuse(at, { code, message, hint });
    const pieces = this.#pieces(parsed.pieces, scope);
    const expression = lowerPieces(pieces);
    const schema = typeof expression === "string" ? literalSchema(expression) : STRING;
    return { expression, type: present(schema), pieces };
  }

  #pieces(pieces: readonly Piece<Node>[], scope: Scope): Piece<Checked>[] {
    return pieces.map((piece) => {
      if (piece.kind === "text") return piece;
      const first = this.reads.length;
      if (piece.kind === "insert") {
        const value = this.#insert(withQualifiedNames(piece.value, scope), scope);
        return { ...piece, value: { ...value, reads: this.reads.slice(first) } };
      }
      const { test, yes, no } = this.branches(withQualifiedNames(piece.condition, scope), scope);
      const condition = { ...test, reads: this.reads.slice(first) };
      const [whenTrue, whenFalse] = [this.#pieces(piece.whenTrue, yes), this.#pieces(piece.whenFalse, no)];
      return { ...piece, condition, whenTrue, whenFalse };
    });
  }

  #insert(node: Node, scope: Scope): Typed {
    const typed = this.check(node, scope);
    const isMedia = (member: Schema): boolean =>
      (member.type === "array" ? itemSchema(member) : member)[TYPE_TAG] === "media";
    if (!typed.type || !membersOf(typed.type.schema).some(isMedia)) return typed;
    const message = `${quote(node.text)} is media, and a template holds only text.`;
    const hint = "Remove it here. A model gets media as a file beside the other inputs.";
    return this.refuse(node.at, { code: "type-mismatch", message, hint });
  }

  #infer(node: Exclude<Node, NodeOf<"list" | "object" | "conditional">>, scope: Scope, expected?: Expected): Typed {
    switch (node.kind) {
      case "broken":
        this.hasFailed = true;
        return BROKEN;
      case "literal":
        return { expression: node.value, type: present(literalSchema(node.value)) };
      case "template":
        return this.template(node.source, scope);
      case "name":
        return this.#name(node, scope, expected);
      case "member":
        return this.#path(node, scope);
      case "call":
        return this.#bounded(node, checkMethodCall(this, node, scope));
      case "unary":
        return this.#unary(node, scope);
      case "binary":
        return this.#binary(node, scope);
      case "arrow":
        return this.refuse(node.at, {
          code: "invalid-expression",
          message: "This method takes no arrow here.",
          hint: "`map`, `filter`, `flatMap`, `find`, `some` and `every` each take one.",
        });
    }
  }

  #name(node: Node, scope: Scope, expected: Expected | undefined): Typed {
    const { text: name, at } = node;
    const binding = scope.lookup(name);
    this.notes?.name(node, scope);
    const slot = this.slots.lastIndexOf(name);
    if (binding !== undefined && slot < 0) this.reads.push({ name, keys: [], at });
    if (isType(binding)) {
      const lowered = slot < 0 ? scope.lower?.(name) : (["arg", slot] as const);
      return { expression: lowered === undefined ? ["var", name] : lowered, type: binding };
    }
    if (binding === "broken") return this.#infer({ ...node, kind: "broken" }, scope);
    const message = scope.unknown?.(name) ?? `There is no ${quote(name)} here.`;
    const hint = (): string => {
      const names = [...scope.names()];
      const isLabel = expected && labelsIn(expected.schema).includes(name);
      const asText = this.bareValues.has(node)
        ? `If it is text, write ${quote(`{ $text: ${name} }`)}.`
        : isLabel && `If it is text, write ${quote(`"${name}"`)}.`;
      const known = names.length > 0 ? `An expression here can read ${listOf(names)}.` : undefined;
      const meant = FOREIGN_NAMES.find(([pattern]) => pattern.test(name))?.[1] ?? didYouMean(name, names);
      return [meant, asText, !meant && known].filter(Boolean).join(" ") || "There is nothing to read here.";
    };
    return this.refuse(at, binding ?? { code: "unknown-variable", message, hint });
  }

  #path(node: NodeOf<"member">, scope: Scope): Typed {
    const first = this.reads.length;
    const typed = checkMember(this, node, scope);
    const [read, path] = [this.reads[first], pathOf(node)];
    if (read && path) this.reads[first] = { ...read, keys: path.slice(1) };
    return typed.type ? { ...typed, type: narrowedEntry(node, typed.expression, typed.type, scope) } : typed;
  }

  #unary({ operator, operand }: NodeOf<"unary">, scope: Scope): Typed {
    if (operator === "!") {
      const { expression, type, outcomes } = this.condition(operand, scope);
      return { expression: ["!", expression], type: type && present(BOOLEAN), outcomes: swapped(outcomes) };
    }
    const { expression, type } = this.check(operand, scope, needs(`the operand of ${quote(operator)}`, NUMBER));
    return {
      expression: operator === "-" ? ["negate", expression] : expression,
      type: type && present(fits(type.schema, INTEGER) ? INTEGER : NUMBER),
    };
  }

  #conditional(node: NodeOf<"conditional">, scope: Scope, expected: Expected | undefined): Typed {
    const { test, yes, no } = this.branches(node.test, scope);
    const [one, other] = [this.check(node.whenTrue, yes, expected), this.check(node.whenFalse, no, expected)];
    const type = test.type && one.type && other.type && joinTypes([one.type, other.type]);
    return { expression: ["if", test.expression, one.expression, other.expression], type };
  }

  #fallback(node: NodeOf<"binary">, scope: Scope, expected: Expected | undefined): Typed {
    const found = this.check(node.left, scope);
    const kept = found.type && present(withoutNull(found.type.schema));
    const left = this.verify(node.left, { ...found, type: kept }, expected);
    const right = this.check(node.right, scope, left.type && expected);
    const isFlag = node.right.kind === "literal" && node.right.value === false;
    return {
      expression: ["??", left.expression, right.expression],
      type: left.type && right.type && joinTypes([left.type, right.type]),
      outcomes: isFlag ? flagOutcomes(node.left, scope) : undefined,
    };
  }

  #binary(node: NodeOf<"binary">, scope: Scope): Typed {
    const { operator } = node;
    switch (operator) {
      case "??":
        return this.#fallback(node, scope, undefined);
      case "&&":
      case "||":
        return this.#logical(operator, node, scope);
      case "==":
      case "===":
      case "!=":
      case "!==":
        return this.#equality(node, scope);
    }
    const takesText = operator === "+" || /^[<>]/.test(operator);
    const subject = `each side of ${quote(operator)}`;
    const [found, other] = [this.check(node.left, scope), this.check(node.right, scope)];
    if (!found.type || !other.type) return BROKEN;
    const [first, second] = [withoutNull(found.type.schema), withoutNull(other.type.schema)];
    const isText = takesText && (fits(first, STRING) || (!fits(first, NUMBER) && fits(second, STRING)));
    const expected = needs(subject, isText ? STRING : NUMBER);
    if (!this.verify(node.left, found, expected).type || !this.verify(node.right, other, expected).type) return BROKEN;
    const expression: Expression = [operator, found.expression, other.expression];
    if (/^[<>]/.test(operator))
      return { expression, type: present(BOOLEAN), outcomes: comparisonOutcomes(node, scope) };
    const isWhole = operator !== "/" && operator !== "**" && fits(unionOf([first, second]), INTEGER);
    return { expression, type: present(isText ? STRING : isWhole ? INTEGER : NUMBER) };
  }

  #logical(operator: "&&" | "||", node: NodeOf<"binary">, scope: Scope): Typed {
    const { test: left, yes, no } = this.branches(node.left, scope);
    // After a mistake on the left, as in `name || "there"`, the right is most likely part of the same one.
    if (!left.type) return { ...this.check(node.right, yes), type: undefined };
    const right = this.condition(node.right, operator === "&&" ? yes : no);
    // `a || b` is `!(!a && !b)`.
    const oriented = (outcomes: Outcomes): Outcomes => (operator === "&&" ? outcomes : swapped(outcomes));
    const [one, other] = [oriented(left.outcomes), oriented(right.outcomes)];
    const outcomes = oriented({
      whenTrue: bothHold(one.whenTrue, other.whenTrue),
      whenFalse: eitherHolds(one.whenFalse, bothHold(one.whenTrue, other.whenFalse)),
    });
    return {
      expression: [operator, left.expression, right.expression],
      type: right.type && present(BOOLEAN),
      outcomes,
    };
  }

  #equality(node: NodeOf<"binary">, scope: Scope): Typed {
    const [subject, other] = node.left.kind === "literal" ? [node.right, node.left] : [node.left, node.right];
    const left = this.check(subject, scope);
    // The expected type only improves the hint for a label that lacks its quotes.
    const labels = left.type && needs("", left.type.schema);
    if (labels) this.notes?.comparison(other, labels.schema);
    const right = other.kind === "name" ? this.#name(other, scope, labels) : this.check(other, scope);
    if (!left.type || !right.type) return BROKEN;
    const isWithNull = other.kind === "literal" && other.value === null;
    if (isWithNull && node.operator.length === 3 && left.type.isOptional && !fits(NULL, left.type.schema)) {
      const message = `${quote(subject.text)} may be absent, but is never \`null\`.`;
      const hint = `Write ${quote(`${node.operator.slice(0, 2)} null`)}, which also tests for an absent value.`;
      return this.refuse(node.at, { code: "type-mismatch", message, hint });
    }
    const refusal = !isWithNull && incomparable(left.type.schema, right.type.schema, quote(subject.text), other);
    if (refusal) return this.refuse(other.at, refusal);
    const isNegated = node.operator.startsWith("!");
    const nullish: Expression = ["nullish", left.expression];
    const strict: Expression = [isNegated ? "!=" : "==", left.expression, right.expression];
    const expression =
      !isWithNull || node.operator.length === 3 ? strict : isNegated ? (["!", nullish] as const) : nullish;
    return { expression, type: present(BOOLEAN), outcomes: comparisonOutcomes(node, scope) };
  }
}

/** The names in scope that a condition may narrow. For one that does not parse, those among its words. */
export function testedNames({ text }: { readonly text: string }, scope: Scope): string[] {
  const fields = text.match(/(?<![.\w$])\w+\.\w+/g) ?? [];
  return [...possibleNames(text), ...fields].filter((name) => isType(scope.lookup(name)));
}

function lowerPieces(pieces: readonly Piece<Checked>[]): Expression {
  const parts = pieces.map((piece): Expression => {
    if (piece.kind === "text") return piece.text;
    if (piece.kind === "insert") return piece.value.expression;
    return ["if", piece.condition.expression, lowerPieces(piece.whenTrue), lowerPieces(piece.whenFalse)];
  });
  return parts.every((part) => typeof part === "string") ? parts.join("") : ["text", ...parts];
}
