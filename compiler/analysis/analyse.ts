import type { Reporter } from "../diagnostics/reporter.js";
import type { Locatable } from "../diagnostics/source.js";
import { quote } from "../diagnostics/wording.js";
import type { NamedType, Project, SharedModule } from "../model/ir.js";
import { agentExports } from "../model/naming.js";
import { compareText } from "../model/paths.js";
import type { SourceTree } from "../model/source-tree.js";
import type { ParsedProject } from "../syntax/parse.js";
import { type Header, headerOf, settingsOf } from "./agents/agent-file.js";
import { AgentTree, type Outline } from "./agents/agent-tree.js";
import { inherit } from "./agents/inheritance.js";
import { textsOf } from "./agents/prompt.js";
import { warnOfUnusedVars } from "./agents/vars.js";
import { resolveBindings } from "./bindings.js";
import { analyseConfig } from "./config.js";
import { draftFlow, withoutModelKeys } from "./flows/flow.js";
import { type AnalysisContext, type ModuleHeader, moduleMembers } from "./functions/entries.js";
import { functionListOf } from "./functions/function-list.js";
import { type HandlerOptions, Handlers } from "./functions/handlers.js";
import { checkNames } from "./functions/members.js";
import type { AgentModel, ModuleModel, PartialModel } from "./partial-model.js";
import { Registry } from "./registry.js";
import { McpReader } from "./tool-sources/mcp.js";
import { ToolSources } from "./tool-sources/sources.js";
import { TypeScope } from "./types/type-scope.js";

const byName = (a: { name: string }, b: { name: string }): number => compareText(a.name, b.name);

/** Resolves and checks a whole project. The result holds only if no error was reported. */
export function analyse(
  parsed: ParsedProject,
  tree: SourceTree,
  reporter: Reporter,
  options: HandlerOptions,
): { project: Project; model: PartialModel } {
  const config = analyseConfig(parsed.config, reporter);
  const projectTypes = declareProjectTypes(parsed, reporter);
  const types = projectTypes.resolveAll();
  const analysis: AnalysisContext = {
    reporter,
    handlers: new Handlers(tree, reporter, options),
    agents: new Registry("agent", reporter),
    modules: new Registry("module", reporter),
    sources: new ToolSources({ mcp: new McpReader(parsed, config, reporter) }, reporter),
    openModules: [],
  };

  const headers = inherit(parsed.agents, reporter).map((file) =>
    reporter.checking(file.heir, () => withoutModelKeys(headerOf(file, projectTypes, reporter), reporter)),
  );
  const named = headers.filter((header) =>
    analysis.agents.add(header.file.data.name, header.file.place.at("name"), header),
  );
  checkExports(named, types, projectTypes, reporter);
  const moduleHeaders = parsed.modules.map((file) => {
    const scope = new TypeScope(reporter, projectTypes).declare(file.data.types, file.place.at("types"));
    const module: ModuleHeader = { file, scope, types: scope.resolveAll() };
    analysis.modules.add(file.data.namespace, file.place.at("namespace"), module);
    return module;
  });
  const modules = moduleHeaders.map((module) => sharedModule(module, analysis));

  const outlines = new Map<Header | undefined, Outline>();
  for (const header of headers) {
    const outline = reporter.checking(header.file.heir, (): Outline => {
      const list = functionListOf(header, analysis);
      const flow = draftFlow(header, list, analysis);
      const settings = settingsOf(header, parsed.config, reporter);
      return { header, settings, texts: textsOf(header.file, tree, reporter), list: flow?.list ?? list, flow };
    });
    outlines.set(header, outline);
  }
  const agentTree = new AgentTree((name) => outlines.get(analysis.agents.get(name)), reporter);
  const agents = Array.from(outlines.values(), (outline) => agentTree.agent(outline)).sort(byName);
  warnOfUnusedVars(
    Array.from(outlines.values(), ({ header, texts }) => [header.file, texts.vars]),
    reporter,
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
    modules: modules.sort(byName),
    agents: new Map(agents.map((agent) => [agent.name, agent])),
  };
  const agentModel = (header: Header | undefined): AgentModel | undefined => {
    const outline = outlines.get(header);
    return outline && { outline, agent: agentTree.agent(outline) };
  };
  const moduleModel = (header: ModuleHeader | undefined): ModuleModel | undefined => {
    const module = modules.find(({ file }) => file === header?.file.path);
    return header && module && { header, module };
  };
  const model: PartialModel = {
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
}

function declareProjectTypes(parsed: ParsedProject, reporter: Reporter): TypeScope {
  const scope = new TypeScope(reporter);
  for (const { data, place } of parsed.types) {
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
  agents: readonly Header[],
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
