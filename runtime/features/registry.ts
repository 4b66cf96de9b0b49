// How a feature plugs into a round. Generated code lists an agent's features, so a bundle holds only those in use.

import type { ModuleScore } from "../api/agent.js";
import type { LanguageModel, ModelRequest, ModelResponse } from "../api/models.js";
import type { Awaitable, RunContext } from "../api/options.js";
import type { AgentDefinition, FeatureView, PromptPart } from "../contract/definition.js";
import type { Expression } from "../contract/expression.js";
import type { JsonObject, JsonSchema, JsonValue } from "../contract/json.js";
import type { FilledPart } from "../contract/model-view.js";
import type { Call, CallOutcome, CallRequest, Shown } from "../core/call-state.js";
import type { Advance, Outcome, Plan, Prepared } from "../core/inputs.js";
import type { Entry, LargeResults, State, Thread, TraceLink } from "../core/state.js";
import { messageText } from "../core/transcript.js";
import type { BoundAgent } from "../effects/bindings.js";
import type { EffectContext } from "../effects/context.js";
import type { ModelSource } from "../effects/model/choose.js";
import { checkedArguments } from "../effects/tools/checked-arguments.js";
import type { Tool, Toolbox } from "../effects/tools/toolbox.js";
import type { LazySignal } from "../support/async.js";

/** One call of a built-in tool. */
export interface BuiltInCall {
  readonly context: EffectContext;
  readonly toolbox: Toolbox;
  readonly id: string;
  /** As the model sent them. */
  readonly arguments: JsonObject;
  /** What will be recorded of the call. A tool that leads to one of the agent's functions changes it. */
  readonly request: CallRequest;
  /** The schema that the round offered. */
  readonly schema: JsonSchema;
}

/** Checks a call and decides what it will do. What it throws becomes the call's error result. */
export type BuiltIn = (call: BuiltInCall) => Awaitable<Plan>;

/** A round that is being prepared. */
export interface RoundDraft {
  /** Absent when a message opened the round. */
  readonly input: JsonObject | undefined;
  /** The inputs that the system prompt holds. */
  readonly inPrompt: readonly string[];
  /** The model's context window in tokens, if it is known. */
  readonly window: number | undefined;
  /** Text to show in place of an input's value, by name. */
  readonly previews: Map<string, string>;
  /** Text for the end of the opening message. */
  readonly notes: string[];
  /** It applies if the round offers its `reader`. */
  largeResults?: LargeResults | undefined;
}

/** Evaluates an agent's expressions in the round that `context` is for. */
export interface Evaluator {
  fillPrompt(context: EffectContext, parts: readonly PromptPart[]): FilledPart[];
  /** Undefined leaves the argument out. */
  fillArgument(context: EffectContext, name: string, expression: Expression): JsonValue | undefined;
  namesRead(expression: Expression): string[];
  /** True also when the condition cannot be evaluated. */
  needsApproval(context: EffectContext, tool: Tool, when: Expression, args: JsonObject): boolean;
}

/** The spans of flows' steps, for one runner. */
export interface StepSpans {
  /** The span of the step that made a call. The state must hold the flow's setup. */
  parentOf(state: State, flow: Thread, callId: string): TraceLink | undefined;
  /** Ends the spans of the steps that a thread has left. */
  update(id: string, thread: Thread | undefined): void;
  endAll(): void;
}

/** What runs a flow, in place of a model. */
export interface FlowEffects {
  prepare(context: EffectContext, toolbox: Toolbox): Prepared;
  decide(context: EffectContext, toolbox: Toolbox): Promise<Outcome>;
  afterCall(context: EffectContext, toolbox: Toolbox): Advance;
  /** Why a live flow's own program cannot go on with this deploy's functions and agents, if it cannot. */
  programProblem(state: State, thread: Thread, toolbox: Toolbox): string | undefined;
  spans(): StepSpans;
}

/** Makes a turn's model call. `beforeFallback` gets the index of each fallback that is tried, and may answer in its place. */
export type AskModels = (beforeFallback?: (place: number) => Promise<Outcome | undefined>) => Promise<Outcome>;

export interface Feature extends FeatureView {
  readonly flow?: FlowEffects;
  /** By tool name. */
  readonly builtIns: { readonly [name: string]: BuiltIn };
  /** Adjusts a round before its prompt is fixed. */
  prepare?(draft: RoundDraft, agent: AgentDefinition, thread: Thread): void;
  /** Runs a turn's model call by `ask`, or gives another outcome in its place. */
  aroundModel?(
    context: EffectContext,
    toolbox: Toolbox,
    models: readonly ModelSource[],
    ask: AskModels,
  ): Promise<Outcome>;
  /** The values that `runJavaScript` gets beside the input. */
  keptValues?(context: EffectContext): Promise<JsonObject>;
  readonly evaluator?: Evaluator;
  /** Adds to the declared functions what only their own code knows. */
  completeToolbox?(declared: Toolbox, ctx: RunContext): Promise<Toolbox>;
  /** Throws if an agent of the tree has a misspelt name among the options that this feature reads. */
  checkOptions?(tree: readonly BoundAgent[]): void;
  /** Runs a call whose function has no handler. */
  execute?(
    context: EffectContext,
    toolbox: Toolbox,
    call: Call,
    args: JsonObject,
    signal: LazySignal,
    onSend: () => void,
  ): Promise<unknown>;
  /** What a model gets of a result, if that is not the result itself. */
  showResult?(tool: Tool, value: JsonValue): Shown | undefined;
  /** An outcome in which each text file has the text that `rewrite` makes of its own. */
  rewriteTextFiles?(outcome: CallOutcome, rewrite: (text: string) => string): CallOutcome;
  /** Sends a request with the files of its results. */
  sendFiles?(
    context: EffectContext,
    model: LanguageModel,
    request: ModelRequest,
    send: (request: ModelRequest) => Promise<ModelResponse>,
  ): Promise<ModelResponse>;
  /** An entry with what its text files hold. The state must have the input of its round. */
  withFilesAsText?(context: EffectContext, entry: Entry): Entry;
  /** What a model reads of an input that is a file, or a list of them. */
  filesAsText?(value: JsonValue): string;
  rankModules?(agent: AgentDefinition, text: string): ModuleScore[];
}

export function featuresOf(agent: AgentDefinition): readonly Feature[] {
  // The contract knows only their views, but generated code holds the features themselves.
  return (agent.features ?? []) as readonly Feature[];
}

/** Undefined for an agent that has only plain names and constants. */
export function evaluatorOf(agent: AgentDefinition): Evaluator | undefined {
  return featuresOf(agent).find(({ evaluator }) => evaluator)?.evaluator;
}

export function flowEffectsOf(agent: AgentDefinition): FlowEffects | undefined {
  return agent.steps && featuresOf(agent).find(({ flow }) => flow)?.flow;
}

/** `messageText`, with what the message's text files hold. */
export function wholeText(context: EffectContext, entry: Entry): string {
  const { withFilesAsText } = featuresOf(context.definition).find((feature) => feature.withFilesAsText) ?? {};
  return messageText(withFilesAsText?.(context, entry) ?? entry);
}

export function findBuiltIn(agent: AgentDefinition, name: string): BuiltIn | undefined {
  return featuresOf(agent).find(({ builtIns }) => Object.hasOwn(builtIns, name))?.builtIns[name];
}

/** A built-in tool whose arguments are checked against its schema. */
export function checkedBuiltIn<Arguments>(plan: (args: Arguments, call: BuiltInCall) => ReturnType<BuiltIn>): BuiltIn {
  return (call) => plan(checkedArguments(call.schema, call.arguments) as Arguments, call);
}

export function answerWith(value: JsonValue): Plan {
  return { kind: "answer", outcome: { value } };
}
