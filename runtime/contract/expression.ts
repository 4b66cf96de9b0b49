/**
 * A checked expression, template or YAML value, lowered to JSON. A scalar is itself, and a list is an operator followed
 * by its operands. Sessions store these, so an operator never changes its meaning.
 */
export type Expression = null | boolean | number | string | Operation;

export type Operation =
  /** A name in scope. */
  | readonly ["var", name: string]
  /** A parameter of an enclosing arrow. The outermost has slots 0 (the item) and 1 (its index), the next 2 and 3. */
  | readonly ["arg", slot: number]
  /** A value and its keys. The result is absent as soon as a part of it is absent or null. */
  | readonly ["get", Expression, ...Expression[]]
  | readonly ["list", ...Expression[]]
  /** A member whose value is absent is left out. */
  | readonly ["object", members: { readonly [key: string]: Expression }]
  /** A template: text as it is, nothing for an absent part, and any other value as JSON. */
  | readonly ["text", ...Expression[]]
  | readonly ["if", condition: Expression, whenTrue: Expression, whenFalse: Expression]
  /** `nullish` is `x == null`. */
  | readonly ["!" | "negate" | "nullish", operand: Expression]
  | readonly [BinaryOperator, left: Expression, right: Expression]
  /** A method, its string or list, and its arguments. The result is absent if the target is absent or null. */
  | readonly [Method, Expression, ...Expression[]]
  | readonly [ArrowMethod, target: Expression, body: Expression];

/** `==` and `!=` are strict. */
export type BinaryOperator = "&&" | "||" | "??" | "==" | "!=" | Ordering | Arithmetic;
export type Ordering = "<" | "<=" | ">" | ">=";
export type Arithmetic = "+" | "-" | "*" | "/" | "%" | "**";

export type Method =
  "includes" | "startsWith" | "endsWith" | "toLowerCase" | "toUpperCase" | "trim" | "slice" | "join" | "concat";

export type ArrowMethod = "map" | "filter" | "flatMap" | "find" | "some" | "every";

/** The names that an expression, or any part of one, reads. */
export function namesIn(expression: unknown): string[] {
  if (typeof expression !== "object" || expression === null) return [];
  const isName = Array.isArray(expression) && expression[0] === "var";
  return isName ? [String(expression[1])] : Object.values(expression).flatMap(namesIn);
}
