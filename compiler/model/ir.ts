import type {
  AgentDefinition,
  FilledInputs,
  ForwardTools,
  ModelPreset,
  PersistentAgentDefinition,
} from "../../runtime/contract/definition.js";
import type { JsonObject, JsonSchema } from "../../runtime/contract/json.js";

/** Tags a schema with the type that it spells out. A symbol key survives a spread and never reaches JSON. */
export const TYPE_TAG: unique symbol = Symbol("type");

export interface Schema extends JsonSchema {
  readonly [TYPE_TAG]?: NamedType | "media";
}

export interface NamedType {
  readonly name: string;
  readonly schema: Schema;
}

/** A host function as its agent or module declares it. */
export interface HostFunction {
  readonly name: string;
  readonly description: string;
  readonly input: Schema;
  readonly output: Schema;
  readonly internal: readonly string[];
  readonly module: string | undefined;
  /** `file` is relative to the project's root. `givesSignature` says that `input` and `output` are the export's types. */
  readonly handler: { readonly file: string; readonly export: string; readonly givesSignature?: boolean } | undefined;
}

export interface McpTool {
  /** Its name on the server. */
  readonly name: string;
  readonly description: string;
  /** The input schema with its references written out. */
  readonly input: Schema;
  readonly locked: { readonly inputSchema: JsonObject; readonly outputSchema?: JsonObject };
}

export type Target =
  | { readonly kind: "host"; readonly declared: HostFunction }
  | { readonly kind: "agent"; readonly agent: string }
  | { readonly kind: "mcp"; readonly server: string; readonly tool: McpTool }
  | { readonly kind: "sandbox" };

/** One entry of an agent's final function list. */
export interface Callable {
  readonly target: Target;
  readonly name: string;
  readonly namespace?: string | undefined;
  readonly description: string;
  /** Every argument, those that `inputs` fills included. */
  readonly input: Schema;
  readonly inputs?: FilledInputs | undefined;
  readonly approval?: "required" | "conditional" | undefined;
  readonly idempotent?: boolean | undefined;
  readonly timeoutMs?: number | undefined;
  readonly forwardTools?: ForwardTools | undefined;
}

export interface PersistentChild extends Omit<PersistentAgentDefinition, "agent"> {
  readonly agent: string;
  readonly input: Schema;
}

/** The part of a definition that is plain data. Keys at their default are left out. */
export type AgentSettings = Omit<AgentDefinition, "format" | "presets" | "functions" | "persistentAgents">;

export interface Agent {
  readonly name: string;
  readonly file: string;
  readonly settings: AgentSettings;
  /** The output without its `!` fields. */
  readonly visibleOutput: Schema;
  readonly types: readonly NamedType[];
  readonly functions: readonly Callable[];
  readonly persistentAgents: readonly PersistentChild[];
  /** The names of all agents below this one, sorted. */
  readonly descendants: readonly string[];
  /** Why `settings.discovery` is on or off. */
  readonly discoveryReason: string;
}

/** A name that an editor offers. */
export interface Choice {
  readonly name: string;
  readonly description?: string | undefined;
}

export interface SharedModule extends Choice {
  /** All that it offers, where `functions` has only its own host functions. */
  readonly members: readonly Choice[];
  readonly file: string;
  readonly types: readonly NamedType[];
  readonly functions: readonly HostFunction[];
}

export interface Preset extends Omit<ModelPreset, "load"> {
  readonly name: string;
}

export interface McpServer {
  readonly name: string;
  readonly transport: JsonObject;
  /** The locked tools that some agent uses. */
  readonly tools: readonly McpTool[];
}

/** A project without errors. Every list and map is sorted by name. */
export interface Project {
  /** The output folder, relative to the root. */
  readonly out: string;
  readonly package: { readonly name: string; readonly version?: string } | undefined;
  readonly presets: readonly Preset[];
  readonly servers: readonly McpServer[];
  /** Every server of agentc.yaml with its locked tools, whether or not an agent uses it. */
  readonly declaredServers: readonly (Choice & { readonly members: readonly Choice[] })[];
  readonly types: readonly NamedType[];
  readonly modules: readonly SharedModule[];
  readonly agents: ReadonlyMap<string, Agent>;
}

/** Every host function of a project, once each. */
export function hostFunctions({ agents, modules }: Project): HostFunction[] {
  const own = [...agents.values()].flatMap(({ functions }) =>
    functions.flatMap(({ target }) =>
      target.kind === "host" && target.declared.module === undefined ? [target.declared] : [],
    ),
  );
  return [...own, ...modules.flatMap(({ functions }) => functions)];
}

/** An object schema's fields. A field that any value fits has the empty schema. */
export function fieldsOf(schema: JsonSchema | undefined): { name: string; schema: Schema; isRequired: boolean }[] {
  const required = new Set(schema?.required);
  return Object.entries(schema?.properties ?? {}).map(([name, field]) => ({
    name,
    schema: typeof field === "object" ? field : {},
    isRequired: required.has(name),
  }));
}

/** The schema that every element of an array has. */
export function elementOf({ items }: JsonSchema): Schema {
  return typeof items === "object" && !isList(items) ? items : {};
}

function isList(value: object): value is readonly unknown[] {
  return Array.isArray(value);
}

type Defined<Shape> = { [Key in keyof Shape as undefined extends Shape[Key] ? never : Key]: Shape[Key] } & {
  [Key in keyof Shape as undefined extends Shape[Key] ? Key : never]?: Exclude<Shape[Key], undefined>;
};

/** The same object without the keys whose value is undefined. */
export function defined<const Shape extends object>(shape: Shape): Defined<Shape> {
  const result: Record<string, unknown> = {};
  for (const key in shape) if (shape[key] !== undefined) result[key] = shape[key];
  return result as Defined<Shape>;
}

export function unlessEmpty<Item>(items: readonly Item[]): readonly Item[] | undefined {
  return items.length > 0 ? items : undefined;
}

/** An agent and all agents below it. */
export function treeOf(project: Project, root: Agent): Agent[] {
  return [root, ...root.descendants.flatMap((name) => project.agents.get(name) ?? [])];
}
