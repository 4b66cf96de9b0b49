// An agent as one request may use it. Everything that goes in is bound to what `auth` granted, and everything that comes
// out is fit for the client, so a protocol that uses only this cannot leak or be forged.

import { leavable } from "../agent/event-stream.js";
import type {
  ForwardOptions,
  GetSessionOptions,
  ListSessionsOptions,
  ResumeOptions,
  WatchOptions,
} from "../api/agent.js";
import type { InputRequiredError } from "../api/errors.js";
import type { ResumedRound, Session, SessionPage } from "../api/sessions.js";
import type { AgentDefinition } from "../contract/definition.js";
import { isObject, type JsonObject, type JsonSchema } from "../contract/json.js";
import { withoutFields } from "../contract/model-view.js";
import type { LastEvent, PublicEvent, PublicSession, RunResult } from "../remote/http.js";
import { omit } from "../support/json.js";
import { errorCode } from "../support/unknown.js";
import type { Access, WaitUntil } from "./api.js";
import { ClientView } from "./client-view.js";
import { badRequest, checkedValue, failureResponse, HttpError, mayNotDecide, sessionNotFound } from "./errors.js";
import { HostValues } from "./host-values.js";
import type { Supervisor, UntypedAgent } from "./supervisor.js";

export type RunOptions = Pick<ForwardOptions, "sessionId" | "requestId" | "interactive" | "replaces" | "note"> & {
  /** Ends a paused round to make way. Like `abort`, it needs no `canApprove`. */
  supersede?: boolean | undefined;
};

export type Replies = Pick<ResumeOptions, "answers" | "decisions" | "note" | "requestId"> & {
  /** Approvals that a person has passed over. They are denied, which needs no `canApprove`. */
  passedOver?: readonly string[] | undefined;
};

export type EventOptions = Pick<WatchOptions, "after" | "round" | "replies" | "live">;

/** A committed round. It goes on whether or not anyone calls these methods. */
export interface Run extends ResumedRound {
  /** Its events after `after`, up to the one that ends or pauses it. */
  events(): AsyncIterableIterator<PublicEvent>;
  /** Waits until it rests. A failure or an abort is thrown as an `HttpError`. */
  result(): Promise<RunResult>;
}

/** An id that belongs to another agent or to a child is, for a client, no session at all. */
function hideMismatch(error: unknown): never {
  throw errorCode(error) === "session-mismatch" ? sessionNotFound() : error;
}

export class ServedAgent {
  readonly name: string;
  /** Holds the prompts: send none of it but the name and the description. */
  readonly definition: AgentDefinition;
  private readonly agent: UntypedAgent;
  private readonly supervisor: Supervisor;
  private readonly access: Access;
  private readonly waitUntil: WaitUntil;
  private readonly host: HostValues;
  private readonly view: ClientView;

  constructor(supervisor: Supervisor, access: Access, waitUntil: WaitUntil) {
    this.agent = supervisor.agent;
    this.definition = this.agent.definition;
    this.name = this.definition.name;
    this.supervisor = supervisor;
    this.access = access;
    this.waitUntil = waitUntil;
    this.host = new HostValues(this.definition, access);
    this.view = new ClientView(this.host);
  }

  /** The inputs that are left for the client once `auth` has given its own. */
  get inputSchema(): JsonSchema {
    return withoutFields(this.definition.input, this.host.inputNames);
  }

  /** The outputs, without `!` fields. */
  get outputSchema(): JsonSchema {
    return withoutFields(this.definition.output, this.definition.internal);
  }

  /** Checks the client's input, adds that of `auth`, and commits a round. */
  async start(given: unknown, runOptions: RunOptions = {}): Promise<Run> {
    const { sessionId, requestId, interactive, replaces, note } = runOptions;
    const supersede = runOptions.supersede ? { by: this.access.by ?? this.access.scope } : undefined;
    if (sessionId === "." || sessionId === "..") throw badRequest("sessionId must be usable in a URL's path.");
    const own = isObject(given) ? omit(given, this.host.inputNames) : given;
    const input = checkedValue(this.inputSchema, own, "invalid-input", "The input") as JsonObject;
    const options = { ...this.grants, sessionId, requestId, interactive, replaces, supersede, note };
    const started = this.agent.start({ ...input, ...this.host.input }, options).catch((error: unknown) => {
      throw errorCode(error) === "input-required" ? this.pausedError(error as InputRequiredError) : error;
    });
    return this.run(started.then((round) => ({ ...round, after: 0 })));
  }

  /** Commits answers and decisions in the name that `auth` gave. Without any, it carries on a round that failed or crashed. */
  async resume(
    sessionId: string,
    { answers, decisions, note, requestId, passedOver = [] }: Replies = {},
  ): Promise<Run> {
    const { canApprove, scope, by = scope } = this.access;
    if (canApprove !== true && Object.keys(decisions ?? {}).length > 0) {
      await this.find(sessionId);
      throw mayNotDecide();
    }
    const decided = { ...Object.fromEntries(passedOver.map((id) => [id, false])), ...decisions };
    const options = { ...this.grants, sessionId, answers, decisions: decided, by, note, requestId };
    return this.run(this.agent.startResume(options).catch(hideMismatch));
  }

  /** A round's events. It resolves once the session is found, so that a 404 comes before any stream. */
  async watch(
    sessionId: string,
    options: Pick<WatchOptions, "after" | "round"> = {},
  ): Promise<AsyncIterableIterator<PublicEvent>> {
    const { round } = options;
    const { rounds } = await this.find(sessionId, round === undefined ? undefined : { limit: 1, before: round + 1 });
    if (round !== undefined && rounds[0]?.round !== round) throw badRequest(`This session has no round ${round}.`);
    return this.events(sessionId, options);
  }

  /** Undefined when this scope has no such session. */
  async getSession(id: string, { rounds }: Pick<GetSessionOptions, "rounds"> = {}): Promise<PublicSession | undefined> {
    const session = await this.read(id, rounds);
    return session && this.view.session(session);
  }

  listSessions({ limit, cursor, status, before }: Omit<ListSessionsOptions, "scope"> = {}): Promise<SessionPage> {
    return this.agent.listSessions({ scope: this.access.scope, limit, cursor, status, before });
  }

  /** Throws a 404 when there is no such session. */
  async deleteSession(id: string): Promise<void> {
    if (!(await this.agent.deleteSession(id, { scope: this.access.scope }).catch(hideMismatch)))
      throw sessionNotFound();
  }

  /** Resolves to whether anything was left to stop. Throws a 404 when there is no such session. */
  async abort(id: string): Promise<boolean> {
    await this.find(id);
    return this.agent.abort(id, { scope: this.access.scope });
  }

  private get grants(): { scope: string; context: JsonObject | undefined } {
    return { scope: this.access.scope, context: this.access.context as JsonObject | undefined };
  }

  private async read(id: string, rounds: GetSessionOptions["rounds"]): Promise<Session | undefined> {
    try {
      const session = await this.agent.getSession(id, { scope: this.access.scope, rounds });
      // No agent is its own descendant, so another name means a persistent child.
      return session?.agent === this.name ? session : undefined;
    } catch (error) {
      if (errorCode(error) === "session-mismatch") return undefined;
      throw error;
    }
  }

  private async find(id: string, rounds: GetSessionOptions["rounds"] = { limit: 0 }): Promise<Session> {
    const session = await this.read(id, rounds);
    if (session) return session;
    throw sessionNotFound();
  }

  private pausedError({ sessionId = "", requests }: InputRequiredError): HttpError {
    return new HttpError(409, {
      code: "input-required",
      message: "This session is waiting for a person. Resume or abort it first.",
      sessionId,
      requests: requests.map((request) => this.view.request(request)),
    });
  }

  private async run(committing: Promise<ResumedRound>): Promise<Run> {
    const { supervisor, waitUntil } = this;
    const ending = committing.then(async (started) => {
      const stopSweeping = supervisor.sweepWhileWatching(waitUntil);
      return supervisor.follow(this.access.scope, started).finally(stopSweeping);
    });
    // Before the commit, since a serverless host may end the request as soon as its client goes.
    waitUntil(ending);
    const { sessionId, round, after } = await committing;
    return {
      sessionId,
      round,
      after,
      events: () => this.events(sessionId, { round, after }, ending),
      result: async () => this.resultOf(sessionId, await ending),
    };
  }

  private resultOf(sessionId: string, last: LastEvent): RunResult {
    if (last.type === "finish") return { status: "completed", sessionId, output: last.output };
    if (last.type !== "paused") throw failureResponse(last.error, sessionId);
    return { status: "paused", sessionId, requests: last.requests.map((request) => this.view.request(request)) };
  }

  /** `watch` for a round that is known to exist. `ending` stands in for the last event of one that ended before `after`. */
  events(sessionId: string, options: EventOptions, ending?: Promise<LastEvent>): AsyncIterableIterator<PublicEvent> {
    const { agent, access, view, supervisor, waitUntil } = this;
    const watched = agent.watch(sessionId, { ...options, scope: access.scope });
    let hasLeft = false;
    async function* visible(): AsyncGenerator<PublicEvent, undefined> {
      const stopSweeping = supervisor.sweepWhileWatching(waitUntil);
      let isEmpty = true;
      try {
        for await (const event of watched) {
          const shown = view.event(event, sessionId);
          isEmpty = false;
          if (shown) yield shown;
        }
        const last = isEmpty && ending && !hasLeft && view.event(await ending, sessionId);
        if (last) yield last;
      } finally {
        stopSweeping();
      }
    }
    return leavable(visible(), () => {
      hasLeft = true;
      watched.return?.().catch(() => undefined);
    });
  }
}
