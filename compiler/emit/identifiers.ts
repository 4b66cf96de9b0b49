import { dottedName } from "../../runtime/contract/names.js";
import type { Agent, HostFunction, Project, Skill } from "../model/ir.js";
import { type AgentExports, agentExports, camelCase, pascalCase } from "../model/naming.js";
import { hasDefaults } from "../model/references.js";
import type { NamedType, Schema } from "../model/schemas.js";
import { type SourceId, type SourceTool, sourceKey, type ToolSourceKind } from "../model/tool-sources.js";

/** An export of a generated file. `file` is relative to the output folder. */
export interface Export {
  readonly file: string;
  readonly name: string;
}

export interface AgentNames extends AgentExports {
  readonly file: string;
  readonly bindings: string;
  /** The input and the context as the host's code reads them. Without defaults, these are `input` and `context`. */
  readonly filledInput: string;
  readonly filledContext: string;
}

export interface TypeNames extends Export {
  /** The type as it is given, in which a field with a default is optional. Without defaults, this is `name`. */
  readonly init: string;
}

export interface FunctionNames {
  readonly file: string;
  readonly args: string;
  readonly result: string;
  readonly handler: string;
}

export const TYPES_FILE = "types.ts";
export const MODELS_FILE = "models.ts";
export const BINDINGS_FILE = "bindings.ts";

/** For each kind of tool source, its generated file and the end of each source's name there. */
export const SOURCE_FILES: { readonly [Kind in ToolSourceKind]: { readonly file: string; readonly suffix: string } } = {
  mcp: { file: "mcp.ts", suffix: "Server" },
  api: { file: "apis.ts", suffix: "Api" },
  tool: { file: "tools.ts", suffix: "Tool" },
};

/** The owner of the names in shared files that are there whichever agents there are. */
const SHARED = "";
/** The owner of the names of skills and tool sources, which are there only while an agent uses them. */
const IN_USE = " ";

const byProject = new WeakMap<Project, Identifiers>();

/** Windows refuses these as file names, with any extension. */
const DEVICE_NAME = /^(con|prn|aux|nul|com\d|lpt\d)$/i;

export function fileOf(folder: "agents" | "modules" | "skills", name: string): string {
  return `${folder}/${DEVICE_NAME.test(name) ? "_" : ""}${name}.ts`;
}

/**
 * Every exported name, settled before any text is written, and distinct across the project. Analysis has refused
 * clashes among agents' main exports and project types; any other name that is taken gets a number.
 */
export class Identifiers {
  /** The type of the `bindings` module's default export. Undefined in a project that has none. */
  readonly bindings: string | undefined;
  /** Whether the name of an agent, a skill or a tool was wanted twice. Until one is, no name depends on which agents there are. */
  hasClash = false;
  /** The names that a file has wanted for itself, and whether each was taken. */
  readonly lookups = new Map<string, boolean>();
  readonly #reserved: ReadonlySet<string>;
  /** Each name that is taken, with its owner: an agent, `SHARED` or `IN_USE`. */
  readonly #owners = new Map([["models", SHARED]]);
  /** The owner of the names that are being claimed. */
  #owner = SHARED;
  readonly #agents = new Map<string, AgentNames>();
  readonly #types = new Map<NamedType, TypeNames>();
  readonly #functions = new Map<HostFunction, FunctionNames>();
  readonly #tools = new Map<SourceTool, Export>();
  readonly #toolTypes = new Map<string, Export>();
  readonly #sources = new Map<string, Export>();
  /** By folder. */
  readonly #skills = new Map<string, Export>();

  /** A project's identifiers, which are worked out once. */
  static of(project: Project): Identifiers {
    const identifiers = byProject.get(project) ?? new Identifiers(project);
    byProject.set(project, identifiers);
    return identifiers;
  }

  /** `reserved` has the names of agents that are not in `project`. */
  constructor(project: Project, reserved: ReadonlySet<string> = new Set()) {
    this.#reserved = reserved;
    const agents = Array.from(project.agents.values(), (agent) => ({ agent, exports: agentExports(agent.name) }));
    for (const { agent, exports } of agents)
      this.#claimFor(agent.name, () => Object.values(exports).map((name) => this.#take(name)));
    this.#addTypes(TYPES_FILE, "", project.types);
    for (const { agent, exports } of agents) this.#claimFor(agent.name, () => this.#addAgent(agent, exports));
    for (const { name, types, functions } of project.modules) {
      const file = fileOf("modules", name);
      this.#addTypes(file, pascalCase(name), types);
      for (const declared of functions) this.#addFunction(file, pascalCase(`${name}.${declared.name}`), declared);
    }
    this.#claimFor(IN_USE, () => this.#addSources(project.sources));
    this.bindings = project.bindings && this.#claim("Bindings");
    for (const [name, { file }] of this.#agents) {
      this.#claimFor(name, () => this.#toolTypes.set(name, { file, name: this.#claim(`${pascalCase(name)}Tools`) }));
    }
    this.#claimFor(IN_USE, () => this.#addSkills(project.skills));
  }

  isTaken(name: string): boolean {
    const isTaken = this.#owners.has(name) || this.#reserved.has(name);
    this.lookups.set(name, isTaken);
    return isTaken;
  }

  /** The names that are set aside for each agent, whether or not its file exports them, with spaces between. */
  claims(): Map<string, string> {
    const claims = new Map<string, string>();
    for (const [name, owner] of this.#owners) claims.set(owner, `${claims.get(owner) ?? ""} ${name}`);
    return claims;
  }

  agent(name: string): AgentNames {
    return named(this.#agents, name);
  }

  type(type: NamedType): TypeNames {
    return named(this.#types, type);
  }

  function(declared: HostFunction): FunctionNames {
    return named(this.#functions, declared);
  }

  toolArguments(tool: SourceTool): Export {
    return named(this.#tools, tool);
  }

  /** The type of an agent's tool events. */
  toolTypes(agent: string): Export {
    return named(this.#toolTypes, agent);
  }

  source(id: SourceId): Export {
    return named(this.#sources, sourceKey(id));
  }

  skill({ folder }: Skill): Export {
    return named(this.#skills, folder);
  }

  #addSources(sources: Project["sources"]): void {
    for (const source of sources) {
      const { tools } = source;
      // An export is a source of one tool, and both go by the export's name.
      const isExport = source.kind === "tool";
      const name = isExport ? source.name.replace(/.*#/, "") : source.name;
      const { file, suffix } = SOURCE_FILES[source.kind];
      this.#sources.set(sourceKey(source), { file, name: this.#claim(camelCase(name) + suffix) });
      for (const tool of tools) {
        this.#tools.set(tool, {
          file,
          name: this.#claim(`${pascalCase(isExport ? `${name}.tool` : `${name}.${tool.name}`)}Args`),
        });
      }
    }
  }

  /** Gives each skill a file and an export. Its own name may be any text, and two skills may share one. */
  #addSkills(skills: readonly Skill[]): void {
    const stems = new Set<string>();
    for (const { name, folder } of skills) {
      const words =
        name
          .toLowerCase()
          .match(/[a-z0-9]+/g)
          ?.join("-") ?? "skill";
      let stem = words;
      for (let number = 2; stems.has(stem); number++) stem = `${words}_${number}`;
      stems.add(stem);
      this.#skills.set(folder, { file: fileOf("skills", stem), name: this.#claim(`skill${pascalCase(words)}`) });
    }
  }

  #addAgent({ name, types, functions, settings }: Agent, exports: AgentExports): void {
    const [file, prefix] = [fileOf("agents", name), pascalCase(name)];
    this.#agents.set(name, {
      ...exports,
      file,
      bindings: this.#claim(`${prefix}Bindings`),
      filledInput: this.#variant(exports.input, "Filled", settings.input),
      filledContext: this.#variant(exports.context, "Filled", settings.context ?? {}),
    });
    this.#addTypes(file, prefix, types);
    for (const callable of functions) {
      const { target } = callable;
      if (target.kind !== "host" || target.declared.module !== undefined) continue;
      this.#addFunction(file, prefix + pascalCase(dottedName(callable)), target.declared);
    }
  }

  #addTypes(file: string, prefix: string, types: readonly NamedType[]): void {
    // Every declared name is claimed before any variant, since a type may itself be named `OrderInit`.
    for (const [type, name] of types.map((type) => [type, this.#claim(prefix + type.name)] as const)) {
      this.#types.set(type, { file, name, init: this.#variant(name, "Init", type.schema) });
    }
  }

  /** The name for the other form of a type that has defaults. */
  #variant(name: string, suffix: string, schema: Schema): string {
    return hasDefaults(schema) ? this.#claim(name + suffix) : name;
  }

  #addFunction(file: string, stem: string, declared: HostFunction): void {
    const claim = (suffix: string): string => this.#claim(stem + suffix);
    this.#functions.set(declared, { file, args: claim("Args"), result: claim("Result"), handler: claim("Handler") });
  }

  #claimFor(owner: string, claim: () => unknown): void {
    this.#owner = owner;
    claim();
    this.#owner = SHARED;
  }

  #claim(wanted: string): string {
    let name = wanted;
    for (let number = 2; !this.#take(name); number++) name = `${wanted}_${number}`;
    return name;
  }

  /** Whether the name was free. */
  #take(name: string): boolean {
    const owner = this.#owners.get(name);
    const isFree = owner === undefined && !this.#reserved.has(name);
    if (isFree) this.#owners.set(name, this.#owner);
    else if (owner !== this.#owner || owner === IN_USE) this.hasClash = true;
    return isFree;
  }
}

function named<Key, Names>(map: ReadonlyMap<Key, Names>, key: Key): Names {
  const names = map.get(key);
  if (names === undefined) throw new Error("The emitter met something that the naming phase did not.");
  return names;
}
