import type { Diagnostic } from "../diagnostics/reporter.js";
import type { Agent, Preset, Project, SharedModule } from "../model/ir.js";
import { dataSetFormat, sourceKind } from "../model/paths.js";
import type { NamedType } from "../model/schemas.js";
import type { ToolSource } from "../model/tool-sources.js";
import type { Folders, ParsedFile } from "../syntax/parse.js";
import type { AgentOutline } from "./agents/agent-tree.js";
import type { ModuleHeader } from "./functions/entries.js";
import type { TypeScope } from "./types/type-scope.js";

/** One agent's file, as far as it could be understood. `outline` says where each part was written. */
export interface AgentModel {
  readonly agent: Agent;
  readonly outline: AgentOutline;
}

export interface ModuleModel {
  readonly module: SharedModule;
  readonly header: ModuleHeader;
}

/** What is known of a project despite its errors. Whatever a mistake has lost is missing, or has the empty schema. */
export interface PartialModel {
  /** The project as far as it was lowered. Only what no error has touched can be trusted. */
  readonly draft: Project;
  readonly folders: Folders;
  readonly config: ParsedFile<"config">;
  readonly presets: readonly Preset[];
  /** Every tool source of agentc.yaml, with the names of its tools. */
  readonly servers: Project["declaredSources"];
  /** The tool sources and tools that some agent uses. */
  readonly usedServers: readonly ToolSource[];
  /** The types of *.types.yaml. An agent's or a module's own are in the `scope` of its header. */
  readonly types: readonly NamedType[];
  readonly typeScope: TypeScope;
  agentNames(): readonly string[];
  moduleNames(): readonly string[];
  /** Of two with one name, the first by path. */
  agent(name: string): AgentModel | undefined;
  module(name: string): ModuleModel | undefined;
  /** The agent of a file, even if it has no name or one that is taken. */
  agentIn(path: string): AgentModel | undefined;
  moduleIn(path: string): ModuleModel | undefined;
}

/**
 * A function that finds, for an agent's name, one of `errors` that may have cost its tree a function or a field. For a
 * name that no agent has, that is any error outside the tests and evals.
 */
export function errorFinder(
  model: PartialModel,
  errors: readonly Diagnostic[],
): (agent: string) => Diagnostic | undefined {
  const inSources = errors.filter(({ file }) => sourceKind(file) !== "test" && sourceKind(file) !== "eval");
  const byFile = new Map(inSources.toReversed().map((error) => [error.file, error]));
  const shared = [...byFile.values()].findLast(({ file }) => isShared(model, file));
  return (name) => {
    const root = byFile.size > 0 ? model.agent(name) : undefined;
    if (!root) return inSources[0];
    const tree = [root, ...root.agent.descendants.flatMap((below) => model.agent(below) ?? [])];
    const files = tree.flatMap(({ outline: { header } }) => [header.file.path, ...(header.file.heir?.ancestors ?? [])]);
    return shared ?? files.map((file) => byFile.get(file)).find(Boolean);
  };
}

/** Whether any agent may take types or functions from a file. Prompts, tests, evals and their data give none. */
function isShared(model: PartialModel, file: string): boolean {
  const kind = sourceKind(file);
  if (kind === undefined) return !/\.md$/i.test(file) && !dataSetFormat(file);
  return kind === "agent" ? !model.agentIn(file) : kind === "module" || kind === "types";
}
