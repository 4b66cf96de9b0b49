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

/** Each name that the expressions in a value read, followed by the fields that are named after it. */
export function pathsRead(value: unknown): [name: string, ...fields: string[]][] {
  if (typeof value !== "object" || value === null) return [];
  const [operator, target, ...keys] = Array.isArray(value) ? value : [];
  if (operator === "var") return [[target]];
  if (operator !== "get" || target?.[0] !== "var") return Object.values(value).flatMap(pathsRead);
  const end = keys.findIndex((key) => typeof key !== "string");
  return [[target[1], ...(end < 0 ? keys : keys.slice(0, end))], ...keys.flatMap(pathsRead)];
}

/** The names that the expressions in a value read, such as `order` and `context.locale`. */
export function namesRead(value: unknown): string[] {
  return pathsRead(value).map(([name]) => name);
}
