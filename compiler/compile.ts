import { analyse } from "./analysis/analyse.js";
import { analyseConfig, type Config } from "./analysis/config.js";
import type { HandlerOptions } from "./analysis/functions/handlers.js";
import { type Diagnostic, hasErrors, Reporter } from "./diagnostics/reporter.js";
import { emit } from "./emit/emit.js";
import type { Project } from "./model/ir.js";
import { asTree, type SourceFiles, type SourceTree } from "./model/source-tree.js";
import type { ParseCache } from "./syntax/parse.js";
import { parseConfig, parseProject } from "./syntax/parse.js";

export interface CompileOptions extends HandlerOptions {
  /** Spares a second compilation the parsing of files that have not changed. */
  readonly cache?: ParseCache | undefined;
}

export interface CheckResult {
  readonly diagnostics: readonly Diagnostic[];
  /** Undefined when there is an error. */
  readonly project: Project | undefined;
  /** Every path that was asked for, whether or not a file is there. */
  readonly dependencies: ReadonlySet<string>;
}

export interface CompileResult extends CheckResult {
  /** Generated text by root-relative path. Empty when there is an error. */
  readonly files: ReadonlyMap<string, string>;
}

/** Finds every mistake in a project and lowers it, without generating code. */
export function check(sources: SourceTree | SourceFiles, options: CompileOptions = {}): CheckResult {
  const given = asTree(sources);
  const dependencies = new Set<string>();
  const tree: SourceTree = {
    list: (folder, options) => given.list(folder, options),
    read: (path) => {
      dependencies.add(path);
      return given.read(path);
    },
  };
  const reporter = new Reporter();
  const { project } = analyse(parseProject(tree, reporter, options.cache), tree, reporter, options);
  const { diagnostics } = reporter;
  return { diagnostics, project: hasErrors(diagnostics) ? undefined : project, dependencies };
}

/** Sources in, files and diagnostics out. It touches no disk, clock or environment. */
export function compile(sources: SourceTree | SourceFiles, options?: CompileOptions): CompileResult {
  const checked = check(sources, options);
  return { ...checked, files: checked.project ? emit(checked.project) : new Map() };
}

/** Checks agentc.yaml alone, so that it can be used before agents or a lock file exist. */
export function checkConfig(tree: SourceTree): { diagnostics: readonly Diagnostic[]; config: Config | undefined } {
  const reporter = new Reporter();
  const config = analyseConfig(parseConfig(tree, reporter).config, reporter);
  const { diagnostics } = reporter;
  return { diagnostics, config: hasErrors(diagnostics) ? undefined : config };
}
