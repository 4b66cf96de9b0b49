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
import type { InputRequest, ResumedRound, Session, SessionPage } from "../api/sessions.js";
import type { AgentDefinition } from "../contract/definition.js";
import { isObject, type JsonObject, type JsonSchema } from "../contract/json.js";
import { withoutFields } from "../contract/model-view.js";
import { bindingsOf } from "../effects/bindings.js";
import type { LastEvent, PublicEvent, PublicSession, RunResult } from "../remote/http.js";
import type { UntypedAgent } from "../remote/remote-agent.js";
import { omit } from "../support/json.js";
import { errorCode } from "../support/unknown.js";
import type { Access, WaitUntil } from "./api.js";
import { ClientView, holdsArguments } from "./client-view.js";
import {
  badRequest,
  checkedValue,
  failureResponse,
  forbidden,
  HttpError,
  mayNotDecide,
  sessionNotFound,
} from "./errors.js";
import { HostValues } from "./host-values.js";
import type { Supervisor } from "./supervisor.js";

export type RunOptions = Pick<
  ForwardOptions,
  "sessionId" | "requestId" | "interactive" | "replaces" | "recap" | "note"
> & {
  /** Ends a paused round first. Like `abort`, it needs `canApprove` only if that waits on an unknown outcome. */
  supersede?: boolean | undefined;
};

export type Replies = Pick<ResumeOptions, "answers" | "decisions" | "note" | "requestId"> & {
  /** Approvals that a person skipped by sending a message instead. They are denied, which needs no `canApprove`. */
  skipped?: readonly string[] | undefined;
};

export type EventOptions = Pick<WatchOptions, "after" | "round" | "replies" | "live">;

/** A committed round. It goes on whether or not anyone calls these methods. */
export interface Run extends ResumedRound {
  /** Its events after `after`, up to the one that ends or pauses it. */
  events(): AsyncIterableIterator<PublicEvent>;
  /** Waits until it ends or pauses. A failure or an abort is thrown as an `HttpError`. */
  result(): Promise<RunResult>;
}

/** Reports the id of another agent's or a child's session as not found. */
function hideMismatch(error: unknown): never {
  throw errorCode(error) === "session-mismatch" ? sessionNotFound() : error;
}

function isUnknownOutcome({ kind }: InputRequest): boolean {
  return kind === "outcome-unknown";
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
  /** Caches the views of the rounds that were last read or opened, so that their events need no second read. */
  private cached: { sessionId: string; views: Map<number, ClientView> } | undefined;

  constructor(supervisor: Supervisor, access: Access, waitUntil: WaitUntil) {
    this.agent = supervisor.agent;
    this.definition = this.agent.definition;
    this.name = this.definition.name;
    this.supervisor = supervisor;
    this.access = access;
    this.waitUntil = waitUntil;
    this.host = new HostValues(this.definition, access);
    this.view = new ClientView(this.host, access.canSeeHostValues === true);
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
    const { sessionId, requestId, interactive, replaces, recap, note } = runOptions;
    const supersede = runOptions.supersede ? { by: this.access.by ?? this.access.scope } : undefined;
    if (sessionId === "." || sessionId === "..") throw badRequest("sessionId must be usable in a URL's path.");
    const own = isObject(given) ? omit(given, this.host.inputNames) : given;
    const input = checkedValue(this.inputSchema, own, "invalid-input", "The input") as JsonObject;
    // Without a context, the round would get that of the round before, which another user may have opened.
    const { scope, context = {}, canApprove } = this.access;
    const grants = { scope, context: context as JsonObject, filled: this.host.inputNames, keepUnknown: !canApprove };
    const options = { ...grants, sessionId, requestId, interactive, replaces, recap, supersede, note };
    const started = this.agent.start({ ...input, ...this.host.input }, options).catch(async (error: unknown) => {
      throw errorCode(error) === "input-required" ? await this.pausedError(error as InputRequiredError) : error;
    });
    const run = await this.track(started.then((round) => ({ ...round, after: 0 })));
    // Only this hook adds inputs that the request does not know of.
    if (!bindingsOf(this.agent).options.updateInputs)
      this.cached = { sessionId: run.sessionId, views: new Map([[run.round, this.view]]) };
    return run;
  }

  /** Commits answers and decisions in the name that `auth` gave. Without any, it carries on a round that failed or crashed. */
  async resume(sessionId: string, { answers, decisions, note, requestId, skipped = [] }: Replies = {}): Promise<Run> {
    const { canApprove, scope, by = scope } = this.access;
    if (canApprove !== true && Object.keys(decisions ?? {}).length > 0) {
      await this.find(sessionId);
      throw mayNotDecide();
    }
    // An answer may lead a flow to its end, which would drop the request as an abort does.
    if (Object.keys(answers ?? {}).length > 0 && canApprove !== true) this.refuseIfUnknown(await this.find(sessionId));
    const decided = { ...Object.fromEntries(skipped.map((id) => [id, false])), ...decisions };
    // No context: the round keeps its own, so that an approver's limits and keys never become the customer's.
    const options = { scope, sessionId, answers, decisions: decided, by, note, requestId };
    return this.track(this.agent.startResume(options).catch(hideMismatch));
  }

  /** A round's events. It resolves once the session is found, so that a 404 comes before any stream. */
  async watch(
    sessionId: string,
    options: Pick<WatchOptions, "after" | "round"> = {},
  ): Promise<AsyncIterableIterator<PublicEvent>> {
    const { round } = options;
    const { rounds } = await this.find(sessionId, { limit: 1, before: round && round + 1 });
    if (round !== undefined && rounds[0]?.round !== round) throw badRequest(`This session has no round ${round}.`);
    return this.events(sessionId, { ...options, round: rounds[0]?.round });
  }

  /** Undefined when this scope has no such session. */
  async getSession(id: string, { rounds }: Pick<GetSessionOptions, "rounds"> = {}): Promise<PublicSession | undefined> {
    const session = await this.read(id, rounds);
    if (!session) return undefined;
    if (session.pending.every(({ kind }) => kind === "clarification")) return this.view.session(session);
    const latest = rounds?.before === undefined ? session.rounds.at(-1) : undefined;
    return (latest ? this.view.of(latest) : await this.viewOf(id)).session(session);
  }

  listSessions({ limit, cursor, status, before }: Omit<ListSessionsOptions, "scope"> = {}): Promise<SessionPage> {
    return this.agent.listSessions({ scope: this.access.scope, limit, cursor, status, before });
  }

  /** Throws a 404 when there is no such session. */
  async deleteSession(id: string): Promise<void> {
    if (this.access.canDelete === false) {
      await this.find(id);
      throw forbidden("You may not delete sessions.");
    }
    if (!(await this.agent.deleteSession(id, { scope: this.access.scope }).catch(hideMismatch)))
      throw sessionNotFound();
  }

  /** Resolves to whether anything was left to stop. Throws a 404 when there is no such session. */
  async abort(id: string): Promise<boolean> {
    this.refuseIfUnknown(await this.find(id));
    return this.agent.abort(id, { scope: this.access.scope });
  }

  /** Only an approver may drop a request about an unknown outcome, since the next round could make that call again. */
  private refuseIfUnknown({ status, pending }: Session): void {
    if (!this.access.canApprove && status === "paused" && pending.some(isUnknownOutcome)) throw mayNotDecide();
  }

  /** The view of a round, by default the latest. If that has been deleted, any input may have been the host's. */
  private async viewOf(sessionId: string, round?: number): Promise<ClientView> {
    const known = round && this.cached?.sessionId === sessionId && this.cached.views.get(round);
    if (known) return known;
    const session = await this.read(sessionId, { limit: 1, before: round && round + 1 });
    return this.view.of(session?.rounds[0] ?? { filled: Object.keys(this.definition.input.properties ?? {}) });
  }

  private async read(id: string, rounds: GetSessionOptions["rounds"]): Promise<Session | undefined> {
    try {
      const session = await this.agent.getSession(id, { scope: this.access.scope, rounds });
      // No agent is its own descendant, so another name means a persistent child.
      if (session?.agent !== this.name) return undefined;
      this.cached = { sessionId: id, views: new Map(session.rounds.map((one) => [one.round, this.view.of(one)])) };
      return session;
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

  private async pausedError({ sessionId = "", requests }: InputRequiredError): Promise<HttpError> {
    const view = await this.viewOf(sessionId);
    return new HttpError(409, {
      code: "input-required",
      message: requests.some(isUnknownOutcome)
        ? "A call was cut off, and may have acted. Someone who may approve must decide on it first."
        : "This session is waiting for a person. Resume or abort it first.",
      sessionId,
      requests: requests.map((request) => view.request(request)),
    });
  }

  /** Keeps the host alive for a round from its commit to its end, and gives the handle to it. */
  private async track(committing: Promise<ResumedRound>): Promise<Run> {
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
      result: async () => this.resultOf(sessionId, round, await ending),
    };
  }

  private async resultOf(sessionId: string, round: number, last: LastEvent): Promise<RunResult> {
    if (last.type === "finish") return { status: "completed", sessionId, output: last.output };
    if (last.type !== "paused") throw failureResponse(last.error, sessionId, last.usage);
    const view = await this.viewOf(sessionId, round);
    return { status: "paused", sessionId, requests: last.requests.map((request) => view.request(request)) };
  }

  /** `watch` for a round that is known to exist. `ending` stands in for the last event of one that ended before `after`. */
  events(sessionId: string, options: EventOptions, ending?: Promise<LastEvent>): AsyncIterableIterator<PublicEvent> {
    const { agent, access, view, supervisor, waitUntil } = this;
    const watched = agent.watch(sessionId, { ...options, scope: access.scope });
    let hasLeft = false;
    let roundView: ClientView | undefined;
    const readView = (): Promise<ClientView> => this.viewOf(sessionId, options.round);
    async function* visible(): AsyncGenerator<PublicEvent, undefined> {
      const stopSweeping = supervisor.sweepWhileWatching(waitUntil);
      let isEmpty = true;
      try {
        for await (const event of watched) {
          if (holdsArguments(event)) roundView ??= await readView();
          const shown = (roundView ?? view).event(event, sessionId);
          isEmpty = false;
          if (shown) yield shown;
        }
        const last = isEmpty && ending && !hasLeft && (await readView()).event(await ending, sessionId);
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
