import type { Reporter } from "../diagnostics/reporter.js";
import { wholeFile } from "../diagnostics/source.js";
import { quote } from "../diagnostics/wording.js";
import { CONFIG_FILE, compareText, isWithin, LOCK_FILE, type ResolvedPath, resolvePath } from "../model/paths.js";
import type { SourceTree } from "../model/source-tree.js";
import { type ParseCache, type ParsedFile, parseFile } from "./parse-file.js";
import type { FileKind } from "./schemas/index.js";

/** Root-relative. */
export interface Folders {
  readonly agents: string;
  readonly out: string;
}

export interface ParsedProject {
  readonly config: ParsedFile<"config">;
  readonly folders: Folders;
  readonly lock: ParsedFile<"lock"> | undefined;
  readonly agents: readonly ParsedFile<"agent">[];
  readonly modules: readonly ParsedFile<"module">[];
  readonly types: readonly ParsedFile<"types">[];
}

const DEFAULT_FOLDERS: Folders = { agents: "agents", out: "generated" };

const NO_ENVIRONMENT: ResolvedPath = {
  problem: "names a variable, but a build never reads the environment",
  hint: "Write the folder itself. `${NAME}` works only in `models` and `mcpServers`.",
};

/** What a file in the source folder holds, going by its name. */
export function sourceKind(path: string): "agent" | "module" | "types" | "test" | undefined {
  const match = /(?:\.(module|types|test))?\.ya?ml$/.exec(path.toLowerCase());
  if (!match) return undefined;
  const [, kind] = match;
  return kind === "module" || kind === "types" || kind === "test" ? kind : "agent";
}

/** Reads agentc.yaml, which may be absent. `folders` is undefined when it does not say clearly where the sources are. */
export function parseConfig(
  tree: SourceTree,
  reporter: Reporter,
): { config: ParsedFile<"config">; folders: Folders | undefined } {
  const config = parseFile("config", CONFIG_FILE, tree.read(CONFIG_FILE) ?? "");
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
  if (agents === undefined) return { config, folders: undefined };
  if (!isWithin(agents, out)) return { config, folders: { agents, out } };
  const place = config.place.at(config.data.out === undefined ? "agents" : "out");
  reporter.report("invalid-value", place, "The sources are inside the output folder.", {
    hint: "Give the output a folder of its own, such as `generated`.",
  });
  return { config, folders: undefined };
}

/** Reads every source file. Each is checked on its own; nothing is resolved yet. */
export function parseProject(tree: SourceTree, reporter: Reporter, cache?: ParseCache): ParsedProject {
  const { config, folders } = parseConfig(tree, reporter);
  const parse = <Kind extends FileKind>(kind: Kind, path: string): ParsedFile<Kind>[] => {
    const content = tree.read(path);
    if (content === undefined) return [];
    const parsed = cache ? cache.parse(kind, path, content) : parseFile(kind, path, content);
    for (const found of parsed.diagnostics) reporter.add(found);
    return [parsed];
  };
  const paths = folders
    ? tree
        .list(folders.agents)
        .filter((path) => path !== CONFIG_FILE && !isWithin(path, folders.out))
        .sort(compareText)
    : [];
  const parseAll = <Kind extends FileKind>(kind: Kind): ParsedFile<Kind>[] =>
    paths.filter((path) => sourceKind(path) === kind).flatMap((path) => parse(kind, path));
  const agents = parseAll("agent");
  if (folders && agents.length === 0 && !config.place.at("agents").isDamaged) {
    const at = config.data.agents === undefined ? wholeFile(folders.agents) : config.place.at("agents");
    reporter.report("missing-file", at, `There are no agents in the folder ${quote(folders.agents)}.`, {
      hint: `Add a .yaml file with a \`name\` and a \`signature\`, or set \`agents\` in ${CONFIG_FILE}.`,
    });
  }
  return {
    config,
    folders: folders ?? DEFAULT_FOLDERS,
    lock: config.data.mcpServers && parse("lock", LOCK_FILE)[0],
    agents,
    modules: parseAll("module"),
    types: parseAll("types"),
  };
}
