// Installed packages' declarations are most of a real program, and handlers' types use little of them. So a file is parsed
// when the checker first looks inside its module, and its doc comments when a description is taken from it.
import { ts } from "./compiler.js";
import { type BoundFile, isLazyAllowed, targetOf } from "./internals.js";
import { lazySymbol } from "./lazy-symbol.js";
import { outlineOf } from "./outline.js";

/** The files that were parsed without their doc comments. */
const undocumented = new WeakSet<ts.SourceFile>();

/** A package's declaration file, for a program. It may be only an outline, whose symbols lead to the real one. */
export function parseInstalled(path: string, text: string, options: ts.CompilerOptions): ts.SourceFile {
  const parse = (): BoundFile => {
    const how = { languageVersion: targetOf(options), jsDocParsingMode: ts.JSDocParsingMode.ParseForTypeInfo };
    const file = ts.createSourceFile(path, text, how);
    undocumented.add(file);
    return file;
  };
  const outline = isLazyAllowed(options) ? outlineOf(text) : undefined;
  if (outline === undefined) return parse();

  const standIn: BoundFile = ts.createSourceFile(path, outline, targetOf(options));
  ts.bindSourceFile(standIn, options);
  let real: BoundFile | undefined;
  const deferred = (symbol: ts.Symbol, find: (file: BoundFile) => ts.Symbol | undefined): ts.Symbol =>
    lazySymbol(symbol.escapedName, symbol.flags, () => {
      real ??= inPlaceOf(standIn, parse(), options);
      // A syntax error can hide a module from the parser.
      return find(real) ?? symbol;
    });
  if (standIn.symbol) standIn.symbol = deferred(standIn.symbol, (file) => file.symbol);
  else
    standIn.locals?.forEach((outlined, name, locals) => {
      const symbol = deferred(outlined, (file) => file.locals?.get(name));
      // To leave ambient modules out of `typeof globalThis`, the checker asks every one for the kind of its declarations.
      Object.defineProperty(symbol, "declarations", { value: outlined.declarations, writable: true });
      for (const declaration of outlined.declarations ?? []) Object.assign(declaration, { symbol });
      locals.set(name, symbol);
    });
  return standIn;
}

/** Binds a file, with all that a program has noted on its outline. */
function inPlaceOf(standIn: BoundFile, file: BoundFile, options: ts.CompilerOptions): BoundFile {
  for (const field of NOTED_BY_PROGRAM) Reflect.set(file, field, Reflect.get(standIn, field));
  ts.bindSourceFile(file, options);
  return file;
}

const NOTED_BY_PROGRAM = [
  "path",
  "resolvedPath",
  "originalFileName",
  "packageJsonScope",
  "imports",
  "moduleAugmentations",
  "ambientModuleNames",
];

/** Parses the doc comments of some declarations, and of the members that they could inherit one from. */
export function parseDocComments(declarations: readonly ts.Declaration[], checker: ts.TypeChecker): void {
  const found = new Set(declarations);
  for (const declaration of found) {
    const file = declaration.getSourceFile();
    if (undocumented.delete(file))
      copyDocComments(ts.createSourceFile(file.fileName, file.text, file.languageVersion, true), file);
    for (const inherited of inheritedBy(declaration, checker)) found.add(inherited);
  }
}

/** The declarations of a member's name in the types that its class or interface extends or implements. */
function inheritedBy(member: ts.Declaration & { symbol?: ts.Symbol }, checker: ts.TypeChecker): ts.Declaration[] {
  const { parent, symbol } = member;
  const owner = parent && ts.isConstructorDeclaration(parent) ? parent.parent : parent;
  if (!owner || !symbol || !(ts.isInterfaceDeclaration(owner) || ts.isClassLike(owner))) return [];
  const isStatic = ts.getCombinedModifierFlags(member) & ts.ModifierFlags.Static;
  return (owner.heritageClauses ?? []).flatMap(({ types }) =>
    types.flatMap((node) => {
      const base = checker.getTypeAtLocation(node);
      const type = isStatic && base.symbol ? checker.getTypeOfSymbol(base.symbol) : base;
      return checker.getPropertyOfType(type, symbol.name)?.declarations ?? [];
    }),
  );
}

/** The two trees are of the same text. */
function copyDocComments(from: ts.Node & { jsDoc?: ts.JSDoc[] }, to: ts.Node): void {
  if (from.jsDoc) Object.assign(to, { jsDoc: from.jsDoc.map((comment) => Object.assign(comment, { parent: to })) });
  const children: ts.Node[] = [];
  ts.forEachChild(from, (child) => void children.push(child));
  let index = 0;
  ts.forEachChild(to, (child) => copyDocComments(children[index++] ?? child, child));
}
