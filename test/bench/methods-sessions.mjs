// What methods.bench.mjs times on a store of many sessions, one of them long: the agent object, the store, routes and client.
import { createClient } from "@agentc/core/client";
import { createHandler } from "@agentc/core/serve";
import { a2a } from "@agentc/core/serve/a2a";
import { mcp } from "@agentc/core/serve/mcp";
import { ASK, desk, drain, paused, SCOPE } from "./methods-agents.mjs";

const LONG = { ...SCOPE, sessionId: "long" };
const KEY = { ...SCOPE, id: "long" };

let serial = 0;
const unique = () => `id${serial++}`;

async function spareSession({ agent }) {
  const sessionId = unique();
  await agent.forward(ASK, { ...SCOPE, sessionId });
  return sessionId;
}

const pause = { before: ({ agent }) => paused(agent, "long") };
const spare = { before: spareSession };
const linear = { isLinear: true };
/** The memory store scans its sessions, since an index would add to every bundle. */
const paging = { isLinear: /memory/ };

/** The methods that an agent object and a client share. A client takes no `scope`. */
const shared = (of, scope) => {
  const long = { ...scope, sessionId: "long" };
  const toEnd = async (held, started) => drain(of(held).watch("long", { ...scope, round: (await started).round }));
  return [
    ["`forward`", (held) => of(held).forward(ASK, long)],
    ["`streamingForward`", (held) => drain(of(held).streamingForward(ASK, long))],
    ["`start`, watched to its end", (held) => toEnd(held, of(held).start(ASK, long))],
    ["`resume`", (held, replies) => of(held).resume({ ...long, ...replies }), pause],
    ["`streamingResume`", (held, replies) => drain(of(held).streamingResume({ ...long, ...replies })), pause],
    [
      "`startResume`, watched to its end",
      (held, replies) => toEnd(held, of(held).startResume({ ...long, ...replies })),
      pause,
    ],
    ["`watch` of the first round", (held) => drain(of(held).watch("long", { ...scope, round: 1 }))],
    ["`abort`", (held) => of(held).abort("long", scope), pause],
    ["`getSession`, 10 rounds", (held) => of(held).getSession("long", { ...scope, rounds: { limit: 10 } })],
    ["`getSession`, whole", (held) => of(held).getSession("long", scope), linear],
    ["`listSessions`, 10", (held) => of(held).listSessions({ ...scope, limit: 10 }), paging],
    ["`listSessions`, all", (held) => of(held).listSessions(scope), linear],
    // SQLite rewrites its file, to erase the text.
    ["`deleteSession`", (held, id) => of(held).deleteSession(id, scope), { ...spare, isLinear: /SQLite/ }],
  ];
};

export const AGENT_METHODS = [
  ...shared(({ agent }) => agent, SCOPE),
  ["`forward` in a new process", ({ store }) => desk({ store }).forward(ASK, LONG)],
  ["`forward` with a `requestId`", ({ agent }) => agent.forward(ASK, { ...LONG, requestId: unique() })],
  [
    "`forward` with `replaces`",
    ({ agent }, { rounds }) => agent.forward(ASK, { ...LONG, replaces: rounds[0] }),
    { before: ({ agent }) => agent.getSession("long", { ...SCOPE, rounds: { limit: 1 } }) },
  ],
  [
    "`listSessions`, 10 that are paused",
    ({ agent }) => agent.listSessions({ ...SCOPE, limit: 10, status: "paused" }),
    linear,
  ],
  ["`deleteSessions`, with none due", ({ agent }) => agent.deleteSessions({ ...SCOPE, before: 1 }), paging],
  ["`recover`, with none to do", ({ agent }) => agent.recover()],
  ["`close`", (_held, agent) => agent.close(), { before: ({ store }) => desk({ store }) }],
];

export const CLIENT_METHODS = shared(({ client }) => client, {});

const headOf = ({ store }) => store.read(KEY, undefined, { skip: [""], names: [] });

export const STORE_METHODS = [
  ["`read`, whole", ({ store }) => store.read(KEY), linear],
  ["`read`, since a revision", ({ store }, head) => store.read(KEY, head), { before: headOf }],
  [
    "`commit`",
    ({ store }, head) => store.commit(KEY, { ...head, version: head.version + 1, records: [], childIds: [] }),
    { before: headOf },
  ],
  ["`revisions`", ({ store }) => store.revisions([KEY])],
  ["`parentOf`", ({ store }) => store.parentOf(KEY)],
  ["`list`, 10", ({ store }) => store.list({ ...SCOPE, agent: "desk", limit: 10 }), paging],
  ["`list`, 10 of every scope", ({ store }) => store.list({ agent: "desk", limit: 10 }), linear],
  ["`list`, active", ({ store }) => store.list({ agent: "desk", activeOnly: true })],
  ["`delete`", ({ store }, id) => store.delete({ ...SCOPE, id }), { ...spare, isLinear: /SQLite/ }],
  ["`renewLeases`", ({ store }) => store.renewLeases(["owner"], 1000)],
  ["`liveLeases`", ({ store }) => store.liveLeases(["owner"])],
  ["`releaseLease`", ({ store }) => store.releaseLease("owner")],
];

/** A handler and a client that reach it with no network. */
export function served(...agents) {
  const auth = () => ({ ...SCOPE, canApprove: true });
  const handler = createHandler({ agents, auth, recover: false, protocols: [mcp(), a2a()] });
  const fetch = (url, init) => handler(new Request(url, init));
  return { fetch, client: createClient({ url: "http://127.0.0.1", agent: agents[0].definition.name, fetch }) };
}

export async function request({ fetch }, method, route, body, headers) {
  const response = await fetch(`http://127.0.0.1${route}`, {
    method,
    headers: { "content-type": "application/json", ...headers },
    ...(body && { body: JSON.stringify(body) }),
  });
  const text = await response.text();
  if (!response.ok || /"error":\{|"isError":true/.test(text.slice(0, 200)))
    throw new Error(`${method} ${route}: ${text}`);
}

const DESK = "/agents/desk";
const get = (route) => (held) => request(held, "GET", `${DESK}${route}`);
const post = (route, body, headers) => (held, given) => request(held, "POST", `${DESK}${route}`, body(given), headers);
const rpc = (method, params) => ({ jsonrpc: "2.0", id: 1, method, params });
const overA2a = (method, params) => post("/a2a", () => rpc(method, params()), { "a2a-version": "1.0" });
export const overMcp = (method, params) => (held) =>
  request(held, "POST", "/mcp", rpc(method, params), { accept: "application/json, text/event-stream" });
const a2aMessage = () => ({
  message: { messageId: unique(), contextId: "long", role: "ROLE_USER", parts: [{ text: "Why?" }] },
});
const chatMessage = () => ({
  id: "long",
  messages: [{ id: unique(), role: "user", parts: [{ type: "text", text: "Why?" }] }],
});

export const ROUTES = [
  ["`POST /runs`", post("/runs", () => ({ input: ASK, sessionId: "long" }))],
  ["`POST /sessions/:id/resume`", post("/sessions/long/resume", (replies) => replies), pause],
  ["`POST /sessions/:id/abort`", post("/sessions/long/abort", () => ({})), pause],
  ["`GET /sessions?limit=10`", get("/sessions?limit=10"), paging],
  ["`GET /sessions/:id?limit=10`", get("/sessions/long?limit=10")],
  ["`GET /sessions/:id`", get("/sessions/long"), linear],
  ["`GET /sessions/:id/events`", get("/sessions/long/events?round=1")],
  [
    "`DELETE /sessions/:id`",
    (held, id) => request(held, "DELETE", `${DESK}/sessions/${id}`),
    { ...spare, isLinear: /SQLite/ },
  ],
  ["`POST /chat`", post("/chat", chatMessage)],
  ["`GET /chat/:id`", get("/chat/long"), linear],
  ["`GET /chat/:id/stream`", get("/chat/long/stream")],
  ["MCP `tools/call`", overMcp("tools/call", { name: "desk", arguments: ASK })],
  ["A2A's card", get("/.well-known/agent-card.json")],
  ["A2A `SendMessage`", overA2a("SendMessage", a2aMessage)],
  ["A2A `SendStreamingMessage`", overA2a("SendStreamingMessage", a2aMessage)],
  ["A2A `GetTask`", overA2a("GetTask", () => ({ id: "long:1" }))],
  ["A2A `ListTasks`, 10", overA2a("ListTasks", () => ({ pageSize: 10 })), paging],
];
