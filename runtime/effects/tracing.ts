import type { TokenUsage } from "../api/sessions.js";
import type { TraceLink } from "../core/state.js";

type Attributes = Record<string, string | number | readonly string[] | undefined>;

interface OtelSpan {
  spanContext(): TraceLink;
  setAttributes(attributes: Attributes): unknown;
  setStatus(status: { code: number }): unknown;
  end(): void;
}

interface OtelContext {
  getValue(key: symbol): unknown;
  setValue(key: symbol, value: unknown): OtelContext;
  deleteValue(key: symbol): OtelContext;
}

/** What `@opentelemetry/api` 1.x registers for all copies of itself to share. Reading it spares every host the import. */
interface OtelGlobal {
  trace?: { getTracer(name: string): { startSpan(name: string, options: object, context: OtelContext): OtelSpan } };
  context?: { active(): OtelContext; with<Result>(context: OtelContext, work: () => Result): Result };
}

const OTEL_GLOBAL = Symbol.for("opentelemetry.js.api.1");
const SPAN_KEY = Symbol.for("OpenTelemetry Context Key SPAN");
const STATUS_ERROR = 2;
const KIND = { invoke_agent: 0, execute_tool: 0, chat: 2 };

function otel(): OtelGlobal | undefined {
  return Object(globalThis)[OTEL_GLOBAL];
}

/** Stands in for the active context where the host has registered no context manager. */
function bareContext(values: Record<symbol, unknown> = {}): OtelContext {
  return {
    getValue: (key) => values[key],
    setValue: (key, value) => bareContext({ ...values, [key]: value }),
    deleteValue: (key) => bareContext({ ...values, [key]: undefined }),
  };
}

function linkOf(span: Pick<OtelSpan, "spanContext"> | undefined): TraceLink | undefined {
  const { traceId = "", spanId = "", traceFlags = 0 } = span?.spanContext() ?? {};
  return /[^0]/.test(traceId) ? { traceId, spanId, traceFlags } : undefined;
}

export function hasTracer(): boolean {
  return otel()?.trace !== undefined;
}

/** The caller's own span, which a run's trace continues. */
export function activeTrace(): TraceLink | undefined {
  return linkOf(otel()?.context?.active().getValue(SPAN_KEY) as OtelSpan | undefined);
}

export interface Span {
  readonly link: TraceLink | undefined;
  /** Runs work with this span active, so that the host's own spans nest under it. */
  around<Result>(work: () => Result): Result;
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
  const base = context?.active() ?? bareContext();
  // Parents are stored ids, so that one trace holds across pauses and processes.
  const under = parent ? base.setValue(SPAN_KEY, { spanContext: () => parent }) : base.deleteValue(SPAN_KEY);
  const options = { kind: KIND[operation], attributes: { "gen_ai.operation.name": operation, ...attributes } };
  const span = trace.getTracer("@agentc/core").startSpan(`${operation} ${target}`, options, under);
  return {
    link: linkOf(span),
    around: (work) => (context ? context.with(base.setValue(SPAN_KEY, span), work) : work()),
    end(more, errorType) {
      span.setAttributes({ ...more, "error.type": errorType });
      if (errorType) span.setStatus({ code: STATUS_ERROR });
      span.end();
    },
  };
}

export function usageAttributes(usage: TokenUsage | undefined): Attributes {
  return { "gen_ai.usage.input_tokens": usage?.inputTokens, "gen_ai.usage.output_tokens": usage?.outputTokens };
}
