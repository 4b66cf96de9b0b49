// The runner's routes, which the console's server passes on under /run.

import type { Context, Hono } from "hono";
import { jsonResponse } from "../../../../runtime/serve/exchange.js";
import { listOf, mapOf, object, TEXT } from "../../../../runtime/serve/wire-schemas.js";
import { describeError } from "../../../../runtime/support/unknown.js";
import { hasToken } from "../../server/guard.js";
import { SCOPE } from "../../server/local-server.js";
import type { RunnableCase } from "../../test-runner/cases.js";
import { bodyOf, conflict, eventStream, guardedApp, notFound } from "../http.js";
import type { Readiness, SessionInfo, TurnReply } from "../protocol.js";
import { type Agents, CONTEXTS } from "./agents.js";
import { listSessions, OpenSession, type Page } from "./sessions.js";

const NEW_SESSION = object({ agent: TEXT, mode: { enum: ["live", "manual"] }, title: TEXT, context: mapOf({}) });
const TURN_REPLY = object(
  { id: TEXT },
  { text: TEXT, calls: listOf(object({ name: TEXT, arguments: {} })), result: {}, error: TEXT },
);
const CASE = object({ id: TEXT });
const MOST_ROUNDS = 100;

function countIn({ req }: Context, name: string): number | undefined {
  const text = req.query(name) ?? "";
  return /^[1-9]\d{0,8}$/.test(text) ? Number(text) : undefined;
}

function pageOf(context: Context): Page {
  return { limit: Math.min(countIn(context, "limit") ?? 1, MOST_ROUNDS), before: countIn(context, "before") };
}

export function runnerApp(agents: Agents, caseOf: (id: string) => RunnableCase | undefined, token: string): Hono {
  const app = guardedApp((request) => (hasToken(request, token) ? undefined : "Only the console may call this."));
  const sessionIn = ({ req }: Context): Promise<OpenSession> => OpenSession.of(agents, req.param("id") ?? "");
  /** An old link is no fault, so it gets an answer and not an error. */
  const isGone = ({ req }: Context): boolean => !agents.has(agents.journal.session(req.param("id") ?? "")?.agent ?? "");
  const caseIn = async (context: Context): Promise<RunnableCase> => {
    const found = caseOf((await bodyOf<{ id: string }>(context, CASE)).id);
    if (!found) throw notFound("test case");
    return found;
  };

  app.get("/run/agents/:name", async ({ req }) => {
    if (!agents.has(req.param("name"))) {
      const problem = "This agent is newer than the last code that loaded.";
      return jsonResponse({ live: problem, manual: problem });
    }
    const problemOf = async (mode: "live" | "manual"): Promise<Readiness> => {
      const { problem } = await agents.open(req.param("name"), mode);
      return problem === undefined ? {} : { [mode]: problem };
    };
    return jsonResponse({ ...(await problemOf("live")), ...(await problemOf("manual")) });
  });
  app.get("/run/agents/:name/sessions", async ({ req }) => jsonResponse(await listSessions(agents, req.param("name"))));
  app.post("/run/tests", async (context) => jsonResponse(await agents.test(await caseIn(context))));
  app.post("/run/replays", async (context) => jsonResponse(await agents.replay(await caseIn(context))));
  app.post("/run/sessions", async (context) =>
    jsonResponse(agents.create(await bodyOf<Omit<SessionInfo, "id">>(context, NEW_SESSION))),
  );
  app.get("/run/sessions/:id", async (context) => {
    if (isGone(context)) return jsonResponse(null);
    return jsonResponse(await (await sessionIn(context)).view(pageOf(context)));
  });
  app.delete("/run/sessions/:id", async (context) => {
    const { info, opened } = await sessionIn(context);
    await opened.agent.deleteSession(info.id, { scope: SCOPE });
    agents.journal.remove(info.id);
    agents.changed(info.id);
    return jsonResponse({});
  });
  app.get("/run/sessions/:id/events", async (context) =>
    eventStream((await sessionIn(context)).watch(countIn(context, "round"), true)),
  );
  app.get("/run/sessions/:id/timeline", async (context) =>
    jsonResponse(isGone(context) ? null : { rounds: await (await sessionIn(context)).timeline(pageOf(context)) }),
  );
  app.get("/run/sessions/:id/calls/:call", ({ req }) => {
    const call = agents.journal.call(req.param("id"), req.param("call"));
    if (!call) throw notFound("model call");
    return jsonResponse(call);
  });
  app.post("/run/sessions/:id/turns", async (context) => {
    const { id, ...reply } = await bodyOf<TurnReply & { id: string }>(context, TURN_REPLY);
    if (!agents.turns.reply(context.req.param("id"), id, reply)) throw conflict("This call is no longer waiting.");
    return jsonResponse({});
  });
  // These three are the handler's own, as any client of `agentc serve` would call them.
  app.post("/run/sessions/:id/:action{runs|resume|abort}", async (context) => {
    const { info, opened } = await sessionIn(context);
    if (!opened.handler) throw conflict(opened.problem ?? "");
    const action = context.req.param("action");
    const given = await bodyOf<object>(context, mapOf({}));
    const route = action === "runs" ? "runs" : `sessions/${info.id}/${action}`;
    const request = new Request(`http://localhost/agents/${encodeURIComponent(info.agent)}/${route}`, {
      method: "POST",
      headers: { "content-type": "application/json", prefer: "respond-async" },
      body: JSON.stringify(action === "runs" ? { ...given, sessionId: info.id } : given),
    });
    CONTEXTS.set(request, info.context);
    opened.hiddenError = undefined;
    const response = await opened.handler(request);
    agents.changed(info.id);
    if (!response.ok && opened.hiddenError) throw conflict(describeError(opened.hiddenError));
    return response;
  });
  return app;
}
