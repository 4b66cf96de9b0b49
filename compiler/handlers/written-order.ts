import { ts } from "ts-morph";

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
    if (ts.isStringLiteralLike(node)) literals.push(node.text);
    else if (ts.isNumericLiteral(node)) literals.push(Number(node.text));
    else if (ts.isTypeReferenceNode(node) || ts.isTypeQueryNode(node)) {
      const symbol = checker.getSymbolAtLocation(ts.isTypeQueryNode(node) ? node.exprName : node.typeName);
      const target = symbol && symbol.flags & ts.SymbolFlags.Alias ? checker.getAliasedSymbol(symbol) : symbol;
      for (const named of target?.declarations ?? []) if (!ts.isInterfaceDeclaration(named)) visit(named);
    }
    ts.forEachChild(node, visit);
  };
  visit(declaration);
  return literals;
}
