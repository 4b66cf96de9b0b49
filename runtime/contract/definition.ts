import type { AiSdkTool } from "./ai-sdk.js";
import type { Expression } from "./expression.js";
import type { Step } from "./flow.js";
import type { JsonObject, JsonSchema, JsonValue } from "./json.js";

/** The version of this contract. Generated code names it, and a runtime refuses any other. */
export const DEFINITION_FORMAT = 2;

/** An agent as generated code describes it. A key that is left out has its default. */
export interface AgentDefinition {
  readonly format: number;
  readonly name: string;
  readonly description?: string;
  /** How a parent that receives this agent through `requestAgents` sees it. */
  readonly identity?: { readonly name?: string; readonly description?: string; readonly namespace?: string };
  readonly input: JsonSchema;
  /** Every output that the model fills in, `internal` ones included. */
  readonly output: JsonSchema;
  /** Outputs marked `!`. */
  readonly internal?: readonly string[];
  /** Set when the output is one required `string`, so that a plain text reply is the answer. */
  readonly textOutput?: string;
  /** Inputs of type `image`, `file` or `audio`. */
  readonly media?: readonly string[];
  /** Where there are several media inputs, those of type `image` or `audio`, so that a chat can sort files into them. */
  readonly mediaKinds?: { readonly [input: string]: "image" | "audio" };
  /** Inputs marked `cache`. */
  readonly cache?: readonly string[];
  readonly contextFields?: readonly string[];
  /** The context that this agent and all its descendants declare. */
  readonly context?: JsonSchema;
  /** A tier or a preset. */
  readonly model?: string;
  readonly presets?: { readonly [name: string]: ModelPreset };
  /** Pieces that are joined with nothing between them. */
  readonly systemPrompt?: readonly PromptPart[];
  /** Makes it a flow, which has no model. Its `features` then hold `flows`, from `@agentc/core/codegen/v2`. */
  readonly steps?: readonly Step[];
  readonly maxTurns?: number;
  readonly clarification?: boolean;
  readonly historyRounds?: number;
  /** `model` is a tier or a preset, and `instructions` add to those for a summary. */
  readonly compaction?: false | { readonly model?: string; readonly instructions?: string };
  /** Decided at build time, from `functionDiscovery` and `autoUpgrade`. */
  readonly discovery?: boolean;
  /** The features that its YAML uses, in the order of their tools. */
  readonly features?: readonly FeatureView[];
  /** The size above which an input stays out of the prompt; `false` for no limit. */
  readonly inputChars?: number | false;
  /** The size above which a function's result stays out of the prompt; `false` for no limit. */
  readonly resultChars?: number | false;
  /** What is known about the namespaces that `functions` use. A namespace needs no entry here. */
  readonly groups?: readonly GroupDefinition[];
  readonly functions?: readonly FunctionDefinition[];
  readonly persistentAgents?: readonly PersistentAgentDefinition[];
  /** Never empty. Its `features` then hold `skills`. */
  readonly skills?: readonly SkillDefinition[];
}

/** An Agent Skill, with its text compiled in. Paths are relative to its folder. */
export interface SkillDefinition {
  readonly name: string;
  /** Set where it differs from `name`. */
  readonly folderName?: string;
  readonly description: string;
  /** SKILL.md without its front matter. */
  readonly instructions: string;
  readonly files: readonly { readonly path: string; readonly text: string }[];
  /** Known by path alone, so that a model that asks for one can be told why it gets nothing. */
  readonly binaryFiles?: readonly string[];
}

/** Text, a whole input, any other value, or a branch. */
export type PromptPart =
  | string
  | { readonly input: string }
  | { readonly value: Expression }
  | { readonly when: Expression; readonly whenTrue: readonly PromptPart[]; readonly whenFalse: readonly PromptPart[] };

export interface GroupDefinition {
  readonly namespace: string;
  readonly title?: string;
  readonly description?: string;
  readonly selectionCriteria?: string;
  readonly alwaysInclude?: boolean;
}

/** One of the calling agent's inputs, a field of the context, or an expression over them, which may be a constant. */
export type FilledValue = { readonly input: string } | { readonly context: string } | { readonly value: Expression };

/** `conditional` asks the host's predicate. `when` is a condition over a call's arguments and the context. */
export type Approval = "required" | "conditional" | { readonly when: Expression };

/** Arguments that the host fills. */
export interface FilledInputs {
  readonly [argument: string]: FilledValue;
}

/** `true`, or the dotted names of the child's functions whose events reach the caller. */
export type ForwardTools = boolean | readonly string[];

interface Callable {
  readonly name: string;
  readonly namespace?: string;
  readonly description: string;
  readonly inputs?: FilledInputs;
  readonly approval?: Approval;
  /** Keeps it in the tool list when discovery hides its namespace, as a provider's tool must be. */
  readonly alwaysInclude?: boolean;
}

interface EffectfulCallable extends Callable {
  /** Every argument, those that `inputs` fills included. */
  readonly input: JsonSchema;
  readonly idempotent?: boolean;
  readonly timeoutMs?: number;
}

export interface HostFunctionDefinition extends EffectfulCallable {
  readonly kind: "host";
  /** Absent for a function from `requestFunctions`, whose result may be any JSON. */
  readonly output?: JsonSchema;
  /** Outputs marked `!`, which the model and events never see. */
  readonly internal?: readonly string[];
  /** Outputs of type `image`, `file` or `audio`. */
  readonly media?: readonly string[];
  /** The shared module that it comes from. The host then binds it under `modules`. */
  readonly module?: string;
  /** The export that `handler` names. A binding from the host replaces it. */
  readonly handler?: (args: never, ctx: never) => unknown;
}

export interface ChildAgentDefinition extends Callable {
  readonly kind: "agent";
  readonly agent: AgentDefinition;
  readonly forwardTools?: ForwardTools;
}

/** A tool of a source, such as an MCP server. */
export interface SourceFunctionDefinition extends EffectfulCallable {
  readonly kind: "source";
  readonly source: ToolSource | ToolExport;
  /** Whether `description` is the YAML's, and replaces an AI SDK tool's own. */
  readonly overridesDescription?: boolean;
  /** The tool's name at its source. */
  readonly tool: string;
}

/** `runtime: javascript`. Its name is `runJavaScript`. */
export interface SandboxDefinition {
  readonly kind: "sandbox";
  readonly sandbox: Sandbox;
  readonly approval?: Approval;
}

export type FunctionDefinition =
  HostFunctionDefinition | ChildAgentDefinition | SourceFunctionDefinition | SandboxDefinition;

export interface PersistentAgentDefinition {
  /** The name that the model passes as `agent`. */
  readonly name: string;
  readonly description: string;
  readonly agent: AgentDefinition;
  readonly mode: "blocking" | "non-blocking";
  readonly awaitable?: boolean;
  readonly inputs?: FilledInputs;
  readonly forwardTools?: ForwardTools;
}

/** Environment variables, for `${NAME}` and `${NAME:-default}`. */
export interface Environment {
  readonly [name: string]: string | undefined;
}

/** What a million tokens cost, in any one currency. Cached tokens cost the same as `input` unless they have a price. */
export interface Price {
  readonly input: number;
  readonly output: number;
  readonly cacheRead?: number;
  readonly cacheWrite?: number;
}

/** A model preset. Its strings may hold `${NAME}`, which is read when the agent runs. */
export interface ModelPreset {
  /** The provider's npm package, named when it is missing. */
  readonly package: string;
  readonly load: () => Promise<object>;
  /** The runtime's `connectPreset`, which only a project with presets bundles. */
  readonly connect: (bindings: never, preset: ModelPreset) => Promise<object>;
  /** The package's export that creates a provider, such as `createAnthropic`. */
  readonly factory: string;
  /** What the factory is called with: `baseURL`, `apiKey` and what else that provider needs. */
  readonly connection?: JsonObject;
  /** The factory's settings that `connection` leaves out, each with the variable that its package reads instead. */
  readonly variables?: { readonly [setting: string]: string };
  /** The same for those that make up a credential. */
  readonly credentials?: { readonly [setting: string]: string };
  readonly model: string;
  /** AI SDK call settings, `providerOptions` included. */
  readonly settings?: JsonObject;
  /** `false` asks the provider for whole replies, for a server that cannot stream. */
  readonly stream?: boolean;
  /** In tokens. */
  readonly contextWindow?: number;
  /** Which of OpenAI's two APIs to call. */
  readonly api?: "chat" | "responses";
  /** `false` sends no prompt cache marks. */
  readonly cache?: boolean;
  readonly price?: Price;
  readonly maxRetries?: number;
  /** The presets to try next, in order, their own fallbacks included. */
  readonly fallback?: readonly string[];
}

/** Runs tools that were written elsewhere. Each kind has an entry point, so that other agents' bundles lack its code. */
export interface ToolSource {
  readonly name: string;
  /** The host's option that may hold headers for one run, under `name`. */
  readonly credentials?: "mcp" | "apis";
  /** Starts nothing: a connection opens with its first call. One agent object opens a source once. */
  open(env: Environment): ToolConnections;
}

/** The source of one AI SDK tool: an export of the host's own code. The feature `aiSdkTools` runs it. */
export interface ToolExport {
  /** `file#export`. */
  readonly name: string;
  /** Set when the tool has no `execute`, so that the host binds a handler. */
  readonly needsHandler?: boolean;
  /** Imports it, and so only an agent that uses it bundles it. `asSchema` is the AI SDK's, for a schema that needs it. */
  load(): Promise<readonly [tool: AiSdkTool, asSchema?: (schema: never) => unknown]>;
}

export interface ToolConnections {
  /** Rejects when the tool reports an error, and with `OutcomeUnknownError` when the call may have acted. */
  call(request: SourceCall): Promise<JsonValue>;
  /** Ends every connection and process. A later call opens new ones. */
  close(): Promise<void>;
}

export interface SourceCall {
  readonly tool: string;
  readonly arguments: JsonObject;
  /** The schema that `arguments` fit. */
  readonly input: JsonSchema;
  /** A connection is never shared across scopes, nor across different `headers`. */
  readonly scope: string;
  readonly headers: { readonly [name: string]: string };
  readonly signal: AbortSignal;
  /** To be called just before the request leaves. A timeout until then is no unknown outcome. */
  readonly onSend?: (() => void) | undefined;
}

/** Runs a model's code. `@agentc/core/sandbox` makes one, so that the main entry evaluates nothing. */
export interface Sandbox {
  /** Resolves to the text that the model reads. Rejects on a throw in the code and on any cap. */
  run(request: { readonly code: string; readonly inputs: JsonObject; readonly signal: AbortSignal }): Promise<string>;
}

/** A tool as the model sees it. */
export interface ToolSpec {
  readonly name: string;
  readonly description: string;
  readonly inputSchema: JsonSchema;
}

export interface RoundFacts {
  /** False when the run has nobody to ask. */
  readonly interactive: boolean;
  /** Whether an input of this round or an earlier one was left out of the prompt. */
  readonly keepsInputs: boolean;
}

/** What a feature adds to a model's request. The compiler knows only this much of a feature. */
export interface FeatureView {
  /** Its built-in tools for one round. `offered` are the tools before them. */
  tools(agent: AgentDefinition, round: RoundFacts, offered: readonly ToolSpec[]): ToolSpec[];
  /** A tool's name that is reserved only in agents with this feature, so that any other may give it to a function. */
  readonly reserves?: string;
  /** The namespaces whose functions are left out of the tool list. */
  hiddenNamespaces?(agent: AgentDefinition): string[];
  /** Paragraphs for the system prompt. */
  instructions?(agent: AgentDefinition): string[];
}
