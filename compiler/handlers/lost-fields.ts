// Where branches give `{ id }` and `{ id, warning }`, TypeScript may infer just `{ id }`. A run removes the fields that a
// result's type lacks, so it would lose one that nobody chose to leave out. This finds such a field in the handler's code.

import { ts } from "ts-morph";
import { behindAliases, type HandlerFiles } from "./programs.js";
import { isAbsent, partsOf } from "./type-schema.js";

export interface LostField {
  readonly name: string;
  /** The branch or the item that has it. */
  readonly node: ts.Node;
}

const DEEPEST = 8;
const ALTERNATIVES = [ts.SyntaxKind.QuestionQuestionToken, ts.SyntaxKind.BarBarToken];

/** The first field that a handler may return, and that its inferred result lacks. `objects` are all that result's object types. */
export function findLostField(
  handler: ts.Node,
  objects: ReadonlySet<ts.Type>,
  checker: ts.TypeChecker,
  files: HandlerFiles,
): LostField | undefined {
  // An object that is written in the handler's own `return` takes the place of no other.
  const absorbing = [...objects].filter((type) => {
    const literal = type.getSymbol()?.valueDeclaration;
    return literal && ts.isObjectLiteralExpression(literal) && ts.findAncestor(literal, holdsValue) !== handler;
  });
  if (absorbing.length === 0) return undefined;

  const extraField = (wide: ts.Type, narrow: ts.Type, depth: number): string | undefined => {
    if (wide === narrow || depth > DEEPEST) return undefined;
    if (checker.isArrayType(wide) && checker.isArrayType(narrow))
      return extraAmong(wide.getNumberIndexType(), narrow.getNumberIndexType(), depth + 1);
    if (!absorbing.includes(narrow) || !checker.isTypeAssignableTo(wide, narrow)) return undefined;
    const fields = wide.getProperties().filter((field) => !partsOf(checker.getTypeOfSymbol(field)).every(isAbsent));
    const isKept = [...objects].some((type) => fields.every(({ name }) => type.getProperty(name)));
    for (const field of fields) {
      const own = narrow.getProperty(field.name);
      if (!own && !isKept) return field.name;
      const inner = own && extraAmong(checker.getTypeOfSymbol(field), checker.getTypeOfSymbol(own), depth + 1);
      if (inner) return inner;
    }
    return undefined;
  };
  const extraAmong = (wide: ts.Type | undefined, narrow: ts.Type | undefined, depth: number): string | undefined =>
    wide &&
    narrow &&
    partsOf(wide)
      .flatMap((one) => partsOf(narrow).map((other) => extraField(one, other, depth)))
      .find(Boolean);

  const seen = new Set<ts.Node>();
  const visit = (node: ts.Node): LostField | undefined => {
    if (seen.has(node) || hasWrittenType(node)) return undefined;
    seen.add(node);
    const branches = branchesOf(node);
    // A spread has the type of its items.
    const typed = new Map(branches.map((one) => [checker.getAwaitedType(checker.getTypeAtLocation(one)), one]));
    const narrows = [...typed.keys()].filter((type) => type && mayAbsorb(type));
    for (const [wide, branch] of typed) {
      const name = narrows.map((narrow) => extraAmong(wide, narrow, 0)).find(Boolean);
      if (name) return { name, node: branch };
    }
    if (ts.isFunctionLike(node)) return branches.map(visit).find(Boolean);
    if (!ts.isIdentifier(node)) return ts.forEachChild(node, visit);
    const symbol = ts.isShorthandPropertyAssignment(node.parent)
      ? checker.getShorthandAssignmentValueSymbol(node.parent)
      : checker.getSymbolAtLocation(node);
    const source = symbol && behindAliases(symbol, checker).valueDeclaration;
    return source && holdsValue(source) && files.isAuthored(source.getSourceFile().fileName)
      ? visit(source)
      : undefined;
  };
  const mayAbsorb = (type: ts.Type): boolean =>
    partsOf(type).some((part) => absorbing.includes(part) || checker.isArrayType(part));
  return visit(handler);
}

function holdsValue(node: ts.Node): boolean {
  return ts.isFunctionLike(node) || ts.isVariableDeclaration(node);
}

/** A type that is written is a choice of the fields to keep. */
function hasWrittenType(node: ts.Node): boolean {
  if (ts.isAsExpression(node)) return !ts.isConstTypeReference(node.type);
  return (
    holdsValue(node) && Boolean(("type" in node && node.type) || ts.getJSDocReturnType(node) || ts.getJSDocType(node))
  );
}

/** The values whose types TypeScript merges into one at a node. */
function branchesOf(node: ts.Node): readonly ts.Node[] {
  if (ts.isConditionalExpression(node)) return [node.whenTrue, node.whenFalse];
  if (ts.isBinaryExpression(node) && ALTERNATIVES.includes(node.operatorToken.kind)) return [node.left, node.right];
  if (ts.isArrayLiteralExpression(node)) return node.elements;
  const body = ts.isFunctionLike(node) && "body" in node ? node.body : undefined;
  if (!body) return [];
  return ts.isBlock(body) ? returnedIn(body) : [body];
}

function returnedIn(node: ts.Node, found: ts.Node[] = []): ts.Node[] {
  if (ts.isReturnStatement(node) && node.expression) found.push(node.expression);
  else if (!ts.isFunctionLike(node)) ts.forEachChild(node, (child) => void returnedIn(child, found));
  return found;
}
