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
const MAPPING = ["map", "flatMap", "from", "reduce", "then"];
const PASSED_THROUGH = [
  ts.SyntaxKind.ParenthesizedExpression,
  ts.SyntaxKind.AwaitExpression,
  ts.SyntaxKind.NonNullExpression,
  ts.SyntaxKind.AsExpression,
  ts.SyntaxKind.SatisfiesExpression,
  ts.SyntaxKind.SpreadElement,
  ts.SyntaxKind.SpreadAssignment,
];
const ALTERNATIVES = [ts.SyntaxKind.QuestionQuestionToken, ts.SyntaxKind.BarBarToken];

/** Follows the values that a handler returns back through its code, as far as no type is written for them. */
export class LostFields {
  readonly #objects: readonly ts.Type[];
  readonly #checker: ts.TypeChecker;
  readonly #files: HandlerFiles;
  readonly #seen = new Set<ts.Node>();
  /** The pairs of types that have been compared, which recursive types reach by many routes. */
  readonly #compared = new Map<ts.Type, Set<ts.Type>>();

  /** `objects` are all the object types in the handler's result. */
  constructor(objects: Iterable<ts.Type>, checker: ts.TypeChecker, files: HandlerFiles) {
    this.#objects = [...objects];
    this.#checker = checker;
    this.#files = files;
  }

  /** The first field that the export with this declaration may return, and that its result lacks. */
  find(declaration: ts.Node): LostField | undefined {
    // An object with fields that is written in the handler's own `return` takes the place of no other.
    const isOwn = ({ symbol }: ts.Type): boolean => {
      const literal = symbol?.valueDeclaration;
      if (!literal || !ts.isObjectLiteralExpression(literal) || literal.properties.length === 0) return false;
      return ts.findAncestor(literal, holdsValue) === declaration;
    };
    return this.#objects.every(isOwn) ? undefined : this.#visit(declaration);
  }

  #visit(node: ts.Node): LostField | undefined {
    if (this.#seen.has(node) || hasWrittenType(node)) return undefined;
    this.#seen.add(node);
    const branches = branchesOf(node);
    // A tuple keeps the type of each item.
    const isTuple =
      ts.isArrayLiteralExpression(node) && this.#checker.isTupleType(this.#checker.getTypeAtLocation(node));
    const lost = branches.length > 1 && !isTuple && this.#lostAmong(branches);
    if (lost) return lost;
    for (const part of [...branches, ...this.#sourcesOf(node)]) {
      const found = this.#visit(part);
      if (found) return found;
    }
    return undefined;
  }

  /** Where the value of a node comes from, beside its branches. */
  #sourcesOf(node: ts.Node): readonly ts.Node[] {
    const checker = this.#checker;
    const ifAuthored = (source: ts.Node | undefined): ts.Node[] =>
      source && holdsValue(source) && this.#files.isAuthored(source.getSourceFile().fileName) ? [source] : [];
    const declarationOf = (symbol: ts.Symbol | undefined): ts.Node[] =>
      ifAuthored(symbol && behindAliases(symbol, checker).valueDeclaration);
    if (ts.isIdentifier(node)) return declarationOf(checker.getSymbolAtLocation(node));
    if (ts.isShorthandPropertyAssignment(node)) return declarationOf(checker.getShorthandAssignmentValueSymbol(node));
    if (ts.isObjectLiteralExpression(node)) return node.properties;
    if (ts.isPropertyAssignment(node)) return [node.initializer];
    if (!ts.isCallExpression(node) && !ts.isNewExpression(node))
      return PASSED_THROUGH.includes(node.kind) && "expression" in node ? [node.expression as ts.Node] : [];
    const { expression: callee, arguments: args = [] } = node;
    const callbacks = args.filter((argument) => checker.getTypeAtLocation(argument).getCallSignatures().length > 0);
    const own = ifAuthored(checker.getResolvedSignature(node)?.declaration);
    if (own.length > 0) return [...own, ...callbacks];
    // A library's function is taken to give back what it was given, as `filter` does, or else what its callback makes.
    if (!ts.isPropertyAccessExpression(callee)) return args;
    return callbacks.length > 0 && MAPPING.includes(callee.name.text) ? callbacks : [callee.expression, ...args];
  }

  #lostAmong(branches: readonly ts.Node[]): LostField | undefined {
    const checker = this.#checker;
    // A spread has the type of its items. A long list of data has few shapes, and each is compared once.
    const typed = new Map<string, [ts.Type, ts.Node]>();
    for (const branch of branches) {
      const written = checker.getTypeAtLocation(branch);
      const type = checker.getBaseTypeOfLiteralType(checker.getAwaitedType(written) ?? written);
      typed.set(checker.typeToString(type, undefined, ts.TypeFormatFlags.NoTruncation), [type, branch]);
    }
    for (const [wide, node] of typed.values()) {
      for (const [narrow] of typed.values()) {
        const name = this.#extraField(wide, narrow, 0);
        if (name) return { name, node };
      }
    }
    return undefined;
  }

  /** A field of `wide`, at any depth, that is lost where `narrow` stands for it in the result. */
  #extraField(wide: ts.Type | undefined, narrow: ts.Type | undefined, depth: number): string | undefined {
    const checker = this.#checker;
    if (!wide || !narrow || wide === narrow || depth > DEEPEST) return undefined;
    const compared = this.#compared.get(wide) ?? new Set();
    if (compared.has(narrow)) return undefined;
    this.#compared.set(wide, compared.add(narrow));
    if (wide.isUnion() || narrow.isUnion()) {
      const pairs = partsOf(wide).flatMap((one) => partsOf(narrow).map((other) => [one, other]));
      return pairs.map(([one, other]) => this.#extraField(one, other, depth)).find(Boolean);
    }
    if (checker.isArrayType(wide) && checker.isArrayType(narrow))
      return this.#extraField(wide.getNumberIndexType(), narrow.getNumberIndexType(), depth + 1);
    // A literal's type is made anew when it is widened, and keeps its symbol.
    const forms = this.#objects.filter((type) => type === narrow || (type.symbol && type.symbol === narrow.symbol));
    const isObject = wide.flags & (ts.TypeFlags.Object | ts.TypeFlags.Intersection) && !checker.isArrayType(wide);
    if (forms.length === 0 || !isObject || narrow.getStringIndexType() || narrow.getNumberIndexType()) return undefined;
    const fields = wide.getProperties().filter((field) => !partsOf(checker.getTypeOfSymbol(field)).every(isAbsent));
    const isKept = this.#objects.some((type) => fields.every(({ name }) => type.getProperty(name)));
    for (const field of fields) {
      const own = narrow.getProperty(field.name);
      const name = own
        ? this.#extraField(checker.getTypeOfSymbol(field), checker.getTypeOfSymbol(own), depth + 1)
        : !isKept && field.name;
      if (name) return forms.some((form) => checker.isTypeAssignableTo(wide, form)) ? name : undefined;
    }
    return undefined;
  }
}

function holdsValue(node: ts.Node): boolean {
  return ts.isFunctionLike(node) || ts.isVariableDeclaration(node);
}

/** A type that is written is a choice of the fields to keep. */
function hasWrittenType(node: ts.Node): boolean {
  if (ts.isAsExpression(node)) return !ts.isConstTypeReference(node.type);
  if (ts.isCallExpression(node)) return node.typeArguments !== undefined;
  if (!holdsValue(node)) return false;
  return Boolean(("type" in node && node.type) || ts.getJSDocReturnType(node) || ts.getJSDocType(node));
}

/** The values whose types TypeScript merges into one at a node. */
function branchesOf(node: ts.Node): readonly ts.Node[] {
  if (ts.isConditionalExpression(node)) return [node.whenTrue, node.whenFalse];
  if (ts.isBinaryExpression(node) && ALTERNATIVES.includes(node.operatorToken.kind)) return [node.left, node.right];
  if (ts.isArrayLiteralExpression(node)) return node.elements;
  if (ts.isVariableDeclaration(node)) return [...(node.initializer ? [node.initializer] : []), ...assignedTo(node)];
  const body = ts.isFunctionLike(node) && "body" in node ? node.body : undefined;
  if (!body) return [];
  return ts.isBlock(body) ? collect(body, (inner) => ts.isReturnStatement(inner) && inner.expression) : [body];
}

function assignedTo({ name, parent }: ts.VariableDeclaration): ts.Node[] {
  if (!(parent.flags & ts.NodeFlags.Let)) return [];
  return collect(parent.parent.parent, (node) => {
    const isAssignment = ts.isBinaryExpression(node) && node.operatorToken.kind === ts.SyntaxKind.EqualsToken;
    return isAssignment && node.left.getText() === name.getText() && node.right;
  });
}

/** What `pick` gives for the nodes inside one, outside any inner function. */
function collect(
  node: ts.Node,
  pick: (inner: ts.Node) => ts.Node | false | undefined,
  found: ts.Node[] = [],
): ts.Node[] {
  ts.forEachChild(node, (child) => {
    const picked = pick(child);
    if (picked) found.push(picked);
    else if (!ts.isFunctionLike(child)) collect(child, pick, found);
  });
  return found;
}
