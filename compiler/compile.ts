import { type AnalysisOptions, analyser } from "./analysis/analyse.js";
import { analyseConfig, type Config } from "./analysis/config.js";
import type { PartialModel } from "./analysis/partial-model.js";
import type { FactLog } from "./diagnostics/facts.js";
import { type Diagnostic, hasErrors, Reporter } from "./diagnostics/reporter.js";
import { emit } from "./emit/emit.js";
import type { Project } from "./model/ir.js";
import { compareText } from "./model/paths.js";
import { asTree, realPathOf, type SourceFiles, type SourceTree } from "./model/source-tree.js";
import type { AgentFilter, ParseCache } from "./syntax/parse.js";
import { parseConfig, parseProject } from "./syntax/parse.js";

export interface CompileOptions extends AnalysisOptions {
  /** Spares a second compilation the parsing of files that have not changed. */
  readonly cache?: ParseCache | undefined;
  /** Leaves out the agents whose output is known. */
  readonly filter?: AgentFilter | undefined;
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

/** All that one run has found. */
export interface Checked {
  readonly diagnostics: readonly Diagnostic[];
  /** Undefined when there is an error. */
  readonly project: Project | undefined;
  readonly model: PartialModel;
  readonly logs: readonly FactLog[];
}

/** A function that checks a project as it is now. With an incremental reporter, it may be called after each change. */
export function checker(given: SourceTree, options: CompileOptions, reporter: Reporter): () => Checked {
  const { memo } = reporter;
  const listed = memo.tracked((folder: string, skipLinks: boolean) => given.list(folder, { skipLinks }));
  // Sorted, so that no hint depends on the order of a disk.
  const list = memo.cached((folder: string, skipLinks: boolean) => listed(folder, skipLinks).toSorted(compareText));
  const tree: SourceTree = {
    list: (folder, how) => list(folder, how?.skipLinks ?? false),
    read: memo.tracked((path) => given.read(path)),
    realPath: memo.tracked((path) => realPathOf(given, path)),
  };
  const analyse = analyser(tree, reporter, options);
  return () =>
    memo.run(() => {
      reporter.clear();
      const { project, model } = analyse(
        parseProject(tree, reporter, options.cache, options.buildCache, options.filter),
      );
      const { diagnostics, logs } = reporter;
      return { diagnostics, project: hasErrors(diagnostics) ? undefined : project, model, logs };
    });
}

/** Finds every mistake in a project and lowers it, without generating code. */
export function check(sources: SourceTree | SourceFiles, options: CompileOptions = {}): CheckResult {
  const given = asTree(sources);
  const dependencies = new Set<string>();
  const tree: SourceTree = {
    list: (folder, how) => given.list(folder, how),
    realPath: (path) => realPathOf(given, path),
    read: (path) => {
      dependencies.add(path);
      return given.read(path);
    },
  };
  const { diagnostics, project } = checker(tree, options, new Reporter())();
  return { diagnostics, project, dependencies };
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
