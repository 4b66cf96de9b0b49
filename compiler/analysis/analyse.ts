import { Reporter } from "../diagnostics/reporter.js";
import type { Locatable } from "../diagnostics/source.js";
import { quote } from "../diagnostics/wording.js";
import type { BuildCache } from "../model/build-cache.js";
import type { Project, SharedModule } from "../model/ir.js";
import { agentExports } from "../model/naming.js";
import { defined } from "../model/objects.js";
import { compareNames } from "../model/paths.js";
import type { NamedType } from "../model/schemas.js";
import type { SourceTree } from "../model/source-tree.js";
import type { ParsedFile, ParsedProject } from "../syntax/parse.js";
import type { SpecFile } from "../syntax/spec-files.js";
import { type AgentHeader, headerOf, settingsOf } from "./agents/agent-file.js";
import { type AgentOutline, AgentTree } from "./agents/agent-tree.js";
import { type AgentFile, inheriting } from "./agents/inheritance.js";
import { textsOf } from "./agents/prompt.js";
import { warnOfUnusedTypes } from "./agents/unused-types.js";
import { warnOfUnusedVars } from "./agents/vars.js";
import { resolveBindings } from "./bindings.js";
import { analyseConfig } from "./config.js";
import { draftFlow, withoutModelKeys } from "./flows/flow.js";
import { type AnalysisContext, ModuleContents, type ModuleHeader, moduleMembers } from "./functions/entries.js";
import { functionListOf } from "./functions/function-list.js";
import { type HandlerOptions, Handlers } from "./functions/handlers.js";
import { checkNames } from "./functions/members.js";
import type { AgentModel, ModuleModel, PartialModel } from "./partial-model.js";
import { Registry } from "./registry.js";
import { Skills } from "./skills/skills.js";
import { McpReader } from "./tool-sources/mcp.js";
import { ApiReader } from "./tool-sources/openapi/reader.js";
import { type SourceReaders, type ToolId, ToolSources } from "./tool-sources/sources.js";
import { TypeScope } from "./types/type-scope.js";

/** The skills and the tools from sources that an agent uses. All their users share their generated files. */
export interface SharedUses {
  /** By folder. */
  readonly skills: readonly string[];
  readonly tools: readonly ToolId[];
}

export interface AnalysisOptions extends HandlerOptions {
  /** Leaves out the skills that cannot be read, in place of reporting them. A commit may not hold those that are installed. */
  readonly allowMissingSkills?: boolean | undefined;
  /** Spares another process the slowest work. */
  readonly buildCache?: BuildCache | undefined;
  /** Sees what analysis reads: for the prompt and the vars of the agent in `agentFile`, or without one for all else. */
  readonly observe?: ((tree: SourceTree, agentFile?: string) => SourceTree) | undefined;
  /** What the agents use that were not parsed. The project gets those skills and tools too. */
  readonly omittedUses?: (() => readonly SharedUses[]) | undefined;
}

/** A project, which holds only if no error was reported, and what is known of it either way. */
export interface Analysis {
  readonly project: Project;
  readonly model: PartialModel;
}

/**
 * Resolves and checks a whole project, once for a build and after each edit for a `Workspace`. The functions made with
 * `memo.cached` are its units, and one is skipped while all that it read is the same. A unit reads the project through
 * `tree` and `analysis`, which record that. So a service that units share keeps its results in the memo, as `Handlers`
 * does: a cache of its own would hide from the second unit what the first one read and reported.
 */
export function analyser(
  sources: SourceTree,
  reporter: Reporter,
  options: AnalysisOptions,
): (parsed: ParsedProject) => Analysis {
  const { memo } = reporter;
  const treeFor = (agentFile?: string): SourceTree => options.observe?.(sources, agentFile) ?? sources;
  const tree = treeFor();
  let now: { parsed: ParsedProject; projectTypes: TypeScope; readers: SourceReaders };
  const outlines = new Map<AgentHeader | undefined, AgentOutline>();
  const configFile = memo.latest(() => now.parsed.config);
  const outerTypes = memo.latest(() => now.projectTypes);
  const analysis: AnalysisContext = {
    reporter,
    handlers: new Handlers(tree, reporter, options, () => ({
      out: now.parsed.folders.out,
      importExtension: now.parsed.config.data.importExtension,
    })),
    agents: new Registry<AgentHeader>("agent", reporter),
    modules: new Registry<ModuleHeader>("module", reporter),
    contents: new ModuleContents(memo, () => analysis),
    sources: new ToolSources(() => now.readers, reporter),
  };
  const agentTree = new AgentTree(
    memo.tracked((name) => outlines.get(analysis.agents.get(name))),
    reporter,
  );

  const skills = new Skills(
    tree,
    memo.tracked(() => now.parsed.folders.out),
    options.allowMissingSkills ? new Reporter() : reporter,
  );
  const inherit = inheriting(reporter);
  const configOf = memo.cached((file: ParsedFile<"config">) => analyseConfig(file, reporter));
  const readersOf = memo.cached(
    (file: ParsedFile<"config">, lock: ParsedProject["lock"], ...specs: SpecFile[]): SourceReaders => {
      const project = { config: file, lock, specs: new Map(specs.map((spec) => [spec.path, spec])) };
      const config = configOf(file);
      return {
        mcp: new McpReader(project, config, reporter),
        api: new ApiReader(project, config, tree, reporter, options.buildCache),
      };
    },
  );
  let earlierTypes: TypeScope | undefined;
  const typesOf = memo.cached((...files: ParsedFile<"types">[]) => {
    const scope = declareProjectTypes(files, reporter).keeping(earlierTypes);
    earlierTypes = scope;
    return { scope, types: scope.resolveAll() };
  });
  const agentHeader = memo.cached((file: AgentFile) =>
    reporter.checking(file.heir, () => withoutModelKeys(headerOf(file, outerTypes, reporter), reporter)),
  );
  const moduleHeader = memo.cached((file: ParsedFile<"module">): ModuleHeader => {
    const scope = new TypeScope(reporter, outerTypes).declare(file.data.types, file.place.at("types"));
    return { file, scope, types: scope.resolveAll() };
  });
  const moduleOf = memo.cached((header: ModuleHeader) => sharedModule(header, analysis));
  const outlineOf = memo.cached((header: AgentHeader) =>
    reporter.checking(header.file.heir, (): AgentOutline => {
      header.scope.recounting();
      const list = functionListOf(header, analysis);
      warnOfUnusedTypes(header.file, list, analysis.modules, reporter);
      const flow = draftFlow(header, list, analysis);
      const settings = {
        ...settingsOf(header, configFile, reporter),
        ...defined({ skills: skills.of(header.file, list) }),
      };
      const texts = textsOf(header.file, treeFor(header.file.path), reporter);
      return { header, settings, texts, list: flow?.list ?? list, flow };
    }),
  );

  return (parsed) => {
    for (const kept of [analysis.agents, analysis.modules, analysis.sources, agentTree, outlines]) kept.clear();
    const config = configOf(parsed.config);
    const { scope: projectTypes, types } = typesOf(...parsed.types);
    now = { parsed, projectTypes, readers: readersOf(parsed.config, parsed.lock, ...parsed.specs.values()) };

    const headers = inherit(parsed.agents).map((file) => agentHeader(file));
    const named = headers.filter((header) =>
      analysis.agents.add(header.file.data.name, header.file.place.at("name"), header),
    );
    checkExports(named, types, projectTypes, reporter);
    const moduleHeaders = parsed.modules.map((file) => {
      const header = moduleHeader(file);
      header.content = undefined;
      analysis.modules.add(file.data.namespace, file.place.at("namespace"), header);
      return header;
    });
    const modules = moduleHeaders.map((header) => moduleOf(header));

    for (const header of headers) outlines.set(header, outlineOf(header));
    const agents = Array.from(outlines.values(), (outline) => agentTree.agent(outline)).sort(compareNames);
    warnOfUnusedVars(
      Array.from(outlines.values(), ({ header, texts }) => [header.file, texts.vars]),
      reporter,
    );
    const omitted = options.omittedUses?.() ?? [];
    analysis.sources.useAll(
      omitted.flatMap(({ tools }) => tools),
      parsed.config.place,
    );
    const project: Project = {
      out: parsed.folders.out,
      package: config.package,
      importExtension: parsed.config.data.importExtension,
      bindings: resolveBindings(parsed, tree, reporter),
      presets: config.presets,
      sources: analysis.sources.used,
      declaredSources: analysis.sources.declared,
      types,
      modules: modules.sort(compareNames),
      skills: skills.used(
        agents,
        omitted.flatMap(({ skills }) => skills),
      ),
      agents: new Map(agents.map((agent) => [agent.name, agent])),
    };
    const agentModel = (header: AgentHeader | undefined): AgentModel | undefined => {
      const outline = outlines.get(header);
      return outline && { outline, agent: agentTree.agent(outline) };
    };
    const moduleModel = (header: ModuleHeader | undefined): ModuleModel | undefined => {
      const module = modules.find(({ file }) => file === header?.file.path);
      return header && module && { header, module };
    };
    const model: PartialModel = {
      draft: project,
      folders: parsed.folders,
      config: parsed.config,
      presets: project.presets,
      servers: project.declaredSources,
      usedServers: project.sources,
      types,
      typeScope: projectTypes,
      agentNames: () => analysis.agents.all().map(({ name }) => name),
      moduleNames: () => analysis.modules.all().flatMap(({ file }) => file.data.namespace ?? []),
      agent: (name) => agentModel(analysis.agents.get(name)),
      module: (name) => moduleModel(analysis.modules.get(name)),
      agentIn: (path) => agentModel(headers.find(({ file }) => file.path === path)),
      moduleIn: (path) => moduleModel(moduleHeaders.find(({ file }) => file.path === path)),
    };
    return { project, model };
  };
}

function declareProjectTypes(files: readonly ParsedFile<"types">[], reporter: Reporter): TypeScope {
  const scope = new TypeScope(reporter);
  for (const { data, place } of files) {
    const own = Object.entries(data).filter(([key]) => key !== "$schema" && !key.startsWith("x-"));
    scope.declare(Object.fromEntries(own), place).declare(data.types, place.at("types"));
  }
  return scope;
}

function sharedModule(module: ModuleHeader, analysis: AnalysisContext): SharedModule {
  const { data, place, path } = module.file;
  const { members } = moduleMembers(module, place, analysis);
  const name = data.namespace ?? "";
  const functions = checkNames(members, analysis.reporter).flatMap(({ callable: { target } }) =>
    target.kind === "host" && target.declared.module === name ? [target.declared] : [],
  );
  const description = data.description ?? data.title;
  return {
    name,
    description,
    members: members.map(({ callable }) => callable),
    file: path,
    types: module.types,
    functions,
  };
}

function checkExports(
  agents: readonly AgentHeader[],
  types: readonly NamedType[],
  scope: TypeScope,
  reporter: Reporter,
): void {
  const owners = new Map<string, { label: string; place: Locatable }>();
  for (const { name } of types) {
    const place = scope.placeOf(name);
    if (place) owners.set(name, { label: `the type ${quote(name)}`, place: place.key });
  }
  for (const { name, file } of agents) {
    const identifiers = Object.values(agentExports(name));
    const place = file.place.at("name");
    const taken = identifiers.find((identifier) => owners.has(identifier));
    const other = taken === undefined ? undefined : owners.get(taken);
    if (taken !== undefined && other) {
      reporter.report(
        "name-collision",
        place,
        `The agent ${quote(name)} and ${other.label} would both export ${quote(taken)}.`,
        {
          hint: "Rename one.",
          related: [[other.place, "the other one"]],
        },
      );
    }
    const owner = { label: `the agent ${quote(name)}`, place };
    for (const identifier of identifiers) owners.set(identifier, owner);
  }
}
