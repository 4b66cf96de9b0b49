// The entry points of the expression checker. Each parses, checks and lowers, and reports what is wrong.
//
// After a mistake the result's `type` is undefined and its `expression` is meaningless. Pass such a result on as the
// binding "broken", and its uses report nothing further.

import { isUnsafeInteger } from "../../../runtime/schema/numbers.js";
import { propertiesOf } from "../../../runtime/support/unknown.js";
import type { Reporter } from "../../diagnostics/reporter.js";
import { quote } from "../../diagnostics/wording.js";
import { type Node, parseExpression, type SourceText, SyntaxProblem, textAt } from "../../syntax/expression.js";
import type { Place } from "../../syntax/place.js";
import type { Piece } from "../../syntax/template.js";
import { type Checked, Checker, type Typed } from "./checker.js";
import type { Expected } from "./expectation.js";
import type { Outcomes } from "./narrowing.js";
import { withQualifiedNames } from "./qualified-names.js";
import type { Scope } from "./scope.js";

export { type SourceText, textAt } from "../../syntax/expression.js";
export type { Piece } from "../../syntax/template.js";
export type { Checked, Read } from "./checker.js";
export type { Expected } from "./expectation.js";
export { type Binding, type Refusal, type Scope, scopeOf } from "./scope.js";
export { fieldTypes, objectSchema, optional, present, type ValueType } from "./value-types.js";

export function checkExpression(
  source: SourceText,
  scope: Scope,
  reporter: Reporter,
  expected?: Expected,
): Checked & { readonly node: Node } {
  const checker = new Checker(reporter, source.file);
  const node = parse(source, scope, checker, false);
  return { ...finished(checker, checker.check(node, scope, expected)), node };
}

export interface CheckedCondition extends Checked {
  readonly outcomes: Outcomes;
  /** The scope, narrowed by the condition holding, and by its not holding. */
  readonly whenTrue: Scope;
  readonly whenFalse: Scope;
}

/** Checks an expression that must be true or false, and narrows the scope for each outcome. Pass a YAML boolean as text. */
export function checkCondition(source: SourceText, scope: Scope, reporter: Reporter): CheckedCondition {
  const checker = new Checker(reporter, source.file);
  const { test, yes, no } = checker.branches(parse(source, scope, checker, false), scope);
  return { ...finished(checker, test), outcomes: test.outcomes, whenTrue: yes, whenFalse: no };
}

export interface CheckedTemplate extends Checked {
  readonly pieces: readonly Piece<Checked>[];
}

/** A template's expression always gives text. A special name, such as `$today`, is a name in `scope` like any other. */
export function checkTemplate(source: SourceText, scope: Scope, reporter: Reporter): CheckedTemplate {
  const checker = new Checker(reporter, source.file);
  const template = checker.template(source, scope);
  return { ...finished(checker, template), pieces: template.pieces };
}

/**
 * A YAML value: a string is an expression, any other scalar is itself, a list or a map is built from its members, and
 * `{ $text }` is a template.
 */
export function checkValue(
  data: unknown,
  place: Place,
  scope: Scope,
  reporter: Reporter,
  expected?: Expected,
): Checked {
  const checker = new Checker(reporter, place.source.path);
  return finished(checker, checker.check(valueNode(data, place, scope, checker), scope, expected));
}

function finished({ hasFailed, reads }: Checker, { expression, type }: Typed): Checked {
  return { expression, type: hasFailed ? undefined : type, reads };
}

function parse(source: SourceText, scope: Scope, checker: Checker, isValue: boolean): Node {
  const { text } = source;
  try {
    const node = withQualifiedNames(parseExpression(source), scope);
    if (isValue) checker.bareValues.add(node);
    return node;
  } catch (error) {
    if (!(error instanceof SyntaxProblem)) throw error;
    const { at, code, message, hint } = error;
    const shown = text.length > 50 || text.includes("\n") ? "…" : text.replaceAll("'", "''");
    const asText = `A string here is an expression. If it is text, write ${quote(`{ $text: '${shown}' }`)}.`;
    const mayBeText = isValue && (error.isUnreadable || text.trim() === "");
    checker.refuse(at, { code, message, hint: mayBeText ? `${hint}\n${asText}` : hint });
    return { kind: "broken", text, at };
  }
}

function valueNode(data: unknown, place: Place, scope: Scope, checker: Checker): Node {
  const written = { text: "", at: place };
  const refuse = (message: string, hint: string, at = place.key): Node => {
    checker.refuse(at, { code: "invalid-value", message, hint });
    return { ...written, kind: "broken" };
  };
  if (typeof data === "string") return parse(textAt(data, place), scope, checker, true);
  if (typeof data === "number" && !Number.isFinite(data)) {
    return refuse("JSON cannot hold this number.", "Write a finite number.", place);
  }
  if (typeof data === "number" && isUnsafeInteger(data)) {
    return refuse("A number cannot hold this many digits exactly.", "Pass a long id as text, in a `string`.", place);
  }
  // Adding zero turns -0 into 0, as JSON does.
  if (typeof data === "number") return { ...written, kind: "literal", value: data + 0 };
  if (typeof data === "boolean" || data === null) return { ...written, kind: "literal", value: data };
  if (data === undefined) return { ...written, kind: "broken" };
  if (Array.isArray(data)) {
    return {
      ...written,
      kind: "list",
      items: data.map((item, index) => valueNode(item, place.at(index), scope, checker)),
    };
  }
  const entries = Object.entries(propertiesOf(data));
  const { $text } = propertiesOf(data);
  if ($text === undefined) {
    const members = entries.map(([key, value]) => ({
      key: { text: key, at: place.at(key).key },
      value: valueNode(value, place.at(key), scope, checker),
    }));
    return { ...written, kind: "object", members };
  }
  const other = entries.find(([key]) => key !== "$text")?.[0];
  if (other !== undefined) {
    const hint = "If it is part of the text, put the text in quotes. Otherwise remove it.";
    return refuse(`${quote(other)} cannot stand beside \`$text\`.`, hint, place.at(other).key);
  }
  const at = place.at("$text");
  if (typeof $text !== "string") return refuse("`$text` must be text.", "Put it in quotes.", at);
  const source = textAt($text, at);
  if ($text.includes("{{")) return { text: "", at, kind: "template", source };
  return { text: "", at, kind: "literal", value: $text };
}
