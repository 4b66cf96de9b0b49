// The work that outlasts a request: following each round that a request began, and reviving runs whose process died.

import { AgentError } from "../api/errors.js";
import type { WatchEvent } from "../api/events.js";
import type { RecoveredSession, ResumedRound } from "../api/sessions.js";
import { DEFAULT_LEASE_MS } from "../driver/driver-pool.js";
import { RETRACTION } from "../driver/feed.js";
import { bindingsOf } from "../effects/bindings.js";
import { isLastEvent, type LastEvent } from "../remote/http.js";
import type { UntypedAgent } from "../remote/remote-agent.js";
import { errorCode } from "../support/unknown.js";
import type { ErrorReporter, WaitUntil } from "./api.js";
import { isDenial } from "./client-view.js";
import { isWithheld, toHttpError } from "./errors.js";

/** The error in an event whose text a client is not shown. A child's is left to the call that reports it. */
function withheldError(event: WatchEvent): Error | undefined {
  const where = event.path.join("/");
  if (event.type === "failed") {
    return new AgentError(event.error.code, event.error.message, { ...event.error, usage: event.usage });
  }
  if (event.type === "tool-result" && event.error !== undefined && !isDenial(event.error)) {
    return new Error(`The call of ${event.name} in ${where} failed: ${event.error}`);
  }
  if (event.type === "retry" && event.error !== RETRACTION.error) {
    return new Error(`Attempt ${event.attempt} in ${where} failed, and is retried: ${event.error}`);
  }
  const isInBackground = event.type === "child-finish" && event.sessionId !== undefined && event.status === "failed";
  return isInBackground ? new Error(`The agent ${where} failed: ${event.error?.message}`) : undefined;
}

/** Whether a timer may be set outside a request. Workers forbid it, and a Next.js build must take no run over. */
function allowsIdleTimers(): boolean {
  const { navigator } = globalThis as { navigator?: { userAgent?: string } };
  return (
    navigator?.userAgent !== "Cloudflare-Workers" && globalThis.process?.env.NEXT_PHASE !== "phase-production-build"
  );
}

/**
 * A development server loads a route again after each edit, and keeps the old one, which would recover runs with old code.
 * So there, only an agent's latest timer goes on.
 */
function replaceEarlierTimer(agent: string, timer: ReturnType<typeof setInterval>): void {
  if (globalThis.process?.env.NODE_ENV !== "development") return;
  const key = Symbol.for(`agentc.sweeps.${agent}`);
  clearInterval(Reflect.get(globalThis, key));
  Reflect.set(globalThis, key, timer);
}

/** Calls `sweep` on a timer that keeps neither the process nor the supervisor alive. */
function sweepWhileIdle(agent: string, held: WeakRef<Supervisor>, ms: number): void {
  const timer = setInterval(() => {
    const supervisor = held.deref();
    if (supervisor?.isRecovering) supervisor.sweep();
    else clearInterval(timer);
  }, ms);
  timer.unref?.();
  replaceEarlierTimer(agent, timer);
}

/** Looks after one agent's runs for a handler, whether or not a client is still connected. */
export class Supervisor {
  readonly agent: UntypedAgent;
  /** False where nothing can be left to recover: without a store, and once the agent is closed. */
  isRecovering: boolean;
  private readonly report: ErrorReporter;
  private readonly sweepMs: number;
  private readonly hasIdleTimer: boolean;
  private sweptAt = 0;
  /** The problems of the latest sweep, so that one which lasts is reported once. */
  private reported = new Set<string>();

  constructor(agent: UntypedAgent, report: ErrorReporter, recovers: boolean) {
    const { store, leaseMs = DEFAULT_LEASE_MS } = bindingsOf(agent).options;
    this.agent = agent;
    this.report = report;
    this.isRecovering = recovers && store !== undefined;
    this.sweepMs = leaseMs / 2;
    this.hasIdleTimer = this.isRecovering && allowsIdleTimers();
    if (this.hasIdleTimer) sweepWhileIdle(agent.definition.name, new WeakRef(this), this.sweepMs);
  }

  /** Takes over the runs whose lease has run out, unless that was tried a moment ago. */
  sweep(waitUntil?: WaitUntil): void {
    // A little under the interval, since a timer may fire early.
    if (!this.isRecovering || Date.now() - this.sweptAt < this.sweepMs * 0.9) return;
    this.sweptAt = Date.now();
    const recovering = this.recover();
    waitUntil?.(recovering);
  }

  /** Sweeps until the result is called, where only a request may hold a timer. The watched run may be a dead one. */
  sweepWhileWatching(waitUntil: WaitUntil): () => void {
    if (this.hasIdleTimer || !this.isRecovering) return () => undefined;
    const timer = setInterval(() => this.sweep(waitUntil), this.sweepMs);
    return () => clearInterval(timer);
  }

  /** Follows a round until it ends or pauses, reports its errors, and gives its last event. Rejects with an `HttpError`. */
  async follow(scope: string, { sessionId, round, after }: ResumedRound): Promise<LastEvent> {
    const origin = { agent: this.agent.definition.name, scope, sessionId };
    try {
      for await (const event of this.agent.watch(sessionId, { scope, round, after, deltas: false })) {
        const error = withheldError(event);
        if (error) this.report(error, origin);
        if (isLastEvent(event)) return event;
      }
      // A resume of a round that had completed has no events of its own.
      for await (const event of this.agent.watch(sessionId, { scope, round })) if (isLastEvent(event)) return event;
      throw new Error("The watch ended before its round did.");
    } catch (error) {
      if (isWithheld(error)) this.report(error, origin);
      throw toHttpError(error);
    }
  }

  private async recover(): Promise<void> {
    const agent = this.agent.definition.name;
    const problems = new Set<string>();
    const reportOnce = (error: unknown, { scope, sessionId }: Partial<RecoveredSession> = {}): void => {
      const key = JSON.stringify([scope, sessionId, errorCode(error)]);
      if (!this.reported.has(key)) this.report(error, { agent, scope, sessionId });
      problems.add(key);
    };
    try {
      for (const { error, ...session } of await this.agent.recover()) {
        const isFault = error && error.code !== "aborted" && error.code !== "closed";
        if (isFault) reportOnce(new AgentError(error.code, error.message, error), session);
      }
    } catch (error) {
      if (errorCode(error) === "closed") this.isRecovering = false;
      else reportOnce(error);
    }
    this.reported = problems;
  }
}
