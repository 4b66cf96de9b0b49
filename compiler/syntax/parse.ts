import { propertiesOf } from "../../runtime/support/unknown.js";
import { type Diagnostic, Reporter } from "../diagnostics/reporter.js";
import { Source, wholeFile } from "../diagnostics/source.js";
import { quote } from "../diagnostics/wording.js";
import { type BuildCache, NO_BUILD_CACHE } from "../model/build-cache.js";
import {
  CONFIG_FILE,
  compareText,
  isWithin,
  LOCK_FILE,
  type ResolvedPath,
  reservedFolder,
  resolvePath,
  type SourceKind,
  sourceKind,
} from "../model/paths.js";
import { contentText, type FileContent, type SourceTree } from "../model/source-tree.js";
import type { Declarations } from "./declarations.js";
import { decode } from "./decode.js";
import { Place } from "./place.js";
import { type FileKind, SCHEMAS } from "./schemas/index.js";
import { withoutSkills } from "./skill-sources.js";
import { readSpecFile, readSpecFiles, type SpecFile } from "./spec-files.js";
import { validate } from "./validate.js";
import { readPastMistakes } from "./yaml.js";

/** The source folder and the output folder, relative to the root. */
export interface Folders {
  readonly agents: string;
  readonly out: string;
}

export interface ParsedProject {
  readonly config: ParsedFile<"config">;
  readonly folders: Folders;
  readonly lock: ParsedFile<"lock"> | undefined;
  /** The OpenAPI documents that agentc.yaml names, and the files that they refer to, by path. */
  readonly specs: ReadonlyMap<string, SpecFile>;
  readonly agents: readonly ParsedFile<"agent">[];
  readonly modules: readonly ParsedFile<"module">[];
  readonly types: readonly ParsedFile<"types">[];
}

/** Chooses the agents to compile, given the paths of all and the project's other sources. It returns every file it parses. */
export type AgentFilter = (
  paths: readonly string[],
  parse: (paths: readonly string[]) => ParsedFile<"agent">[],
  shared: Omit<ParsedProject, "agents">,
) => ParsedFile<"agent">[];

const DEFAULT_FOLDERS: Folders = { agents: "agents", out: "generated" };

const SPEC_KEY = /^(?:openapi|paths|components):/m;

const NO_ENVIRONMENT: ResolvedPath = {
  problem: "names a variable, but a build never reads the environment",
  hint: "Write the folder itself. `${NAME}` works only in `models`, `mcpServers` and `apis`.",
};

/** The paths of a project's source files, or of those of one kind, in order. */
export function sourcePaths(tree: SourceTree, { agents, out }: Folders, kind?: SourceKind): string[] {
  return withoutSkills(
    tree.list(agents),
    tree,
    (path) => parseFile("agent", path, tree.read(path) ?? "").data.skills ?? [],
  )
    .filter((path) => path !== CONFIG_FILE && !isWithin(path, out) && (!kind || sourceKind(path) === kind))
    .sort(compareText);
}

/** The folders that agentc.yaml names, ignoring its other mistakes. Undefined when it does not say clearly. */
export function foldersOf(tree: SourceTree): Folders | undefined {
  return parseConfig(tree, new Reporter()).folders;
}

/** Reads agentc.yaml, which may be absent. `folders` is undefined when it does not say clearly where the sources are. */
export function parseConfig(
  tree: SourceTree,
  reporter: Reporter,
  cache?: ParseCache,
): { config: ParsedFile<"config">; folders: Folders | undefined } {
  const content = tree.read(CONFIG_FILE) ?? "";
  const config = cache?.parse("config", CONFIG_FILE, content) ?? parseFile("config", CONFIG_FILE, content);
  for (const found of config.diagnostics) reporter.add(found);
  if (config.place.source.text === "" && tree.read("agentc.yml") !== undefined) {
    reporter.report("missing-file", wholeFile("agentc.yml"), `The project's settings must be in ${CONFIG_FILE}.`, {
      hint: `Rename this file to ${CONFIG_FILE}.`,
    });
  }
  const folder = (key: keyof Folders): string | undefined => {
    const written = config.data[key] ?? DEFAULT_FOLDERS[key];
    const resolved = written.includes("${") ? NO_ENVIRONMENT : resolvePath(".", written);
    if ("path" in resolved) return resolved.path;
    reporter.report("invalid-value", config.place.at(key), `${quote(written)} ${resolved.problem}.`, resolved);
    return undefined;
  };
  const [agents, out = DEFAULT_FOLDERS.out] = [folder("agents"), folder("out")];
  const reserved = reservedFolder(out);
  if (reserved !== undefined) {
    reporter.report("invalid-value", config.place.at("out"), `Generated code cannot go in ${quote(reserved)}.`, {
      hint: "Another tool owns that folder, and the output is checked in. Choose one such as `generated`.",
    });
  }
  if (agents === undefined) return { config, folders: undefined };
  if (!isWithin(agents, out)) return { config, folders: { agents, out } };
  const place = config.place.at(config.data.out === undefined ? "agents" : "out");
  reporter.report("invalid-value", place, "The sources are inside the output folder.", {
    hint: "Give the output a folder of its own, such as `generated`.",
  });
  return { config, folders: undefined };
}

/** Reads every source file. Each is checked on its own; nothing is resolved yet. */
export function parseProject(
  tree: SourceTree,
  reporter: Reporter,
  cache?: ParseCache,
  buildCache: BuildCache = NO_BUILD_CACHE,
  filter: AgentFilter = (paths, parse) => parse(paths),
): ParsedProject {
  const { config, folders } = parseConfig(tree, reporter, cache);
  const parse = <Kind extends FileKind>(kind: Kind, path: string): ParsedFile<Kind>[] => {
    const content = tree.read(path);
    if (content === undefined) return [];
    const parsed = cache ? cache.parse(kind, path, content) : parseFile(kind, path, content);
    for (const found of parsed.diagnostics) reporter.add(found);
    return [parsed];
  };
  const specs = readSpecFiles(config.data.apis, tree, (path, content) =>
    cache ? cache.spec(path, content, buildCache) : readSpecFile(path, content, buildCache),
  );
  // A mistake under `apis` may have lost the path of a document that lies among the agents.
  const hasLostSpecs = config.place.at("apis").isDamaged;
  const isSpec = (path: string): boolean =>
    specs.has(path) || (hasLostSpecs && SPEC_KEY.test(contentText(tree.read(path) ?? "")));
  const sources = folders ? sourcePaths(tree, folders).filter((path) => !isSpec(path)) : [];
  const paths = sources.map((path) => ({ path, kind: sourceKind(path) }));
  const pathsOf = (kind: FileKind): string[] => paths.filter((file) => file.kind === kind).map(({ path }) => path);
  const shared = {
    config,
    folders: folders ?? DEFAULT_FOLDERS,
    lock: config.data.mcpServers && parse("lock", LOCK_FILE)[0],
    specs,
    modules: pathsOf("module").flatMap((path) => parse("module", path)),
    types: pathsOf("types").flatMap((path) => parse("types", path)),
  };
  const parseAgents = (chosen: readonly string[]): ParsedFile<"agent">[] => {
    cache?.expectAgents(chosen, tree);
    return chosen.flatMap((path) => parse("agent", path));
  };
  const agents = filter(pathsOf("agent"), parseAgents, shared);
  if (folders && agents.length === 0 && !config.place.at("agents").isDamaged) {
    const at = config.data.agents === undefined ? wholeFile(folders.agents) : config.place.at("agents");
    reporter.report("missing-file", at, `There are no agents in the folder ${quote(folders.agents)}.`, {
      hint: `Add a .yaml file with a \`name\` and a \`signature\`, or set \`agents\` in ${CONFIG_FILE}.`,
    });
  }
  return { ...shared, agents };
}

/** One file, read and validated on its own. Analysis never changes it, so it can serve any number of builds. */
export interface ParsedFile<Kind extends FileKind> {
  readonly path: string;
  readonly data: Declarations[Kind];
  readonly place: Place;
  readonly diagnostics: readonly Diagnostic[];
}

/** Decodes, parses and validates one file. Mistakes are collected in the result, and never thrown. */
export function parseFile<Kind extends FileKind>(kind: Kind, path: string, content: FileContent): ParsedFile<Kind> {
  const reporter = new Reporter();
  const source = decode(path, content, reporter);
  let read = source && readPastMistakes(source, reporter);
  const place = Place.root(source ?? new Source(path, ""), read?.mending?.text);
  const lost = read?.mending?.markDamage(place);
  if (lost) markAbsentKeys(kind, propertiesOf(read?.data), place);
  const meant = kind === "agent" && otherKindOf(read?.data);
  if (meant) {
    reporter.report(
      "unknown-key",
      place.at(meant.keys[0]).key,
      `This is ${meant.noun}, but its file is named as an agent's.`,
      {
        hint: `End the file's name with \`.${meant.kind}.yaml\`.`,
      },
    );
    read = undefined;
  }
  if (!read) place.markDamaged();
  const data = read
    ? validate(kind, read.data ?? (kind === "config" || kind === "types" ? {} : null), place, reporter, lost)
    : {};
  return { path, data, place, diagnostics: reporter.diagnostics };
}

/** A file that is not YAML yet may be half written, so no key is missed from it. One that extends another has its keys. */
function markAbsentKeys(kind: FileKind, data: object, root: Place): void {
  if ("extends" in data) return;
  for (const key of Object.keys(SCHEMAS[kind].properties ?? {}))
    if (!(key in data) && key !== "extends") root.at(key).markDamaged();
}

/** The keys that mark each kind of file that is no agent. The first that fits applies. */
const OTHER_KINDS = [
  { kind: "module", noun: "a module", keys: ["namespace", "functions"] },
  { kind: "eval", noun: "an eval", keys: ["assert"] },
  { kind: "test", noun: "a test", keys: ["cases"] },
  { kind: "types", noun: "a set of shared types", keys: ["types"] },
] as const;

function otherKindOf(data: unknown): (typeof OTHER_KINDS)[number] | undefined {
  const given = propertiesOf(data);
  if ("name" in given || "signature" in given || "extends" in given) return undefined;
  return OTHER_KINDS.find(({ keys }) => keys.every((key) => key in given));
}

/** A file's data, if that has been parsed elsewhere from this very content and has no mistake. */
type ParsedAhead = (path: string, content: FileContent) => Declarations["agent"] | undefined;

/** Starts to parse agents' files elsewhere, if that is worth it. They are then asked for in the order of `paths`. */
export type ParseAhead = (paths: readonly string[], tree: SourceTree) => ParsedAhead | undefined;

type Entries<Kind extends FileKind> = Map<string, { content: FileContent; parsed: ParsedFile<Kind> }>;

/** Keeps parsed files in memory between builds. A file is parsed again unless its content is the same string or object. */
export class ParseCache {
  readonly #byKind: { [Kind in FileKind]?: Entries<Kind> } = {};
  readonly #specs = new Map<string, SpecFile>();
  readonly #parseAhead: ParseAhead | undefined;
  #parsedAhead: ParsedAhead | undefined;

  constructor(parseAhead?: ParseAhead) {
    this.#parseAhead = parseAhead;
  }

  /** Announces the agents' files that `parse` will be given next. */
  expectAgents(paths: readonly string[], tree: SourceTree): void {
    this.#parsedAhead = this.#parseAhead?.(
      paths.filter((path) => !this.#byKind.agent?.has(path)),
      tree,
    );
  }

  parse<Kind extends FileKind>(kind: Kind, path: string, content: FileContent): ParsedFile<Kind> {
    const byKind: { [Key in Kind]?: Entries<Key> } = this.#byKind;
    const entries: Entries<Kind> = byKind[kind] ?? new Map();
    byKind[kind] = entries;
    const known = entries.get(path);
    if (known?.content === content) return known.parsed;
    const data = kind === "agent" ? this.#parsedAhead?.(path, content) : undefined;
    const source = data && decode(path, content, new Reporter());
    const parsed: ParsedFile<Kind> = source
      ? { path, data: data as Declarations[Kind], place: Place.root(source), diagnostics: [] }
      : parseFile(kind, path, content);
    entries.set(path, { content, parsed });
    return parsed;
  }

  /** Drops the files that are gone. */
  forget(isGone: (path: string) => boolean): void {
    for (const entries of [...Object.values(this.#byKind), this.#specs])
      for (const path of entries.keys()) if (isGone(path)) entries.delete(path);
  }

  spec(path: string, content: FileContent, buildCache: BuildCache): SpecFile {
    const known = this.#specs.get(path);
    const file = known?.content === content ? known : readSpecFile(path, content, buildCache);
    this.#specs.set(path, file);
    return file;
  }
}
