export type { HandlerFacts, HandlerRequest } from "./analysis/functions/handlers.js";
export { type CheckResult, type CompileOptions, type CompileResult, check, compile } from "./compile.js";
export type { Code, Severity } from "./diagnostics/codes.js";
export { type Format, type RenderOptions, renderDiagnostics } from "./diagnostics/render.js";
export type { Diagnostic, Fix, TextEdit } from "./diagnostics/reporter.js";
export type { BuildCache } from "./model/build-cache.js";
export type { FileContent, SourceFiles, SourceTree } from "./model/source-tree.js";
export { ParseCache } from "./syntax/parse.js";
export { Workspace, type WorkspaceOptions } from "./workspace.js";
