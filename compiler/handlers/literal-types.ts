// What a schema says of TypeScript's literal types: their order, an enum's names, and the patterns of templates and keys.

import { ts } from "ts-morph";
import { compareText } from "../model/paths.js";
import { behindAliases } from "./programs.js";

const TypeFlags = ts.TypeFlags;

/** Orders as in `written`, and what is not there by its text. */
export function compareWritten(written: readonly (string | number)[], a: string | number, b: string | number): number {
  const rank = (value: string | number): number => (written.includes(value) ? written.indexOf(value) : written.length);
  return rank(a) - rank(b) || compareText(String(a), String(b));
}

export function isNumericMember(type: ts.Type): type is ts.NumberLiteralType {
  return (type.flags & TypeFlags.EnumLiteral) !== 0 && type.isNumberLiteral();
}

/** What the numbers of an enum stand for, such as "0 is Low, 1 is High". The numbers alone tell a model nothing. */
export function enumLegend(parts: readonly ts.Type[]): string {
  return parts
    .filter(isNumericMember)
    .sort((a, b) => a.value - b.value)
    .map(({ value, symbol }) => `${value} is ${symbol.name}`)
    .join(", ");
}

export function literalPattern(text: string): string {
  return text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
}

export function templatePattern({ texts, types }: ts.TemplateLiteralType): string {
  const holes = types.map(({ flags }) => {
    if (flags & TypeFlags.NumberLike) return String.raw`-?\d+(\.\d+)?`;
    return flags & TypeFlags.BigIntLike ? String.raw`-?\d+` : String.raw`[\s\S]*`;
  });
  return `^${texts.map((text, index) => literalPattern(text) + (holes[index] ?? "")).join("")}$`;
}

/** A number as JavaScript writes it. A handler that looks up 7 would not find "07" or "7.0". */
export const NUMERIC_KEY = String.raw`-?(0|[1-9]\d*)(\.\d*[1-9])?(e[+-]\d+)?`;

/** Whether an index signature's key is `number`, or a branded one. */
export function isNumericKey(type: ts.Type): boolean {
  return (type.isIntersection() ? type.types : [type]).some(({ flags }) => flags & TypeFlags.NumberLike);
}

/**
 * The literals that a declaration mentions, through aliases, enums and constants, in the order written. TypeScript's
 * own order for a union depends on what it happened to check first.
 */
export function writtenLiterals(declaration: ts.Node, checker: ts.TypeChecker): (string | number)[] {
  const literals: (string | number)[] = [];
  const seen = new Set<ts.Node>();
  const visit = (node: ts.Node): void => {
    if (seen.has(node) || ts.isBlock(node) || ts.isSourceFile(node)) return;
    seen.add(node);
    if (ts.isEnumMember(node)) literals.push(checker.getConstantValue(node) ?? "");
    else if (ts.isStringLiteralLike(node)) literals.push(node.text);
    else if (ts.isNumericLiteral(node)) literals.push(Number(node.text));
    else if (ts.isTypeReferenceNode(node) || ts.isTypeQueryNode(node)) {
      const symbol = checker.getSymbolAtLocation(ts.isTypeQueryNode(node) ? node.exprName : node.typeName);
      const target = symbol && behindAliases(symbol, checker);
      for (const named of target?.declarations ?? []) if (!ts.isInterfaceDeclaration(named)) visit(named);
    }
    ts.forEachChild(node, visit);
  };
  visit(declaration);
  return literals;
}
