// A build that compiles only the agents that have changed since the last one. It gives what a whole build gives, and does
// one whenever it cannot be sure of that.
import type { SharedUses } from "../../../analysis/analyse.js";
import { type HandlerRequest, handlerKey } from "../../../analysis/functions/handlers.js";
import type { ToolId } from "../../../analysis/tool-sources/sources.js";
import { type CheckResult, type CompileOptions, check } from "../../../compile.js";
import { type AgentSummary, emitBeside, emitDeclarations } from "../../../emit/emit.js";
import { Identifiers } from "../../../emit/identifiers.js";
import { append } from "../../../model/groups.js";
import type { Agent, Project } from "../../../model/ir.js";
import type { SourceTree } from "../../../model/source-tree.js";
import { type AgentFilter, ParseCache, type ParsedFile } from "../../../syntax/parse.js";
import { disk } from "../disk.js";
import { type DiskCache, diskCache } from "../disk-cache.js";
import { keptHandlers, type ReadHandlers } from "../handler-cache.js";
import { checkFolder, compileChecked } from "../load.js";
import type { Compiled } from "../output.js";
import { parseOnThreads } from "../parse-threads.js";
import { Inputs, type Question } from "./inputs.js";
import { type AgentRecord, type BuildRecord, mentionsIn, select, sharedFilesOf } from "./record.js";

const RECORD_NAME = "last-build";

/** A smaller project builds in a fraction of a second, to which a record would add a tenth. */
const FEWEST_AGENTS = 200;

/** Compiles the project in a folder for `writeOutput`, and records it in `.agentc/cache/` for next time. */
export async function compileChanges(root: string, tree: SourceTree, fewestAgents = FEWEST_AGENTS): Promise<Compiled> {
  const cache = diskCache(root);
  const shared = { root, cache, inputs: new Inputs(tree, cache.digest), parsed: new ParseCache(parseOnThreads) };
  const saved = cache.read(RECORD_NAME) ?? "";
  let build = saved === "" ? undefined : await new Build(shared, JSON.parse(saved)).run();
  if (!build?.isSound()) build = await new Build(shared).run();
  const { result } = build;
  // After an error the output stays as it was, so the last record is still the best.
  if (!result.project) return result;
  const record = result.project.agents.size + (result.kept?.size ?? 0) < fewestAgents ? undefined : build.record();
  const text = record ? JSON.stringify(record) : "";
  if (text !== saved) cache.write(RECORD_NAME, text);
  return result;
}

interface BuildContext {
  readonly root: string;
  readonly cache: DiskCache;
  readonly inputs: Inputs;
  readonly parsed: ParseCache;
}

/** One compilation: of what has changed since `last`, or without that of everything. */
class Build {
  result: Compiled = { diagnostics: [], project: undefined, files: new Map() };
  readonly #context: BuildContext;
  readonly #last: BuildRecord | undefined;
  #kept: readonly AgentRecord[] = [];
  #files: readonly ParsedFile<"agent">[] = [];
  #sharedFiles: readonly string[] = [];
  /** By the YAML file that has them. */
  readonly #requests = new Map<string, HandlerRequest[]>();
  readonly #readings: ReadHandlers[] = [];
  #emitted: { identifiers: Identifiers; agents: readonly AgentSummary[] } | undefined;

  constructor(context: BuildContext, last?: BuildRecord) {
    this.#context = context;
    this.#last = last;
  }

  async run(): Promise<this> {
    const compiled = await compileChecked(await this.#check(), this.#context.root, disk, (project) => {
      const reserved = new Set<string>();
      for (const { claims } of this.#kept) for (const name of claims.split(" ")) reserved.add(name);
      const identifiers = new Identifiers(project, reserved);
      const { files, agents } = emitBeside(this.#kept, project, identifiers);
      this.#emitted = { identifiers, agents };
      return files;
    });
    this.result = { ...compiled, kept: new Set(this.#kept.map(({ output: [path] }) => path)) };
    return this;
  }

  /** Whether the agents that were left out could have changed nothing, and would themselves come out as before. */
  isSound(): boolean {
    const [{ project }, last, emitted] = [this.result, this.#last, this.#emitted];
    // An error's hint may name any agent.
    if (!project || !last || !emitted) return false;
    const { identifiers, agents } = emitted;
    return (
      project.importExtension === last.importExtension &&
      !identifiers.hasClash &&
      new Set(agents.map(({ name }) => name.toLowerCase())).size === agents.length &&
      last.lookups.every(([name, wasTaken]) => identifiers.isTaken(name) === wasTaken)
    );
  }

  /**
   * Undefined where agents depend on each other in ways that a record does not follow: through an AI SDK tool, a
   * package, a name that both want, or a warning in a file that they share.
   */
  record(): BuildRecord | undefined {
    const { project, diagnostics } = this.result;
    if (!project || project.package || !this.#emitted) return undefined;
    if (project.sources.some(({ kind }) => kind === "tool")) return undefined;
    const handlers = this.#readings[0]?.entry;
    if (this.#readings.length !== (handlers ? 1 : 0)) return undefined;
    const { identifiers } = this.#emitted;
    if (identifiers.hasClash) return undefined;
    const inputs = this.#context.inputs.answers(undefined, [
      ...this.#sharedFiles.map((path): Question => `read ${path}`),
      ...(this.#last?.inputs.map(([question]) => question) ?? []),
    ]);
    const places = diagnostics.flatMap((found) => [found, ...(found.related ?? [])]);
    const warned = new Set(places.map(({ file }): Question => `read ${file}`));
    const agents = this.#agentRecords(project, this.#emitted.agents, identifiers, warned);
    const own = new Set(
      agents.flatMap((agent) => (agent.hasWarning ? agent.inputs.map(([question]) => question) : [])),
    );
    if (inputs.some(([question]) => warned.has(question)) || [...warned].some((question) => !own.has(question)))
      return undefined;
    const { importExtension } = project;
    const lookups = [...identifiers.lookups];
    return { sharedFiles: this.#sharedFiles, inputs, importExtension, lookups, handlers, agents };
  }

  #agentRecords(
    project: Project,
    summaries: readonly AgentSummary[],
    identifiers: Identifiers,
    warned: ReadonlySet<Question>,
  ): AgentRecord[] {
    const { inputs, cache } = this.#context;
    const kept = new Map(this.#kept.map((agent) => [agent.name, agent]));
    const claims = identifiers.claims();
    const dataByFile = new Map(this.#files.map(({ path, data }) => [path, data]));
    return summaries.flatMap((summary): AgentRecord | [] => {
      const agent = project.agents.get(summary.name);
      if (!agent) return kept.get(summary.name) ?? [];
      const { name, file } = agent;
      const data = dataByFile.get(file);
      const answers = inputs.answers(file, [`read ${file}`]);
      const path = `${project.out}/${identifiers.agent(name).file}`;
      return {
        ...summary,
        file,
        inputs: answers,
        output: [path, cache.digest(this.result.files.get(path) ?? "")],
        claims: claims.get(name) ?? "",
        mentions: mentionsIn(data),
        uses: usesOf(agent),
        requests: this.#requestsOf(file),
        addsVars: data?.extends !== undefined && data.vars !== undefined,
        hasWarning: answers.some(([question]) => warned.has(question)),
      };
    });
  }

  async #check(): Promise<CheckResult> {
    const { root, cache, inputs, parsed } = this.#context;
    const options: CompileOptions = {
      cache: parsed,
      buildCache: cache,
      observe: (tree, agentFile) => inputs.observe(tree, agentFile),
      filter: (...args) => this.#filter(...args),
      omittedUses: () => this.#kept.map(({ uses }) => uses),
    };
    const onUnreadHandler = (request: HandlerRequest, file: string): void => append(this.#requests, file, request);
    const last = this.#last;
    if (!last) {
      const onHandlersRead = (reading: ReadHandlers): unknown => this.#readings.push(reading);
      return checkFolder(root, { ...options, tree: inputs.tree, onUnreadHandler, onHandlersRead });
    }
    const draft = check(inputs.tree, { ...options, onUnreadHandler });
    if (!draft.project || (!last.handlers && this.#requests.size === 0)) return draft;
    const reading = this.#lastReading(last, draft.project);
    if (!reading) return { ...draft, project: undefined };
    this.#readings.push(reading);
    // Here a handler whose TypeScript is still needed is an error, which leads to a whole build.
    return check(inputs.tree, { ...options, handlers: new Map(reading.facts) });
  }

  /** What TypeScript said in the last build, if it would be asked the same now and would answer the same. */
  #lastReading({ handlers, agents }: BuildRecord, draft: Project): ReadHandlers | undefined {
    const kept = new Set(this.#kept);
    const before = new Map(agents.flatMap((agent) => (kept.has(agent) ? [] : [[agent.file, agent.requests]])));
    const files = [...before.keys(), ...this.#files.map(({ path }) => path)];
    if (!handlers || files.some((file) => before.get(file) !== this.#requestsOf(file))) return undefined;
    const [name, digest] = handlers;
    const { root, cache } = this.#context;
    const sources = { root, out: draft.out, fileSystem: disk, emit: () => emitDeclarations(draft, this.#kept) };
    const reading = keptHandlers(name, draft, sources, cache, [...this.#requests.values()].flat().map(handlerKey));
    // Another command may have read the handlers again, after a change that the output has not followed.
    return reading?.entry?.[1] === digest ? reading : undefined;
  }

  /** An heir repeats the requests of its parent's file, so each is taken once. */
  #requestsOf(file: string): string | undefined {
    const keys = this.#requests.get(file)?.map((request) => `${handlerKey(request)} ${request.needsSignature}`);
    return keys && [...new Set(keys)].sort().join("\n");
  }

  #filter(...[paths, parse, shared]: Parameters<AgentFilter>): ParsedFile<"agent">[] {
    // A second pass compiles what the first did.
    if (this.#files.length > 0) return parse(this.#files.map(({ path }) => path));
    // Without a selection there are no agents, and that error leads to a whole build.
    const { files = [], kept = [] } = this.#last
      ? (select(this.#last, this.#context.inputs, paths, parse, shared) ?? {})
      : { files: parse(paths) };
    [this.#files, this.#kept, this.#sharedFiles] = [files, kept, sharedFilesOf(shared)];
    return files;
  }
}

/** A project with an AI SDK tool has no record. */
function usesOf({ settings, functions }: Agent): SharedUses {
  return {
    skills: (settings.skills ?? []).map(({ folder }) => folder),
    tools: functions.flatMap(({ target }): ToolId[] =>
      target.kind === "source" && target.source.kind !== "tool"
        ? [[target.source.kind, target.source.name, target.tool.name]]
        : [],
    ),
  };
}
