import { createHandler } from "@agentc/core/serve";
import {
  callStep,
  errorStep,
  finishStep,
  parallelStep,
  scriptedModel,
  spawnStep,
  textStep,
} from "@agentc/core/testing";
import { expect, it, vi } from "vitest";
import { loadAgents } from "../support/project.js";
import { documentChecker } from "./documents.js";
import { auth, caller, eventsOf, FILES, REFUND, reply, SECRET, STREAM, served } from "./support.js";

const generated = await loadAgents({
  ...FILES,
  "agents/payout.yaml": {
    name: "payout",
    signature: "amount:number, customerId -> paid:boolean",
    context: "tenantId:string",
    functions: [
      { name: "check", description: "Checks.", signature: "customerId -> ok:boolean" },
      { name: "log", description: "Logs.", signature: "text -> " },
      { name: "pay", description: "Pays.", signature: "account, amount:number -> ", approval: "required" },
    ],
    steps: [
      { id: "checked", function: "check", onError: [{ function: "log", inputs: { text: "error.message" } }] },
      { id: "accounts", value: ["context.tenantId + customerId"] },
      { each: "accounts", as: "one", do: [{ function: "pay", inputs: { account: "one" } }] },
      { say: "Paid {{amount}}" },
      { fail: "Stopped for {{customerId}}" },
    ],
  },
});

const fail = (message) => () => Promise.reject(new Error(message));

/** Sends requests as `boss`. Every response must be free of secrets, and must fit the OpenAPI document. */
async function audited(send, agent = "desk") {
  const document = await (await send("GET", "/openapi.json")).json();
  expect(JSON.stringify(document)).not.toMatch(/SECRET|customerId|tenantId/);
  const { checkResponse } = documentChecker(document);
  const ask = async (method, route, init = {}) => {
    const path = `/agents/${agent}${route}`;
    const response = await send(method, path, { user: "boss", ...init });
    await checkResponse(method, path, response);
    expect([...response.headers].join() + (await response.clone().text())).not.toContain(SECRET);
    return response;
  };
  return {
    ask,
    /** Reads the session by every route. */
    async inspect() {
      await ask("GET", "/sessions");
      return { events: await eventsOf(ask("GET", "/sessions/s/events")), ...(await reply(ask("GET", "/sessions/s"))) };
    },
  };
}

const run = (input = { question: "Hi" }) => ({ body: { input, sessionId: "s" } });
const decide = (requests, decision) => ({
  body: { decisions: Object.fromEntries(requests.map(({ id }) => [id, decision])) },
});

it("hides filled arguments, internal fields, built-in results and children's calls, and shows the rest", async () => {
  const lookUp = (_, ctx) => {
    ctx.emit("progress", { step: 1 });
    return { state: "sent", cost: "SECRET cost" };
  };
  const desk = [
    parallelStep(callStep("lookUp", { order: "7" }), callStep("readInput", { name: "customerId" })),
    parallelStep(REFUND, callStep("clerk", { task: "File it" })),
    spawnStep("clerk", { name: "kim", input: { task: "More" } }),
    { reasoning: { text: "Thinking" }, text: "Done" },
  ];
  const done = finishStep({ done: "Filed", notes: "SECRET notes" });
  const clerk = [callStep("file", { paper: "SECRET paper" }), callStep("shred", { paper: "Old" }), done];
  const { send, errors, agent } = served(generated, { desk, clerk, kim: [done] }, { agent: { functions: { lookUp } } });
  const { ask, inspect } = await audited(send);

  const first = await eventsOf(ask("POST", "/runs", { ...run(), headers: STREAM }));
  const { requests } = first.at(-1);
  expect(requests.map((request) => [request.function, request.arguments])).toEqual([
    ["refund", { amount: 5 }],
    ["shred", { paper: "Old" }],
  ]);
  expect(first).toContainEqual(expect.objectContaining({ type: "tool-result", result: { state: "sent" } }));
  expect(first).toContainEqual(expect.objectContaining({ type: "custom", data: { step: 1 } }));
  expect((await inspect()).pending).toEqual(requests);
  expect((await ask("POST", "/runs", run())).status).toBe(409);
  expect(await reply(ask("POST", "/sessions/s/resume", decide(requests, true)))).toMatchObject({
    output: { reply: "Done" },
  });

  const session = await inspect();
  const [{ input, calls }] = session.rounds;
  expect([input, session.messages, errors]).toEqual([{ question: "Hi" }, undefined, []]);
  expect(calls.map((call) => [call.name, call.arguments, call.result])).toEqual([
    ["lookUp", { order: "7" }, { state: "sent" }],
    ["readInput", { name: "customerId" }, null],
    ["refund", { amount: 5 }, { receipt: "R-1" }],
    ["clerk", { task: "File it" }, { done: "Filed" }],
    ["companion.spawnAgent", expect.anything(), null],
  ]);
  expect(calls[3].children[0].calls).toMatchObject([{ name: "shred", result: null, decisions: [{ by: "boss" }] }]);
  const whole = JSON.stringify(await agent.getSession("s", { scope: "ann" }));
  for (const secret of ["SECRET-ann", "SECRET-tenant", "SECRET shelf"]) expect(whole).toContain(secret);
  await ask("POST", "/sessions/s/abort");
  await ask("DELETE", "/sessions/s");
  expect((await ask("GET", "/sessions/s")).status).toBe(404);
});

it("hides the text of every error, and gives each to the host once", async () => {
  const desk = [
    errorStep("SECRET outage", { status: 503 }),
    parallelStep(callStep("lookUp", { order: "7" }), callStep("clerk", { task: "File it" }), REFUND),
    errorStep("SECRET refusal"),
  ];
  const scripts = { desk, clerk: [errorStep("SECRET child")] };
  const { send, errors } = served(generated, scripts, { agent: { functions: { lookUp: fail("SECRET handler") } } });
  const { ask, inspect } = await audited(send);
  const { requests } = (await eventsOf(ask("POST", "/runs", { ...run(), headers: STREAM }))).at(-1);
  const failed = await reply(ask("POST", "/sessions/s/resume", decide(requests, false)));
  expect(failed).toMatchObject({ http: 502, error: { code: "model-failed" } });
  const { events, rounds, error } = await inspect();
  expect([events.at(-1).type, error.code]).toEqual(["failed", "model-failed"]);
  expect(rounds[0].calls.map((call) => call.error)).toEqual([
    "The call failed.",
    "The call failed.",
    "The call was denied.",
  ]);
  const reported = errors.map(
    ({ error, scope, sessionId }) => `${scope} ${sessionId} ${/SECRET \w+/.exec(error.message)}`,
  );
  expect(reported.sort()).toEqual(["child", "handler", "outage", "refusal"].map((word) => `ann s SECRET ${word}`));
});

it("hides warnings, what updateInputs sets, and what a model copies from auth", async () => {
  const warn = vi.spyOn(console, "warn").mockImplementation(() => {});
  const clerk = { updateInputs: () => ({ task: "SECRET task" }), functions: { file: vi.fn(), shred: vi.fn() } };
  const agent = {
    updateInputs: () => ({ question: "SECRET added" }),
    onComplete: fail("SECRET hook"),
    agents: { clerk },
  };
  const desk = [
    parallelStep(callStep("clerk", { task: "File" }), callStep("absent", { tenantId: "SECRET-tenant" })),
    textStep("Done"),
  ];
  const { ask, inspect } = await audited(
    served(generated, { desk, clerk: [finishStep({ done: "Yes" })] }, { agent }).send,
  );
  expect((await eventsOf(ask("POST", "/runs", { ...run(), headers: STREAM }))).at(-1).type).toBe("finish");
  expect((await inspect()).rounds[0]).toMatchObject({ input: {}, calls: [{ name: "clerk" }, { name: "absent" }] });
  expect(String(warn.mock.calls)).toContain("SECRET hook");
  warn.mockRestore();
});

it("shows an input that updateInputs only trimmed", async () => {
  const agent = { updateInputs: ({ question }) => ({ question: question.trim() }) };
  const { ask, inspect } = await audited(served(generated, { desk: [textStep("Done")] }, { agent }).send);
  await ask("POST", "/runs", run({ question: " Hi\n" }));
  expect((await inspect()).rounds[0].input).toEqual({ question: "Hi" });
});

it("hides a hook's refusal and a store's failure, and logs them by default", async () => {
  const log = vi.spyOn(console, "error").mockImplementation(() => {});
  const { send, store } = served(generated, {}, { onError: undefined, agent: { updateInputs: fail("SECRET hook") } });
  const { ask } = await audited(send);
  expect(await reply(ask("POST", "/runs", run()))).toMatchObject({ http: 500, error: { code: "hook-failed" } });
  store.list = fail("SECRET password");
  expect(await reply(ask("GET", "/sessions"))).toMatchObject({ http: 503, error: { code: "store-failed" } });
  expect(String(log.mock.calls)).toMatch(/SECRET hook.*SECRET password/);
  log.mockRestore();
});

it("hides what a flow computes from the host's values or an error", async () => {
  const pay = vi.fn();
  const functions = { check: fail("SECRET handler"), log: vi.fn(), pay };
  const agents = [generated.createPayout({ functions, models: { main: scriptedModel({}) } })];
  const { ask, inspect } = await audited(caller(createHandler({ agents, auth, onError() {} })), "payout");
  const { requests } = (await eventsOf(ask("POST", "/runs", { ...run({ amount: 3 }), headers: STREAM }))).at(-1);
  expect(requests[0].arguments).toEqual({ amount: 3 });
  const failed = await reply(ask("POST", "/sessions/s/resume", decide(requests, true)));
  expect(failed).toMatchObject({ http: 422, error: { code: "flow-failed" } });
  expect(pay.mock.calls[0][0]).toEqual({ account: "SECRET-tenantSECRET-ann", amount: 3 });
  expect((await inspect()).events).toContainEqual(expect.objectContaining({ type: "message", text: "Paid 3" }));
});

const mailing = await loadAgents({
  "agents/post.module.yaml": {
    namespace: "post",
    functions: [{ name: "send", description: "Sends.", signature: "to, token ->", approval: "required" }],
  },
  "agents/mail.yaml": {
    name: "mail",
    description: "Mails.",
    signature: "to, key? -> sent:boolean",
    context: "apiKey?",
    steps: [{ function: "post.send", inputs: { token: 'key ?? context.apiKey ?? ""' } }, { return: { sent: true } }],
  },
  "agents/front.yaml": {
    name: "front",
    signature: "question -> reply",
    functions: [{ function: "post.send" }],
    persistentAgents: [{ agent: "mail" }],
  },
});

it.each([
  ["a requested flow", callStep("mail", { to: "a" }), { to: "a" }],
  ["a persistent flow", spawnStep("mail", { input: { to: "a" } }), { to: "a" }],
  [
    "a model, beside a flow that fills the same argument",
    callStep("post.send", { to: "a", token: "t" }),
    { to: "a", token: "t" },
  ],
])("withholds just the host's values from a call of %s", async (_, step, shown) => {
  const modules = { post: { send() {} } };
  const agent = mailing.createFront({
    models: { main: scriptedModel({ front: [step] }) },
    modules,
    agents: { mail: { updateInputs: () => ({ key: SECRET }) } },
    requestAgents: () => [mailing.createMail({ modules })],
  });
  const handler = createHandler({ agents: [agent], auth: () => ({ scope: "ann", context: { apiKey: SECRET } }) });
  const { requests } = await reply(caller(handler)("POST", "/agents/front/runs", run()));
  expect(requests.map((request) => request.arguments)).toEqual([shown]);
});
