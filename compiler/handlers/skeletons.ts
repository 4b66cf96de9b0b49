import { ts } from "ts-morph";
import { docComment, stringLiteral } from "../emit/text.js";
import { camelCase } from "../model/naming.js";

/** An export to add. It has several types when several functions name it. */
export interface Skeleton {
  readonly name: string;
  readonly description: string;
  readonly types: readonly string[];
}

/** A file's text with skeletons at its end and their types among its imports. Nothing is removed or changed. */
export function withSkeletons(path: string, text: string, skeletons: readonly Skeleton[], typesFrom: string): string {
  const file = ts.createSourceFile(path, text, ts.ScriptTarget.Latest, true);
  const names = new Names(file);
  const lineEnd = /\r\n|\n|\r/.exec(text)?.[0] ?? "\n";
  const isJavaScript = /js$/.test(path);
  const isCommonJs = isJavaScript && !ts.isExternalModule(file) && /\.cjs$|\bexports\b/.test(`${text} ${path}`);
  const imported = importedTypes(file, typesFrom);
  const added: string[] = [];
  const typeName = (type: string): string => {
    if (isJavaScript) return `import(${stringLiteral(typesFrom)}).${type}`;
    const local = imported.get(type) ?? names.claim(type);
    if (!imported.has(type)) added.push(local === type ? type : `${type} as ${local}`);
    imported.set(type, local);
    return local;
  };
  const blocks = skeletons.map(({ name, description, types }) => {
    const local = names.isFree(name) ? names.claim(name) : names.claim(`${camelCase(name)}Handler`);
    const type = types.map(typeName).join(" & ");
    const isExported = local === name && !isCommonJs;
    return [
      docComment(description),
      isJavaScript ? `/** @type {${type}} */\n` : "",
      `${isExported ? "export " : ""}const ${local}${isJavaScript ? "" : `: ${type}`} = async (_args, _ctx) => {\n`,
      `  throw new Error(${stringLiteral(`${name} is not implemented yet.`)});\n};\n`,
      isCommonJs ? `module.exports.${name} = ${local};\n` : isExported ? "" : `export { ${local} as ${name} };\n`,
    ].join("");
  });

  const own = (addition: string): string => addition.replaceAll("\n", lineEnd);
  const statement = `import type { ${added.sort().join(", ")} } from ${stringLiteral(typesFrom)};`;
  const { at, before, after } = importPlace(file);
  const head = added.length === 0 ? text : text.slice(0, at) + own(before + statement + after) + text.slice(at);
  const gap = /^\ufeff?$|(\r\n|\n){2}$/.test(head) ? "" : /[\r\n]$/.test(head) ? "\n" : "\n\n";
  return head + own(gap + blocks.join("\n"));
}

/** Top-level names that would change the meaning of nothing in a file, globals that it uses included. */
class Names {
  readonly #taken = new Set(["Error", "arguments", "eval", "undefined", "module", "exports", "require"]);

  constructor(file: ts.SourceFile) {
    const visit = (node: ts.Node): void => {
      const { parent } = node;
      const isMember =
        parent &&
        (ts.isPropertyAccessExpression(parent) ||
          ts.isPropertyAssignment(parent) ||
          ts.isTypeElement(parent) ||
          ts.isClassElement(parent)) &&
        parent.name === node;
      if (ts.isIdentifier(node) && !isMember) this.#taken.add(node.text);
      ts.forEachChild(node, visit);
    };
    visit(file);
  }

  isFree(name: string): boolean {
    const kind = ts.identifierToKeywordKind(ts.factory.createIdentifier(name)) ?? ts.SyntaxKind.Identifier;
    const isReserved = kind >= ts.SyntaxKind.FirstReservedWord && kind <= ts.SyntaxKind.LastFutureReservedWord;
    return !isReserved && name !== "await" && !this.#taken.has(name);
  }

  claim(wanted: string): string {
    const stem = wanted.replace(/^\d/, "_$&");
    let name = stem;
    for (let number = 2; !this.isFree(name); number++) name = stem + number;
    this.#taken.add(name);
    return name;
  }
}

/** The local name of each thing that a file already imports from a module. */
function importedTypes(file: ts.SourceFile, from: string): Map<string, string> {
  const elements = file.statements.filter(ts.isImportDeclaration).flatMap(({ moduleSpecifier, importClause }) => {
    const bindings = importClause?.namedBindings;
    const isFrom = ts.isStringLiteral(moduleSpecifier) && moduleSpecifier.text === from;
    return isFrom && bindings && ts.isNamedImports(bindings) ? [...bindings.elements] : [];
  });
  return new Map(elements.map(({ name, propertyName = name }) => [propertyName.text, name.text]));
}

/** After the last import, or else after all that must stay first: a shebang, directives, a licence and pragmas. */
function importPlace(file: ts.SourceFile): { at: number; before: string; after: string } {
  const { text, statements } = file;
  const firstCode = statements.findIndex(
    (node) => !(ts.isExpressionStatement(node) && ts.isStringLiteral(node.expression)),
  );
  const anchor =
    statements.findLast(ts.isImportDeclaration) ?? statements[(firstCode < 0 ? statements.length : firstCode) - 1];
  if (anchor)
    return { at: ts.getTrailingCommentRanges(text, anchor.end)?.at(-1)?.end ?? anchor.end, before: "\n", after: "" };
  const start = /^\ufeff?(?:#!.*)?/.exec(text)?.[0].length ?? 0;
  const header = ts
    .getLeadingCommentRanges(text.replace(/^\ufeff/, " "), 0)
    ?.findLast(
      ({ pos, end }) =>
        /^\/\/\/|@ts-(no)?check|@jsx/.test(text.slice(pos, end)) ||
        /^[ \t]*(\r?\n[ \t]*\r?\n|\s*$)/.test(text.slice(end)),
    );
  if (header || start > 1) return { at: header?.end ?? start, before: "\n", after: "" };
  return { at: start, before: "", after: "\n\n" };
}
