// Sessions as the developer sees them. A handler's own routes hide prompts, errors and children's calls from clients.

import type { WatchEvent } from "../../../../runtime/api/events.js";
import type { InputRequest, Session, SessionRound } from "../../../../runtime/api/sessions.js";
import type { AgentDefinition } from "../../../../runtime/contract/definition.js";
import type { JsonSchema } from "../../../../runtime/contract/json.js";
import { dottedName } from "../../../../runtime/contract/names.js";
import { noUsage } from "../../../../runtime/core/usage.js";
import { definitionsIn } from "../../project/execution/set-up.js";
import { SCOPE } from "../../server/local-server.js";
import { notFound } from "../http.js";
import type { ChatRound, ListedSession, SessionInfo, SessionView, TimelineRound } from "../protocol.js";
import type { Agents, OpenAgent } from "./agents.js";
import { timelineRound } from "./timeline.js";
import { withWarnings } from "./warnings.js";

const MOST_LISTED = 200;

/** The last `limit` rounds whose number is below `before`. */
export interface Page {
  readonly limit: number;
  readonly before?: number | undefined;
}

/** An agent's sessions of every mode, the latest first. */
export async function listSessions(agents: Agents, agent: string): Promise<ListedSession[]> {
  const modes = ["live", "manual", "replay"] as const;
  const lists = await Promise.all(
    modes.map((mode) => agents.store(mode).list({ agent, scope: SCOPE, limit: MOST_LISTED })),
  );
  const latest = lists.flat().sort((a, b) => b.updatedAt - a.updatedAt);
  return latest.slice(0, MOST_LISTED).flatMap(({ id, status, updatedAt }) => {
    const info = agents.journal.session(id);
    return info ? { ...info, status: agents.turns.of(id).length > 0 ? "paused" : status, updatedAt } : [];
  });
}

/** The result's schema of the function that a request is about. A persistent child's path does not name its agent. */
function resultSchema(root: AgentDefinition, request: InputRequest): JsonSchema {
  const found = new Map<string, JsonSchema>();
  for (const { name, functions = [] } of definitionsIn(root).values()) {
    for (const entry of functions) {
      if (entry.kind === "host" && "function" in request && dottedName(entry) === request.function)
        found.set(name, entry.output ?? {});
    }
  }
  return found.get(request.path.at(-1) ?? "") ?? [...found.values()][0] ?? {};
}

export class OpenSession {
  readonly info: SessionInfo;
  readonly opened: OpenAgent;
  readonly #agents: Agents;

  private constructor(agents: Agents, info: SessionInfo, opened: OpenAgent) {
    this.#agents = agents;
    this.info = info;
    this.opened = opened;
  }

  /** Throws a 404 if there is no such session. */
  static async of(agents: Agents, id: string): Promise<OpenSession> {
    const info = agents.journal.session(id);
    if (!info) throw notFound("session");
    return new OpenSession(agents, info, await agents.open(info.agent, info.mode));
  }

  read(rounds?: Page): Promise<Session | undefined> {
    return this.opened.agent.getSession(this.info.id, { scope: SCOPE, ...(rounds && { rounds }) });
  }

  watch(round: number | undefined, live: boolean): AsyncIterableIterator<WatchEvent> {
    const { id } = this.info;
    const events = this.opened.agent.watch(id, { scope: SCOPE, round, replies: true, live });
    return round === undefined ? events : withWarnings(events, () => this.#agents.journal.warnings(id, round));
  }

  async view(page: Page): Promise<SessionView> {
    const { info, opened } = this;
    const isReplaying = this.#agents.replays.has(info.id);
    let session = await this.read(page);
    if (info.mode === "replay" && !isReplaying && session?.status === "running") {
      // Its process is gone, and no other may carry it on.
      await opened.agent.abort(info.id, { scope: SCOPE });
      session = await this.read(page);
    }
    const { status = "failed", usage = noUsage(), pending = [], rounds = [], children = [] } = session ?? {};
    const unknown = pending.filter(({ kind }) => kind === "outcome-unknown");
    return {
      ...info,
      // A replay answers its own requests.
      status: isReplaying ? "running" : status,
      pending: isReplaying ? [] : pending,
      usage,
      turns: this.#agents.turns.of(info.id),
      rounds: await Promise.all(rounds.map((round) => this.#chatRound(round))),
      results: Object.fromEntries(
        unknown.map((request) => [request.id, resultSchema(opened.agent.definition, request)]),
      ),
      children,
      problem: opened.problem,
    };
  }

  async timeline({ limit, before }: Page): Promise<TimelineRound[]> {
    // One round more, whose start ends the last one's stretch of time. Children may work on after their round.
    const session = await this.read(before === undefined ? { limit } : { limit: limit + 1, before: before + 1 });
    const { rounds = [], children = [] } = session ?? {};
    const startOf = (round: SessionRound | undefined): number =>
      round?.startedAt === undefined ? Number.MAX_SAFE_INTEGER : Date.parse(round.startedAt);
    const below = await Promise.all(
      children.map(({ sessionId }) => this.opened.agent.getSession(sessionId, { scope: SCOPE })),
    );
    const later = below.flatMap((child) => child?.rounds.slice(1).map((round) => [child.agent, round] as const) ?? []);
    return rounds.flatMap((round, index) => {
      if (round.round === before) return [];
      const modelCalls = this.#agents.journal.spans(this.info.id, startOf(round), startOf(rounds[index + 1]));
      return timelineRound(this.info.agent, round, modelCalls, later);
    });
  }

  async #chatRound({ turns: _turns, calls: _calls, ...round }: SessionRound): Promise<ChatRound> {
    const events: WatchEvent[] = [];
    for await (const event of this.watch(round.round, false)) events.push(event);
    return { ...round, events };
  }
}
