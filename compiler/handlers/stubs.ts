import { ts } from "ts-morph";
import { type Diagnostic, Reporter } from "../diagnostics/reporter.js";
import { quote } from "../diagnostics/wording.js";
import { Identifiers } from "../emit/identifiers.js";
import { docComment, stringLiteral } from "../emit/text.js";
import { type Agent, type HostFunction, hostFunctions, type Project } from "../model/ir.js";
import { camelCase } from "../model/naming.js";
import { importSpecifier } from "../model/paths.js";
import type { FileSystem } from "../model/source-tree.js";
import { decode } from "../syntax/decode.js";
import { ImportGraph } from "./import-graph.js";
import { findExport, HandlerFiles, syntaxProblem } from "./programs.js";

export interface StubEdit {
  /** Relative to the project's root. */
  readonly file: string;
  readonly text: string;
  readonly added: readonly string[];
  readonly isNew: boolean;
}

const withMark = new TextDecoder("utf-8", { ignoreBOM: true });

/** The new text of each handler file that lacks an export. Nothing is written. */
export function planStubs(
  project: Project,
  root: string,
  fileSystem: FileSystem,
): { edits: StubEdit[]; diagnostics: Diagnostic[] } {
  const handlerFiles = new HandlerFiles({ root, fileSystem, out: project.out, generated: () => undefined });
  const reporter = new Reporter();
  const wanted = skeletonsByFile(project);
  const existing = [...wanted.keys()].filter((file) => fileSystem.kind(handlerFiles.absolute(file)));
  const programs = new Map<string, ts.Program | Diagnostic>();
  for (const config of new Set(existing.map((file) => handlerFiles.configOf(file)))) {
    const files = existing.filter((file) => handlerFiles.configOf(file) === config);
    const found = handlerFiles.optionsOf(config);
    const roots = files.map((file) => handlerFiles.absolute(file));
    const program = "code" in found ? found : new ImportGraph(found.options, handlerFiles).program(roots);
    for (const file of files) programs.set(file, program);
  }
  const edits = [...wanted].flatMap(([file, skeletons]): StubEdit[] => {
    const program = programs.get(file);
    if (program && "code" in program) {
      reporter.add(program);
      return [];
    }
    const content = (program && fileSystem.read(handlerFiles.absolute(file))) ?? "";
    if (!decode(file, content, reporter)) return [];
    const missing = program ? missingIn(file, skeletons, program, handlerFiles, reporter) : skeletons;
    if (missing.length === 0) return [];
    const before = typeof content === "string" ? content : withMark.decode(content);
    const text = withSkeletons(
      file,
      before,
      missing,
      importSpecifier(file, `${project.out}/index.ts`, project.importExtension),
    );
    return [{ file, text, added: missing.map(({ name }) => name), isNew: !program }];
  });
  return { edits, diagnostics: reporter.diagnostics };
}

/** The inherited functions whose handlers have the same type as in the base, so that a skeleton need not name their agents. */
function inheritedAsTheyAre({ agents }: Project): Set<HostFunction> {
  const hosted = ({ functions }: Agent): HostFunction[] =>
    functions.flatMap(({ target }) => (target.kind === "host" && !target.declared.module ? target.declared : []));
  const typeOf = ({ settings }: Agent, { handler, input, output }: HostFunction): string =>
    JSON.stringify([handler, input, output, settings.input, settings.context]);
  return new Set(
    [...agents.values()].flatMap((agent) => {
      const base = agents.get(agent.parent ?? "");
      if (!base) return [];
      const known = new Set(hosted(base).map((declared) => typeOf(base, declared)));
      return hosted(agent).filter((declared) => known.has(typeOf(agent, declared)));
    }),
  );
}

function skeletonsByFile(project: Project): Map<string, Skeleton[]> {
  const identifiers = new Identifiers(project);
  const files = new Map<string, Map<string, Skeleton>>();
  const copies = inheritedAsTheyAre(project);
  for (const declared of hostFunctions(project)) {
    const { handler, description } = declared;
    if (!handler || handler.givesSignature || copies.has(declared)) continue;
    const skeletons = files.get(handler.file) ?? new Map<string, Skeleton>();
    const known = skeletons.get(handler.export) ?? { name: handler.export, description, types: [] };
    skeletons.set(handler.export, { ...known, types: [...known.types, identifiers.function(declared).handler] });
    files.set(handler.file, skeletons);
  }
  return new Map(Array.from(files, ([file, skeletons]) => [file, [...skeletons.values()]]));
}

/** The skeletons that a file lacks. One that could hide the user's own function is reported instead. */
function missingIn(
  path: string,
  skeletons: readonly Skeleton[],
  program: ts.Program,
  handlerFiles: HandlerFiles,
  reporter: Reporter,
): Skeleton[] {
  const file = program.getSourceFile(handlerFiles.absolute(path));
  const checker = program.getTypeChecker();
  const missing = skeletons.filter(({ name }) => file && !findExport(file, name, checker));
  if (!file || missing.length === 0) return [];
  const problem = syntaxProblem(file, program, handlerFiles);
  if (problem) {
    reporter.add(problem);
    return [];
  }
  const unknown = file.statements
    .filter(ts.isExportDeclaration)
    .find(({ exportClause, moduleSpecifier: from }) => !exportClause && from && !checker.getSymbolAtLocation(from));
  if (unknown) {
    reporter.report(
      "invalid-handler",
      handlerFiles.at(unknown),
      "This module cannot be found, so its exports are unknown.",
      {
        hint: "Fix the path, or install the package.",
      },
    );
    return [];
  }
  return missing.filter(({ name }) => {
    const local = localFunctions(file).find((identifier) => identifier.text === name);
    if (local) {
      reporter.report("missing-export", handlerFiles.at(local), `${quote(name)} is declared here, but not exported.`, {
        hint: "Put `export` before it, or name another export in `handler`.",
      });
    }
    return !local;
  });
}

function localFunctions({ statements }: ts.SourceFile): ts.Identifier[] {
  const variables = statements
    .filter(ts.isVariableStatement)
    .flatMap(({ declarationList }) =>
      declarationList.declarations.filter(({ initializer }) => ts.isFunctionLike(initializer)),
    );
  return [...statements.filter(ts.isFunctionDeclaration), ...variables].flatMap(({ name }) =>
    name && ts.isIdentifier(name) ? [name] : [],
  );
}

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
