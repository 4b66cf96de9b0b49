import { ts } from "ts-morph";
import { type Diagnostic, Reporter } from "../diagnostics/reporter.js";
import { quote } from "../diagnostics/wording.js";
import { Identifiers } from "../emit/identifiers.js";
import { hostFunctions, type Project } from "../model/ir.js";
import { importSpecifier } from "../model/paths.js";
import { decode } from "../syntax/decode.js";
import type { FileView } from "./file-view.js";
import { findExport, openProject, syntaxProblem } from "./programs.js";
import { type Skeleton, withSkeletons } from "./skeletons.js";
import { Workspace } from "./workspace.js";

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
  view: FileView,
): { edits: StubEdit[]; diagnostics: Diagnostic[] } {
  const workspace = new Workspace({ root, view, out: project.out, generated: () => new Map() });
  const reporter = new Reporter();
  const wanted = skeletonsByFile(project);
  const existing = [...wanted.keys()].filter((file) => view.kind(workspace.absolute(file)));
  const programs = new Map<string, ts.Program | Diagnostic>();
  for (const config of new Set(existing.map((file) => workspace.configOf(file)))) {
    const files = existing.filter((file) => workspace.configOf(file) === config);
    const opened = openProject(workspace, config, files);
    for (const file of files) programs.set(file, "code" in opened ? opened : opened.getProgram().compilerObject);
  }
  const edits = [...wanted].flatMap(([file, skeletons]): StubEdit[] => {
    const program = programs.get(file);
    if (program && "code" in program) {
      reporter.add(program);
      return [];
    }
    const content = program ? view.read(workspace.absolute(file)) : "";
    if (!decode(file, content, reporter)) return [];
    const missing = program ? missingIn(file, skeletons, program, workspace, reporter) : skeletons;
    if (missing.length === 0) return [];
    const before = typeof content === "string" ? content : withMark.decode(content);
    const text = withSkeletons(file, before, missing, importSpecifier(file, `${project.out}/index.ts`));
    return [{ file, text, added: missing.map(({ name }) => name), isNew: !program }];
  });
  return { edits, diagnostics: reporter.diagnostics };
}

function skeletonsByFile(project: Project): Map<string, Skeleton[]> {
  const identifiers = new Identifiers(project);
  const files = new Map<string, Map<string, Skeleton>>();
  for (const declared of hostFunctions(project)) {
    const { handler, description } = declared;
    if (!handler || handler.givesSignature) continue;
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
  workspace: Workspace,
  reporter: Reporter,
): Skeleton[] {
  const file = program.getSourceFile(workspace.absolute(path));
  const checker = program.getTypeChecker();
  const missing = skeletons.filter(({ name }) => file && !findExport(file, name, checker));
  if (!file || missing.length === 0) return [];
  const problem = syntaxProblem(file, program, workspace);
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
      workspace.at(unknown),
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
      reporter.report("missing-export", workspace.at(local), `${quote(name)} is declared here, but not exported.`, {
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
