import { setFlagsFromString } from "node:v8";
import type { Config } from "../../analysis/config.js";
import { type HandlerFacts, type HandlerRequest, handlerKey } from "../../analysis/functions/handlers.js";
import { type CheckResult, type CompileOptions, type CompileResult, check, checkConfig } from "../../compile.js";
import { hasErrors } from "../../diagnostics/reporter.js";
import { quote, suggest } from "../../diagnostics/wording.js";
import { emit } from "../../emit/emit.js";
import type { BuildCache } from "../../model/build-cache.js";
import type { Agent, Project } from "../../model/ir.js";
import { LOCK_FILE } from "../../model/paths.js";
import type { FileSystem, SourceTree } from "../../model/source-tree.js";
import { foldersOf } from "../../syntax/parse.js";
import { Problem, type ProjectOptions, report } from "../terminal/report.js";
import { disk, diskTree, findRoot } from "./disk.js";
import { diskCache } from "./disk-cache.js";
import { followTsconfig } from "./import-extension.js";
import type { StripCache } from "./packaging/compile-package.js";

export interface LoadOptions extends Omit<CompileOptions, "handlers" | "onUnreadHandler"> {
  /** The project's sources. Default: the folder on disk. */
  readonly tree?: SourceTree | undefined;
  /** Where handlers and their imports are read from. Default: the disk. */
  readonly fileSystem?: FileSystem | undefined;
}

/**
 * Checks the project in a folder. This is how every command loads one: a first pass finds the functions that leave
 * something to their handlers, and only then is ts-morph loaded. `dependencies` includes what it read.
 */
export async function checkFolder(
  root: string,
  { tree = diskTree(root), fileSystem = disk, ...given }: LoadOptions = {},
): Promise<CheckResult> {
  const options = { ...given, buildCache: optimisingMisses(given.buildCache ?? diskCache(root)) };
  const handlers = new Map<string, HandlerFacts>();
  const unread = new Map<string, HandlerRequest>();
  const onUnreadHandler = (request: HandlerRequest): void => {
    if (!unread.get(handlerKey(request))?.needsSignature) unread.set(handlerKey(request), request);
  };
  let isRead = false;
  let result = check(tree, { ...options, handlers, onUnreadHandler });
  // Reading handlers can reveal more to read. Repeat until none is left, but only once while the YAML has errors.
  while (unread.size > 0 && (result.project || !isRead)) {
    releaseOptimiser();
    const { HandlerReader } = await import("../../handlers/handler-reader.js");
    const out = foldersOf(tree)?.out ?? "generated";
    const reading = new HandlerReader({ root, fileSystem, out, emit });
    for (const [key, facts] of reading.read(unread.values(), result.project)) handlers.set(key, facts);
    unread.clear();
    isRead = true;
    const next = check(tree, { ...options, handlers, onUnreadHandler });
    result = {
      ...next,
      dependencies: new Set([...result.dependencies, ...reading.dependencies, ...next.dependencies]),
    };
  }
  return result;
}

/** `checkFolder`, and the generated files. It writes nothing. */
export async function compileFolder(root: string, options: LoadOptions = {}): Promise<CompileResult> {
  const checked = await checkFolder(root, options);
  return { ...checked, ...(await compileChecked(checked, root, options.fileSystem ?? disk, emit)) };
}

/** The generated files of a checked project, with a package's JavaScript. `stripped` keeps some of that for next time. */
export async function compileChecked(
  given: Omit<CheckResult, "dependencies">,
  root: string,
  fileSystem: FileSystem,
  generate: (project: Project) => ReadonlyMap<string, string>,
  stripped?: StripCache,
): Promise<Omit<CompileResult, "dependencies">> {
  const checked = await followTsconfig(given, root, fileSystem);
  const { project } = checked;
  const files = project ? generate(project) : new Map<string, string>();
  if (!project?.package) return { ...checked, files };
  releaseOptimiser();
  const { compilePackage } = await import("./packaging/compile-package.js");
  const compiled = await compilePackage({ root, project, generated: files, fileSystem }, stripped);
  const diagnostics = [...checked.diagnostics, ...compiled.diagnostics];
  if (hasErrors(diagnostics)) return { diagnostics, project: undefined, files: new Map() };
  return { project, diagnostics, files: compiled.files };
}

/** The checked project, for commands that work on one. Undefined once its errors have been printed. */
export async function loadProject(options: ProjectOptions): Promise<{ root: string; project: Project } | undefined> {
  const root = findRoot(options.project);
  const { project, diagnostics } = await checkFolder(root);
  if (!project) report(root, diagnostics, options.format);
  return project && { root, project };
}

/** The checked agentc.yaml alone, which needs no agents and no lock file. Undefined once its errors have been printed. */
export function loadConfig(options: ProjectOptions): { root: string; config: Config } | undefined {
  const root = findRoot(options.project);
  const { config, diagnostics } = checkConfig(diskTree(root));
  if (!config) report(root, diagnostics, options.format);
  return config && { root, config };
}

/** The agent that a command's argument names. Throws for one that is not there. */
export function namedAgent(project: Project, name: string): Agent {
  const agent = project.agents.get(name);
  if (agent) return agent;
  throw new Problem("unknown-agent", `There is no agent ${quote(name)}. ${suggest(name, project.agents.keys(), "")}`);
}

const LARGE_FILE_COUNT = 300;
const LARGE_BYTES = 500_000;
const LARGE_UNCACHED_BYTES = 200_000;

let isHeld = false;

/** The bytes read of files that are no sources, such as OpenAPI documents. They make work only if the cache lacks them. */
let otherBytes = 0;

/** Lets V8 optimise again. Call it before heavy work. */
function releaseOptimiser(): void {
  if (isHeld) setFlagsFromString("--opt");
  isHeld = false;
}

function optimisingMisses(cache: BuildCache): BuildCache {
  return {
    ...cache,
    text: (kind, key, compute) =>
      cache.text(kind, key, () => {
        if (otherBytes > LARGE_UNCACHED_BYTES) releaseOptimiser();
        return compute();
      }),
  };
}

/**
 * Runs a compilation with V8's optimising compiler held back until the project proves large. A build of 100 agents
 * ends before optimised code pays off, and making that code doubles its processor time.
 */
export async function optimisingIfLarge<Result>(
  tree: SourceTree,
  work: (tree: SourceTree) => Promise<Result>,
): Promise<Result> {
  let bytes = 0;
  const sources = new Set([LOCK_FILE]);
  const watched: SourceTree = {
    ...tree,
    list(folder, options) {
      const paths = tree.list(folder, options);
      if (paths.length > LARGE_FILE_COUNT) releaseOptimiser();
      for (const path of paths) sources.add(path);
      return paths;
    },
    read(path) {
      const content = tree.read(path);
      if (sources.has(path)) bytes += content?.length ?? 0;
      else otherBytes += content?.length ?? 0;
      if (bytes > LARGE_BYTES) releaseOptimiser();
      return content;
    },
  };
  setFlagsFromString("--no-opt");
  // In a large build, inlining costs a sixth of the processor time and gains next to nothing.
  setFlagsFromString("--no-turbo-inlining");
  isHeld = true;
  try {
    return await work(watched);
  } finally {
    // V8 accepts a code cache, Node's own included, only under the flags that it was made with.
    releaseOptimiser();
    setFlagsFromString("--turbo-inlining");
  }
}
