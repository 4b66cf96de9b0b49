// The routes for runs and sessions, each with its description for the OpenAPI document.

import type { Status } from "../api/sessions.js";
import { isObject, type JsonObject, type JsonSchema } from "../contract/json.js";
import {
  AFTER_HEADER,
  CURSOR_HEADER,
  END_COMMENT,
  type PublicEvent,
  ROUND_HEADER,
  SESSION_HEADER,
  type StreamError,
} from "../remote/http.js";
import { omit } from "../support/json.js";
import type { Operation, Protocol } from "./api.js";
import { sessionIdFor } from "./delegation.js";
import { badRequest, checkedValue, sessionNotFound } from "./errors.js";
import { type Exchange, jsonResponse } from "./exchange.js";
import type { AgentSchemas } from "./openapi.js";
import type { Replies, Run, RunOptions } from "./served-agent.js";
import { sseFrame } from "./sse.js";
import { BOOLEAN, COUNT, listOf, mapOf, object, POSITIVE, STATUS, shared, TEXT, TIME } from "./wire-schemas.js";

/** These are for `auth` to give. A client's are dropped, as its values for the inputs from `auth` are. */
const HOST_KEYS = ["scope", "context", "by", "state"];

const RUN_OPTIONS = { sessionId: TEXT, requestId: TEXT, interactive: BOOLEAN, replaces: POSITIVE };
const RUN_BODY = object({}, { input: {}, ...RUN_OPTIONS });
const RESUME_BODY = object({}, { answers: mapOf({}), decisions: mapOf({}) });
const NO_BODY = object({});

async function readBody<Body>(exchange: Exchange, schema: JsonSchema): Promise<Body> {
  const body = await exchange.readJson();
  const given = isObject(body) ? omit(body, HOST_KEYS) : body;
  // The agent checks its input, and reports paths from there.
  const { input, ...rest } = isObject(given) ? given : {};
  const skipsInput = isObject(given) && schema.properties?.input;
  const checked = checkedValue(
    schema,
    skipsInput ? rest : given === undefined ? {} : given,
    "invalid-request",
    "The body",
  );
  return { ...(checked as JsonObject), input } as Body;
}

function wholeNumber(name: string, text: string | null, least: number): number | undefined {
  if (text === null || text === "") return undefined;
  if (/^\d{1,15}$/.test(text) && Number(text) >= least) return Number(text);
  throw badRequest(`${name} must be a whole number from ${least}.`);
}

function numberParameter({ url }: Exchange, name: string, least: number): number | undefined {
  return wholeNumber(name, url.searchParams.get(name), least);
}

function eventResponse(exchange: Exchange, events: AsyncIterable<PublicEvent>, headers = {}): Response {
  let isEmpty = true;
  return exchange.stream(events, {
    encode(event) {
      isEmpty = false;
      return sseFrame(event, event.seq);
    },
    encodeEnd: () => (isEmpty ? `: ${END_COMMENT}\n\n` : ""),
    encodeError: (error) => sseFrame({ type: "error", error: exchange.explain(error).body } satisfies StreamError),
    headers,
  });
}

/** The weight that an `Accept` header gives the first of these ranges that it names, from 0 to 1. */
function qualityOf(accept: string, ...wanted: string[]): number {
  const ranges = accept.split(",").map((range) => range.split(";").map((part) => part.trim().toLowerCase()));
  const range = wanted.map((name) => ranges.find(([type]) => type === name)).find(Boolean);
  return range ? Number(range.find((part) => part.startsWith("q="))?.slice(2) ?? 1) : 0;
}

function prefersEvents({ headers }: Request): boolean {
  const accept = headers.get("accept") ?? "";
  const quality = qualityOf(accept, "text/event-stream");
  return quality > 0 && quality >= qualityOf(accept, "application/json", "application/*", "*/*");
}

/** Answers with the run's events, with its result, or at once, as the request's headers ask. */
async function runResponse(exchange: Exchange, run: Run): Promise<Response> {
  const { sessionId, round, after } = run;
  const { request } = exchange;
  const headers = {
    [SESSION_HEADER]: encodeURIComponent(sessionId),
    [ROUND_HEADER]: String(round),
    [AFTER_HEADER]: String(after),
  };
  if (prefersEvents(request)) return eventResponse(exchange, run.events(), headers);
  if (/\brespond-async\b/i.test(request.headers.get("prefer") ?? "")) {
    return jsonResponse({ status: "running", sessionId, round, after }, 202, headers);
  }
  return jsonResponse(await run.result(), 200, headers);
}

function json(schema: JsonSchema): JsonObject {
  return { "application/json": { schema: schema as JsonObject } };
}

function eventContent({ event }: AgentSchemas): JsonObject {
  // OpenAPI 3.1 cannot describe a stream's items, so an extension gives the schema of each event's `data`.
  return { "text/event-stream": { schema: { type: "string" }, "x-itemSchema": event as JsonObject } };
}

function ok(description: string, content: JsonObject, headers?: JsonObject): JsonObject {
  return { 200: { description, content, ...(headers && { headers }) } };
}

function parameters(place: "query" | "header", all: Record<string, [JsonSchema, string]>): JsonObject[] {
  return Object.entries(all).map(([name, [schema, description]]) => ({
    name,
    in: place,
    description,
    schema: schema as JsonObject,
  }));
}

function describeRun(agent: AgentSchemas, body: JsonSchema): Omit<Operation, "operationId" | "summary"> {
  const headers = {
    [SESSION_HEADER]: { description: "The session's id, percent-encoded", schema: { type: "string" } },
    [ROUND_HEADER]: { description: "The round's number", schema: { type: "integer" } },
    [AFTER_HEADER]: {
      description: "The id of the round's last event before this request",
      schema: { type: "integer" },
    },
  };
  return {
    parameters: parameters("header", { Prefer: [TEXT, "`respond-async` answers as soon as the round is committed"] }),
    requestBody: { required: true, content: json(body) },
    responses: {
      ...ok("The round's result, or its events", { ...json(agent.result), ...eventContent(agent) }, headers),
      202: { description: "The round is running", content: json(shared("StartedRun")), headers },
    },
  };
}

const SESSION = "/agents/:name/sessions/:id";

function idOf({ params }: Exchange): string {
  return params.id ?? "";
}

export const sessionRoutes: Protocol = {
  routes: [
    {
      method: "POST",
      path: "/agents/:name/runs",
      async handle(exchange) {
        const { agent } = exchange;
        const { input, ...options } = await readBody<RunOptions & { input: unknown }>(exchange, RUN_BODY);
        const { requestId } = options;
        const sessionId =
          options.sessionId ??
          (requestId === undefined ? undefined : await sessionIdFor(agent, requestId, exchange.access.scope));
        return runResponse(exchange, await agent.start(input, { ...options, sessionId }));
      },
      describe: (agent) => ({
        operationId: "Run",
        summary: "Run a round, in a new session or a known one",
        ...describeRun(agent, object({ input: agent.input }, RUN_OPTIONS)),
      }),
    },
    {
      method: "POST",
      path: `${SESSION}/resume`,
      async handle(exchange) {
        const { agent } = exchange;
        return runResponse(
          exchange,
          await agent.resume(idOf(exchange), await readBody<Replies>(exchange, RESUME_BODY)),
        );
      },
      describe: (agent) => ({
        operationId: "Resume",
        summary: "Reply to a paused round, or carry on one that failed with a retryable error",
        ...describeRun(agent, object({}, { answers: mapOf(shared("Answer")), decisions: mapOf(shared("Decision")) })),
      }),
    },
    {
      method: "GET",
      path: "/agents/:name/sessions",
      async handle(exchange) {
        const text = (name: string): string | undefined => exchange.url.searchParams.get(name) || undefined;
        const page = await exchange.agent.listSessions({
          limit: numberParameter(exchange, "limit", 1),
          cursor: text("cursor"),
          status: text("status") as Status | undefined,
          before: /^\d{1,15}$/.test(text("before") ?? "") ? Number(text("before")) : text("before"),
        });
        return jsonResponse(page, 200, page.cursor === undefined ? {} : { [CURSOR_HEADER]: page.cursor });
      },
      describe: () => ({
        operationId: "ListSessions",
        summary: "List the caller's sessions, the latest first",
        parameters: parameters("query", {
          limit: [POSITIVE, "The size of a page"],
          cursor: [TEXT, `The ${CURSOR_HEADER} header of the page before`],
          status: [STATUS, "Only sessions with this status"],
          before: [
            { oneOf: [TIME, COUNT] },
            "Only sessions that were last changed before this time, or milliseconds since the epoch",
          ],
        }),
        responses: ok("A page of sessions", json(listOf(shared("SessionSummary"))), {
          [CURSOR_HEADER]: { description: "Set when there is another page", schema: { type: "string" } },
        }),
      }),
    },
    {
      method: "GET",
      path: SESSION,
      async handle(exchange) {
        const rounds = { limit: numberParameter(exchange, "limit", 0), before: numberParameter(exchange, "before", 1) };
        const session = await exchange.agent.getSession(idOf(exchange), { rounds });
        if (!session) throw sessionNotFound();
        return jsonResponse(session);
      },
      describe: (agent) => ({
        operationId: "GetSession",
        summary: "Read a session and its rounds",
        parameters: parameters("query", {
          limit: [COUNT, "Only this many rounds, the latest"],
          before: [POSITIVE, "Only rounds with a lower number"],
        }),
        responses: ok("The session", json(agent.session)),
      }),
    },
    {
      method: "DELETE",
      path: SESSION,
      async handle(exchange) {
        await readBody(exchange, NO_BODY);
        await exchange.agent.deleteSession(idOf(exchange));
        return jsonResponse({ deleted: true });
      },
      describe: () => ({
        operationId: "DeleteSession",
        summary: "Delete a session with its children",
        responses: ok("It is deleted", json(object({ deleted: BOOLEAN }))),
      }),
    },
    {
      method: "POST",
      path: `${SESSION}/abort`,
      async handle(exchange) {
        await readBody(exchange, NO_BODY);
        return jsonResponse({ aborted: await exchange.agent.abort(idOf(exchange)) });
      },
      describe: () => ({
        operationId: "Abort",
        summary: "Stop a session's work",
        responses: ok("Whether anything was left to stop", json(object({ aborted: BOOLEAN }))),
      }),
    },
    {
      method: "GET",
      path: `${SESSION}/events`,
      async handle(exchange) {
        const lastId = wholeNumber("Last-Event-ID", exchange.request.headers.get("last-event-id"), 0);
        const after = lastId ?? numberParameter(exchange, "after", 0);
        const round = numberParameter(exchange, "round", 1);
        return eventResponse(exchange, await exchange.agent.watch(idOf(exchange), { after, round }));
      },
      describe: (agent) => ({
        operationId: "Watch",
        summary: "Follow a round's events until it ends or pauses",
        parameters: [
          ...parameters("header", { "Last-Event-ID": [COUNT, "Leaves out the stored events up to this one"] }),
          ...parameters("query", {
            after: [COUNT, "Counts as Last-Event-ID when that is absent"],
            round: [POSITIVE, "The round to follow. By default, the latest"],
          }),
        ],
        responses: ok("The events so far, and then live ones", eventContent(agent)),
      }),
    },
  ],
};
