import { type Project, ts } from "ts-morph";
import { type Diagnostic, diagnostic } from "../diagnostics/reporter.js";
import { wholeFile } from "../diagnostics/source.js";
import type { Workspace } from "./workspace.js";

/** The project of one tsconfig.json with some root-relative files in it, or what is wrong with the tsconfig. */
export function openProject(
  workspace: Workspace,
  config: string | undefined,
  files: readonly string[],
): Project | Diagnostic {
  let project: Project;
  try {
    project = workspace.project(config);
  } catch (error) {
    if (config === undefined || !(error instanceof Error)) throw error;
    return diagnostic(
      "invalid-handler",
      wholeFile(workspace.relative(config)),
      `This file cannot be read: ${error.message}`,
      {
        hint: "Handlers' types are read with the closest tsconfig.json. Run `tsc` to see its mistakes.",
      },
    );
  }
  for (const file of files) project.addSourceFileAtPath(workspace.absolute(file));
  return project;
}

/** The first syntax error of a file, whose exports and types are then not to be trusted. */
export function syntaxProblem(file: ts.SourceFile, program: ts.Program, workspace: Workspace): Diagnostic | undefined {
  const [error] = program.getSyntacticDiagnostics(file);
  if (!error) return undefined;
  const message = `This file does not parse: ${ts.flattenDiagnosticMessageText(error.messageText, " ")}`;
  return diagnostic("invalid-handler", workspace.span(file, error.start, error.start + error.length), message, {
    hint: "Fix it, and check that the file is saved as UTF-8.",
  });
}

/** A file's export as written there, and what it stands for behind any re-exports. */
export function findExport(
  file: ts.SourceFile,
  name: string,
  checker: ts.TypeChecker,
): { written: ts.Symbol; target: ts.Symbol } | undefined {
  // The checker has no symbol for a CommonJS file, though the binder does.
  const module: ts.Symbol | undefined = checker.getSymbolAtLocation(file) ?? Object(file).symbol;
  const written = module && checker.tryGetMemberInModuleExports(name, module);
  return (
    written && { written, target: written.flags & ts.SymbolFlags.Alias ? checker.getAliasedSymbol(written) : written }
  );
}
