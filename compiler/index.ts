export { type CheckResult, type CompileOptions, type CompileResult, check, compile } from "./compile.js";
export type { Code, Severity } from "./diagnostics/catalogue.js";
export { type Format, type RenderOptions, renderDiagnostics } from "./diagnostics/render.js";
export type { Diagnostic } from "./diagnostics/reporter.js";
export type { HandlerFacts, HandlerRequest } from "./handler-facts.js";
export type { FileContent, SourceFiles, SourceTree } from "./source-tree.js";
export { ParseCache } from "./syntax/parse-file.js";
