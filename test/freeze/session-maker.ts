import { AgentError } from "@agentc/core";
import { expect, vi } from "vitest";
import type { Client } from "../engines/scenarios/remote.js";
import { task } from "./plans.js";

export const scope = "shop";

export const PATIENTLY = { timeout: 60_000, interval: 50 };

/** The agents and the journal of bindings.ts, in this process or another. */
export interface Host {
  readonly agents: Record<"lead" | "brief", Client>;
  readonly journal: { read(sessionId: string); release(sessionId: string) };
}

/** A run's reply, or the code of its error. */
export function endOf(run: Promise<{ reply?: unknown }>) {
  return run.then(
    ({ reply }) => reply,
    (error) => (error instanceof AgentError ? error.code : Promise.reject(error)),
  );
}

/** A session's view, once neither it nor a child of it is running. */
export function atRest(agent: Client, sessionId: string) {
  return vi.waitFor(async () => {
    const view = await agent.getSession(sessionId, { scope });
    expect(
      [view, ...view.children].map(({ status }) => status),
      sessionId,
    ).not.toContain("running");
    return view;
  }, PATIENTLY);
}

/** Brings one session to the state in which it is frozen. Its rounds have the request ids `r1`, `r2` and so on. */
export class SessionMaker {
  private rounds = 0;

  constructor(
    private host: Host,
    private readonly name: "lead" | "brief",
    private readonly sessionId: string,
  ) {}

  private get agent() {
    return this.host.agents[this.name];
  }

  /** Makes the calls from here on through another host. */
  on(host: Host) {
    this.host = host;
    return this;
  }

  /** Runs a round until it ends or pauses. A round with no `tenant` keeps the session's context. */
  round(plan: string, { input = {}, tenant = this.rounds === 0 ? "acme" : "", listen = false } = {}) {
    const options = {
      scope,
      sessionId: this.sessionId,
      requestId: `r${++this.rounds}`,
      ...(tenant && { context: { tenant } }),
      ...(listen && { onEvent() {} }),
    };
    return endOf(this.agent.forward({ task: task(plan), ...input }, options));
  }

  /** Starts a round, and waits until `holds` of its calls are being held. */
  async start(plan: string, { holds = 1, listen = false } = {}) {
    // The caller's connection breaks when its host is killed.
    this.round(plan, { listen }).catch(() => undefined);
    await vi.waitFor(async () => expect((await this.host.journal.read(this.sessionId)).held).toBe(holds), PATIENTLY);
  }

  async aborted(plan: string) {
    await this.start(plan);
    await this.agent.abort(this.sessionId, { scope });
  }

  /** Approves the open request, and does not wait for the run. */
  async approve() {
    const { pending } = await atRest(this.agent, this.sessionId);
    const decisions = { [pending[0].id]: true };
    this.agent.resume({ scope, sessionId: this.sessionId, decisions }).catch(() => undefined);
  }

  /** Lets held calls go, and waits for the children. */
  async release() {
    await this.host.journal.release(this.sessionId);
    await atRest(this.agent, this.sessionId);
  }
}
