// Proves that one approval's condition holds in every case in which another does. What it cannot prove is taken as false.

import type { Expression, Operation } from "../../../runtime/contract/expression.js";

const isSame = (one: unknown, other: unknown): boolean => JSON.stringify(one) === JSON.stringify(other);

/** Whether `wide` holds whenever `narrow` does, as far as `&&`, `||`, `!` and bounds on one value show. */
export function implies(narrow: Expression, wide: Expression): boolean {
  // Two long chains reach the same pair by exponentially many routes.
  const verdicts = new Map<Expression, Map<Expression, boolean>>();
  const follows = (from: Expression, to: Expression): boolean => {
    const known = verdicts.get(from) ?? new Map<Expression, boolean>();
    const verdict = known.get(to) ?? prove(from, to);
    verdicts.set(from, known.set(to, verdict));
    return verdict;
  };
  const prove = (from: Expression, to: Expression): boolean => {
    if (from === false || to === true || isSame(from, to)) return true;
    if (typeof from !== "object" || from === null || typeof to !== "object" || to === null) return false;
    if (from[0] === "||") return follows(from[1], to) && follows(from[2], to);
    if (to[0] === "&&") return follows(from, to[1]) && follows(from, to[2]);
    if (from[0] === "&&" && (follows(from[1], to) || follows(from[2], to))) return true;
    if (to[0] === "||") return follows(from, to[1]) || follows(from, to[2]);
    return from[0] === "!" && to[0] === "!" ? follows(to[1], from[1]) : isWithin(boundOf(from), boundOf(to));
  };
  return follows(narrow, wide);
}

/** A comparison of a value with a number, whichever is written first. */
interface Bound {
  readonly subject: unknown;
  readonly limit: number;
  readonly isLower: boolean;
  readonly isInclusive: boolean;
}

function boundOf([operator, left, right]: Operation): Bound | undefined {
  const isFlipped = typeof left === "number";
  const [subject, limit] = isFlipped ? [right, left] : [left, right];
  if (!/^[<>]/.test(operator) || typeof limit !== "number") return undefined;
  return { subject, limit, isLower: operator.startsWith(">") !== isFlipped, isInclusive: operator.endsWith("=") };
}

function isWithin(narrow: Bound | undefined, wide: Bound | undefined): boolean {
  if (!narrow || !wide || narrow.isLower !== wide.isLower || !isSame(narrow.subject, wide.subject)) return false;
  if (narrow.limit === wide.limit) return wide.isInclusive || !narrow.isInclusive;
  return narrow.limit > wide.limit === narrow.isLower;
}
