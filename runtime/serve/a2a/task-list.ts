// `ListTasks`. A store orders sessions, not rounds, so the list is a merge of the sessions' rounds by their status times.

import { type ListTasksRequest, type ListTasksResponse, type Task, TaskState, taskStateToJSON } from "@a2a-js/sdk";
import type { Status } from "../../api/sessions.js";
import type { JsonSchema } from "../../contract/json.js";
import { validate } from "../../schema/validate.js";
import { type FoundRound, roundsOf } from "../delegation.js";
import { badRequest } from "../errors.js";
import type { ServedAgent } from "../served-agent.js";
import { STATES, statusTime, taskOf } from "./tasks.js";

const DEFAULT_PAGE = 50;
const MAX_PAGE = 100;
/** How many sessions are counted, and how many a page token keeps its place in. */
const MAX_SESSIONS = 200;
/** How many rounds a page, or a count, reads. A filter that few pass then gives a short page, and not a slow one. */
const MAX_ROUNDS_READ = 500;
const SESSIONS_AT_ONCE = 10;
const ROUNDS_AT_ONCE = 50;
/** A store may date a session by its own clock, which may be behind the one that dated the rounds. */
const CLOCK_SLACK_MS = 60_000;

/** The next round to list of one session. Each earlier round of it has an earlier status time. */
interface Place {
  readonly sessionId: string;
  /** Absent until the session is first read. */
  round?: number;
  /** The round's status time or, until it has been read, the latest that this can be. */
  time: number;
}

/** What a page token holds. */
interface Position {
  /** Of the sessions that have not been read, only the latest has a place. */
  readonly places: Place[];
  /** Leads to the sessions after that one. */
  cursor?: string | undefined;
  /** How many tasks the first page counted, and how many have been listed. */
  counted: number;
  listed: number;
}

const COUNT = { type: "integer", minimum: 0, maximum: 2 ** 31 - 1 } as const;
const POSITION: JsonSchema = {
  type: "object",
  required: ["places", "counted", "listed"],
  properties: {
    places: {
      type: "array",
      maxItems: MAX_SESSIONS + 1,
      items: {
        type: "object",
        required: ["sessionId", "time"],
        properties: { sessionId: { type: "string" }, round: COUNT, time: { type: "number" } },
      },
    },
    cursor: { type: "string" },
    counted: COUNT,
    listed: COUNT,
  },
};

function readToken(token: string): Position {
  try {
    const checked = validate(POSITION, JSON.parse(token), "caller");
    if (checked.ok) return checked.value as unknown as Position;
  } catch {
    // It is not JSON.
  }
  throw badRequest("pageToken must be the nextPageToken of an earlier page.");
}

/** A round that was stored without times comes last. */
function timeOf(round: FoundRound): number {
  return Date.parse(statusTime(round) ?? "") || 0;
}

/** The tasks that pass one request's filters. */
class TaskList {
  private readonly agent: ServedAgent;
  private readonly contextId: string;
  private readonly state: string | undefined;
  private readonly since: number;
  /** Set if the state is one that only a session's latest round can have, and that the session then has too. */
  private readonly openStatus: Status | undefined;

  constructor(agent: ServedAgent, { contextId, status, statusTimestampAfter }: ListTasksRequest) {
    if (status === TaskState.UNRECOGNIZED) throw badRequest("status must be a task's state.");
    this.agent = agent;
    this.contextId = contextId;
    this.state = status ? taskStateToJSON(status) : undefined;
    this.since = statusTimestampAfter ? Date.parse(statusTimestampAfter) : 0;
    if (Number.isNaN(this.since)) throw badRequest("statusTimestampAfter must be an ISO 8601 time.");
    this.openStatus = (["running", "paused"] as const).find((open) => STATES[open] === this.state);
  }

  async start(): Promise<Position> {
    return { ...(await this.sessions(1)), counted: 0, listed: 0 };
  }

  /** Moves the position past one page, and up to the task after it, so that the last page is known as such. */
  async page(position: Position, size: number): Promise<FoundRound[]> {
    const { places } = position;
    const rounds: FoundRound[] = [];
    const known = new Map<Place, FoundRound>();
    let reads = 0;
    for (let place = nextPlace(places); place; place = nextPlace(places)) {
      const round = known.get(place);
      if (round) {
        if (this.passes(round) && rounds.length === size) break;
        if (this.passes(round)) rounds.push(round);
        const earlier = { sessionId: round.sessionId, round: round.round - 1, time: place.time };
        places.splice(places.indexOf(place), 1, ...(this.mayPassEarlier(round) ? [earlier] : []));
        continue;
      }
      if (++reads > MAX_ROUNDS_READ) break;
      if (place.round === undefined && position.cursor !== undefined) {
        const following = await this.sessions(1, position.cursor);
        places.push(...following.places);
        position.cursor = following.cursor;
      }
      const [read] = await this.read(place.sessionId, 1, place.round && place.round + 1);
      if (read) known.set(Object.assign(place, { round: read.round, time: timeOf(read) }), read);
      else places.splice(places.indexOf(place), 1);
    }
    position.listed += rounds.length;
    // A round may have changed since its place was noted.
    return rounds.sort((a, b) => timeOf(b) - timeOf(a));
  }

  /** How many tasks pass, as far as the limits let it be known. */
  async count(): Promise<number> {
    const { places } = await this.sessions(MAX_SESSIONS);
    const latest: FoundRound[] = [];
    while (places.length > 0) {
      const reads = places.splice(0, SESSIONS_AT_ONCE).map(({ sessionId }) => this.read(sessionId, 1));
      latest.push(...(await Promise.all(reads)).flat());
    }
    // Rounds are numbered from 1, so without a filter the earlier ones need not be read.
    if (!this.state && this.since <= 0) return latest.reduce((sum, { round }) => sum + round, 0);
    let count = latest.filter((round) => this.passes(round)).length;
    let left = MAX_ROUNDS_READ - latest.length;
    for (const round of latest) {
      let earliest: FoundRound | undefined = round;
      while (earliest && left > 0 && this.mayPassEarlier(earliest)) {
        const rounds: FoundRound[] = await this.read(round.sessionId, Math.min(left, ROUNDS_AT_ONCE), earliest.round);
        count += rounds.filter((one) => this.passes(one)).length;
        left -= rounds.length;
        [earliest] = rounds;
      }
    }
    return count;
  }

  private passes(round: FoundRound): boolean {
    return (!this.state || STATES[round.status] === this.state) && timeOf(round) >= this.since;
  }

  private mayPassEarlier(round: FoundRound): boolean {
    return round.round > 1 && !this.openStatus && timeOf(round) >= this.since;
  }

  /** The sessions that may have a task that passes, the latest first. No round is later than its session's last commit. */
  private async sessions(limit: number, cursor?: string): Promise<Pick<Position, "places" | "cursor">> {
    if (this.contextId) return { places: [{ sessionId: this.contextId, time: Date.now() }] };
    const page = await this.agent.listSessions({ limit, cursor, status: this.openStatus });
    const places = page
      .map(({ sessionId, updatedAt }) => ({ sessionId, time: Date.parse(updatedAt) }))
      .filter(({ time }) => time + CLOCK_SLACK_MS >= this.since);
    return { places, cursor: places.length === page.length ? page.cursor : undefined };
  }

  /** Oldest first. A session that has been deleted has none. */
  private async read(sessionId: string, limit: number, before?: number): Promise<FoundRound[]> {
    const session = await this.agent.getSession(sessionId, { rounds: { limit, before } });
    return session ? roundsOf(session) : [];
  }
}

/** The latest place. While a token has no room for another session, the one that is unread waits, even if it is later. */
function nextPlace(places: readonly Place[]): Place | undefined {
  const choices = places.length > MAX_SESSIONS ? places.filter(({ round }) => round !== undefined) : places;
  return choices.reduce<Place | undefined>((best, one) => (best && best.time >= one.time ? best : one), undefined);
}

export async function listTasks(agent: ServedAgent, request: ListTasksRequest): Promise<ListTasksResponse> {
  const { pageSize = DEFAULT_PAGE, pageToken, historyLength, includeArtifacts } = request;
  if (!(pageSize >= 1 && pageSize <= MAX_PAGE)) throw badRequest(`pageSize must be from 1 to ${MAX_PAGE}.`);
  const list = new TaskList(agent, request);
  const position = pageToken ? readToken(pageToken) : await list.start();
  const tasks = (await list.page(position, pageSize)).map((round): Task => {
    const task = taskOf(agent, round, historyLength);
    return includeArtifacts ? task : { ...task, artifacts: [] };
  });
  const hasMore = position.places.length > 0;
  if (hasMore && !pageToken) position.counted = await list.count();
  const totalSize = Math.max(position.counted, position.listed);
  return { tasks, nextPageToken: hasMore ? JSON.stringify(position) : "", pageSize, totalSize };
}
