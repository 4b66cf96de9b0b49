// The host's OpenTelemetry tracer, if it has registered one.

import type { TraceLink } from "../../core/state.js";
import type { EffectContext } from "../../effects/context.js";

export type Attributes = Record<string, string | number | readonly string[] | undefined>;

export interface OtelTraceState {
  get(key: string): string | undefined;
  set(key: string, value: string): OtelTraceState;
  unset(key: string): OtelTraceState;
  serialize(): string;
}

export interface OtelSpan {
  spanContext(): Omit<TraceLink, "traceState"> & { traceState?: OtelTraceState };
  setAttributes(attributes: Attributes): unknown;
  setStatus(status: { code: number }): unknown;
  end(): void;
}

export interface OtelContext {
  getValue(key: symbol): unknown;
  setValue(key: symbol, value: unknown): OtelContext;
  deleteValue(key: symbol): OtelContext;
}

/** What `@opentelemetry/api` 1.x registers for all copies of itself to share. Reading it spares every host the import. */
export interface OtelGlobal {
  trace?: { getTracer(name: string): { startSpan(name: string, options: object, context: OtelContext): OtelSpan } };
  context?: { active(): OtelContext; with<Result>(context: OtelContext, work: () => Result): Result };
}

const OTEL_GLOBAL = Symbol.for("opentelemetry.js.api.1");
export const SPAN_KEY: symbol = Symbol.for("OpenTelemetry Context Key SPAN");

export function otel(): OtelGlobal | undefined {
  return (globalThis as { [OTEL_GLOBAL]?: OtelGlobal })[OTEL_GLOBAL];
}

/** Runs a call into the host's tracer, whose faults must never fail a run. */
export function guarded<Result>(work: () => Result): Result | undefined {
  try {
    return work();
  } catch {
    return undefined;
  }
}

export function linkOf(span: Pick<OtelSpan, "spanContext"> | undefined): TraceLink | undefined {
  const { traceId = "", spanId = "", traceFlags = 0, traceState } = span?.spanContext() ?? {};
  const state = traceState?.serialize();
  return /[^0]/.test(traceId) ? { traceId, spanId, traceFlags, ...(state && { traceState: state }) } : undefined;
}

/** The caller's own span, which a run's trace continues. */
export function activeTrace(): TraceLink | undefined {
  return guarded(() => linkOf(otel()?.context?.active().getValue(SPAN_KEY) as OtelSpan | undefined));
}

export function isTraced({ bindings }: EffectContext): boolean {
  return otel()?.trace !== undefined && bindings.options.telemetry?.enabled !== false;
}
