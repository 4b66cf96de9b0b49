// A split bundle loads this file on demand. This line lets esbuild keep the code that all runs need in one chunk.
export {} from "../../effects/runner.js";

import type { Message } from "../../api/models.js";
import type { TokenUsage } from "../../api/sessions.js";
import type { Call } from "../../core/call-state.js";
import type { Outcome } from "../../core/inputs.js";
import type { Thread, TraceLink } from "../../core/state.js";
import type { EffectContext } from "../../effects/context.js";
import { visibleHistory } from "../../effects/history.js";
import type { ChosenModel, ModelSource } from "../../effects/model/choose.js";
import { propertiesOf } from "../../support/unknown.js";
import type { FlowEffects, StepSpans } from "../registry.js";
import type { Attributes, OtelContext, OtelTraceState } from "./tracer.js";
import { guarded, linkOf, otel, SPAN_KEY } from "./tracer.js";

const STATUS_ERROR = 2;
const KIND = { invoke_agent: 0, execute_tool: 0, step: 0, chat: 2 };

/** Stands in for the active context where the host has registered no context manager. */
function bareContext(values: Record<symbol, unknown> = {}): OtelContext {
  return {
    getValue: (key) => values[key],
    setValue: (key, value) => bareContext({ ...values, [key]: value }),
    deleteValue: (key) => bareContext({ ...values, [key]: undefined }),
  };
}

/** The API's `TraceState` over the text of a `tracestate` header. */
function traceStateOf(header: string): OtelTraceState {
  const members = header.split(",").filter(Boolean);
  const others = (key: string): string[] => members.filter((member) => !member.startsWith(`${key}=`));
  return {
    get: (key) => members.find((member) => member.startsWith(`${key}=`))?.slice(key.length + 1),
    set: (key, value) => traceStateOf([`${key}=${value}`, ...others(key)].join()),
    unset: (key) => traceStateOf(others(key).join()),
    serialize: () => header,
  };
}

const IGNORED_METHODS = "setAttribute setAttributes addEvent addLink addLinks setStatus updateName recordException end";

/** A stored parent as a span that records nothing. Processors and samplers may call any of a span's methods on it. */
function spanOf({ traceState, ...ids }: TraceLink): object {
  const context = { ...ids, ...(traceState && { traceState: traceStateOf(traceState) }) };
  const span: Record<string, () => unknown> = { spanContext: () => context, isRecording: () => false };
  for (const method of IGNORED_METHODS.split(" ")) span[method] = () => span;
  return span;
}

export interface Span {
  readonly link: TraceLink | undefined;
  /** Runs work with this span active, so that the host's own spans nest under it. */
  around<Result>(work: () => Promise<Result>): Promise<Result>;
  end(attributes: Attributes, errorType?: string): void;
}

/** Starts a span by the GenAI conventions, unless no tracer provider is registered. */
export function startSpan(
  operation: keyof typeof KIND,
  target: string,
  parent: TraceLink | undefined,
  attributes: Attributes,
): Span | undefined {
  const { trace, context } = otel() ?? {};
  if (!trace) return undefined;
  return guarded((): Span => {
    const base = context?.active() ?? bareContext();
    // Parents are stored ids, so that one trace holds across pauses and processes.
    const under = parent ? base.setValue(SPAN_KEY, spanOf(parent)) : base.deleteValue(SPAN_KEY);
    const options = { kind: KIND[operation], attributes: { "gen_ai.operation.name": operation, ...attributes } };
    const span = trace.getTracer("@agentc/core").startSpan(`${operation} ${target}`, options, under);
    const active = base.setValue(SPAN_KEY, span);
    return {
      link: linkOf(span),
      around(work) {
        let started: ReturnType<typeof work> | undefined;
        const start = (): ReturnType<typeof work> => {
          started ??= work();
          return started;
        };
        guarded(() => context?.with(active, start));
        return start();
      },
      end: (more, errorType) =>
        guarded(() => {
          span.setAttributes({ ...more, "error.type": errorType });
          if (errorType) span.setStatus({ code: STATUS_ERROR });
          span.end();
        }),
    };
  });
}

const USAGE_NAMES = [
  ["input", "inputTokens"],
  ["output", "outputTokens"],
  ["cache_read.input", "cacheReadTokens"],
  ["cache_creation.input", "cacheWriteTokens"],
  ["reasoning.output", "reasoningTokens"],
] as const;

/** The tokens used since `before`. A backend needs the cached ones too, or it prices them as any other input. */
export function usageAttributes(usage: TokenUsage | undefined, before?: TokenUsage): Attributes {
  return Object.fromEntries(
    USAGE_NAMES.map(([name, key]) => [`gen_ai.usage.${name}_tokens`, usage && usage[key] - (before?.[key] ?? 0)]),
  );
}

/** Where the conventions name a provider differently from the AI SDK. */
const PROVIDER_NAMES: Record<string, string> = {
  "amazon-bedrock": "aws.bedrock",
  azure: "azure.ai.openai",
  google: "gcp.gen_ai",
  mistral: "mistral_ai",
  xai: "x_ai",
};

/** The conventions' name for a provider. A preset's is that of its package, as its model may bear the preset's own name. */
function providerName(source: ModelSource): string {
  const [name = ""] = (source.package?.replace(/.*\//, "") ?? String(propertiesOf(source.model).provider)).split(".");
  return PROVIDER_NAMES[name] ?? name;
}

function common({ state, thread }: EffectContext): Record<string, string | undefined> {
  const sessionId = state.session.settings.stored ? thread.sessionId : undefined;
  return { "gen_ai.agent.name": thread.agent, "gen_ai.conversation.id": sessionId };
}

/** Prompt text, arguments and results go into spans only when the host asks. */
function content({ bindings }: EffectContext, value: () => unknown): string | undefined {
  return bindings.options.telemetry?.recordContent ? JSON.stringify(value()) : undefined;
}

/** A message in the form that the GenAI conventions give. */
function conventional({ role, content: parts }: Message): object {
  return {
    role,
    parts: parts.flatMap((part): object[] => {
      if (part.type === "tool-call")
        return [{ type: "tool_call", id: part.toolCallId, name: part.toolName, arguments: part.input }];
      if (part.type === "tool-result")
        return [{ type: "tool_call_response", id: part.toolCallId, response: part.output.value }];
      return "text" in part ? [{ type: part.type, content: part.text }] : [];
    }),
  };
}

async function within(context: EffectContext, span: Span | undefined, work: () => Promise<Outcome>): Promise<Outcome> {
  if (!span) return work();
  try {
    const outcome = await span.around(work);
    if (outcome.type === "result") {
      const { outcome: result } = outcome;
      if ("error" in result) span.end({}, "tool-error");
      else span.end({ "gen_ai.tool.call.result": content(context, () => result.value) });
    } else if (outcome.type === "reply") span.end(usageAttributes(outcome.usage));
    else if (outcome.type === "failed") span.end(usageAttributes(outcome.usage), outcome.error.code);
    else span.end({}, "outcome-unknown");
    return outcome;
  } catch (error) {
    const { code, name } = propertiesOf(error);
    span.end({}, context.signal.aborted ? "aborted" : String(code ?? name ?? "error"));
    throw error;
  }
}

/** The span of a summary holds no content, since the text to summarise may have `!` fields. */
function inModelSpan(
  context: EffectContext,
  chosen: ChosenModel,
  work: () => Promise<Outcome>,
  purpose?: "compaction",
): Promise<Outcome> {
  const { model } = chosen;
  const span = startSpan("chat", model.modelId, context.thread.trace, {
    ...common(context),
    "gen_ai.provider.name": providerName(chosen),
    "gen_ai.request.model": model.modelId,
    "agentc.purpose": purpose,
    "gen_ai.input.messages": purpose ? undefined : content(context, () => visibleHistory(context).map(conventional)),
  });
  return within(context, span, work);
}

function inToolSpan(context: EffectContext, call: Call, work: () => Promise<Outcome>): Promise<Outcome> {
  const span = startSpan("execute_tool", call.name, context.stepSpan ?? context.thread.trace, {
    ...common(context),
    "gen_ai.tool.name": call.name,
    "gen_ai.tool.type": "function",
    "gen_ai.tool.call.id": call.id,
    "gen_ai.tool.call.arguments": content(context, () => call.arguments),
  });
  return within(context, span, work);
}

export function newTracer(): Tracer {
  return new Tracer();
}

/** Makes one runner's spans. That of a round lasts until the round ends or pauses, or this runner lets go of it. */
export class Tracer {
  readonly inModelSpan: typeof inModelSpan = inModelSpan;
  readonly inToolSpan: typeof inToolSpan = inToolSpan;
  #steps: StepSpans | undefined;

  /** By thread. `usage` is the thread's, as last seen, and `before` what it was when the round opened. */
  readonly #open = new Map<string, { span: Span; round: number; before: TokenUsage; usage: TokenUsage }>();

  /** By thread: the span attributes of each round that this runner carries on, whose own span has ended. */
  readonly #joined = new Map<string, Attributes>();

  join(context: EffectContext): void {
    if (!this.#open.has(context.thread.id)) this.#joined.set(context.thread.id, common(context));
  }

  stepsOf(flow: FlowEffects | undefined): StepSpans | undefined {
    this.#steps ??= flow?.spans();
    return this.#steps;
  }

  startRound(context: EffectContext, models: () => readonly ModelSource[]): Span | undefined {
    const { id, agent, round, usage, trace } = context.thread;
    this.#end(id);
    this.#joined.delete(id);
    // An agent without a model fails at its first turn, with its span open.
    const provider = guarded(() => models().map(providerName)[0]);
    const span = startSpan("invoke_agent", agent, context.stepSpan ?? trace, {
      ...common(context),
      "gen_ai.provider.name": provider,
    });
    if (span) this.#open.set(id, { span, round, before: { ...usage }, usage });
    return span;
  }

  /** Ends a thread's span if its round is no longer running. If that has ended already, a new one tells of a failure. */
  update(id: string, thread: Thread | undefined): void {
    this.#steps?.update(id, thread);
    const joined = this.#joined.get(id);
    if (joined && thread?.status !== "running") {
      this.#joined.delete(id);
      if (thread?.error) startSpan("invoke_agent", thread.agent, thread.trace, joined)?.end({}, thread.error.code);
    }
    const entry = this.#open.get(id);
    if (!entry) return;
    entry.usage = thread?.usage ?? entry.usage;
    if (thread?.status !== "running" || thread.round !== entry.round) this.#end(id, thread?.error?.code);
  }

  endAll(): void {
    this.#steps?.endAll();
    this.#joined.clear();
    for (const id of this.#open.keys()) this.#end(id);
  }

  #end(id: string, errorType?: string): void {
    const entry = this.#open.get(id);
    if (!entry) return;
    const { span, usage, before } = entry;
    span.end(usageAttributes(usage, before), errorType);
    this.#open.delete(id);
  }
}
