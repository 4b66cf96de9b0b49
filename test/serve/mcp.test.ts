import { setTimeout as sleep } from "node:timers/promises";
import { memoryStore } from "@agentc/core";
import { mcp } from "@agentc/core/serve/mcp";
import { callStep, errorStep, finishStep, parallelStep, spawnStep, textStep } from "@agentc/core/testing";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { loadAgents } from "../support/project.js";
import { AGENTS, delegated, heldFunction, SURVEY_ANSWERS, storeWithCutOffRefund } from "./delegation.js";
import { caller, REFUND, reply } from "./support.js";

const generated = await loadAgents(AGENTS);

const ASK = { name: "desk", arguments: { question: "Hi" } };
const accept = (content) => ({ action: "accept", content });
const pauseOf = (result) => JSON.parse(result.content[1].text);
const codeOf = (result) => result.isError && result._meta["agentc/error"].code;

function setUp(scripts, { protocol, ...options } = {}) {
  const server = delegated(generated, [mcp(protocol)], scripts, options);
  /** The mode `legacy` is the client's default, and `auto` picks the 2026 protocol. */
  const connect = async ({ user = "ann", mode = "auto", elicit = undefined, fetch = server.fetchAs(user) } = {}) => {
    const capabilities = elicit ? { elicitation: {} } : {};
    const client = new Client({ name: "test", version: "1" }, { capabilities, versionNegotiation: { mode } });
    if (elicit) client.setRequestHandler("elicitation/create", ({ params }) => elicit(params));
    await client.connect(new StreamableHTTPClientTransport(new URL("http://localhost/mcp"), { fetch }));
    onTestFinished(() => client.close());
    // The client checks results against the schemas that it has listed.
    return Object.assign(client, { tools: (await client.listTools()).tools });
  };
  /** A call of the 2026 protocol, for what the client would never send. */
  const post = async (params, user = "boss") => {
    const _meta = {
      "io.modelcontextprotocol/protocolVersion": "2026-07-28",
      "io.modelcontextprotocol/clientCapabilities": { elicitation: {} },
    };
    const headers = { "mcp-protocol-version": "2026-07-28", "mcp-method": "tools/call", "mcp-name": params.name };
    const body = { jsonrpc: "2.0", id: 1, method: "tools/call", params: { ...params, _meta } };
    const { result, error } = await reply(server.send("POST", "/mcp", { user, body, headers }));
    return result ?? error;
  };
  const sessionOf = (id) => server.agent.getSession(id, { scope: "ann" });
  return { ...server, connect, post, sessionOf };
}

describe.each(["legacy", "auto"])("a client in the mode %s", (mode) => {
  it("lists typed tools, without what the host fills or hides", async () => {
    const { tools } = await setUp().connect({ mode });
    const [desk, resume, outline] = tools;
    expect(tools.map(({ name }) => name).slice(0, 4)).toEqual(["desk", "desk_resume", "outline", "outline_resume"]);
    expect(desk).toMatchObject({ description: "Helps with orders.", outputSchema: { required: ["reply"] } });
    expect(Object.keys(desk.inputSchema.properties)).toEqual(["question", "photo", "sessionId"]);
    expect(Object.keys(resume.inputSchema.properties)).toEqual(["sessionId", "answers"]);
    expect(Object.keys(outline.outputSchema.$defs)).toEqual(["Section"]);
  });

  it("gets keep-alives during a long call that asks for no progress", async () => {
    const lookUp = heldFunction({ state: "sent" });
    const steps = [callStep("lookUp", { order: "1" }), textStep("Sent")];
    const { connect, wire } = setUp({ desk: steps }, { keepAliveMs: 5, agent: { functions: { lookUp: lookUp.run } } });
    const calling = (await connect({ mode })).callTool(ASK);
    await expect.poll(() => lookUp.calls === 1 && /^: keep-?alive/m.test(wire())).toBe(true);
    lookUp.release();
    expect((await calling).structuredContent).toEqual({ reply: "Sent" });
  });

  it("gets progress that begins after the first keep-alive", async () => {
    const updateInputs = (input) => sleep(30, input);
    const { connect } = setUp({ desk: [textStep("Sent")] }, { keepAliveMs: 5, agent: { updateInputs } });
    const onprogress = vi.fn();
    expect((await (await connect({ mode })).callTool(ASK, { onprogress })).structuredContent).toEqual({
      reply: "Sent",
    });
    expect(onprogress).toHaveBeenCalledWith(expect.objectContaining({ message: "Turn 1" }));
  });

  it("runs rounds in one session, with the input and context of auth, and reports progress", async () => {
    const lookUp = vi.fn(() => ({ state: "sent" }));
    const steps = [callStep("lookUp", { order: "1" }), textStep("Sent"), textStep("Again")];
    const { connect, sessionOf } = setUp({ desk: steps }, { agent: { functions: { lookUp } } });
    const client = await connect({ mode });
    const progress = [];
    const forged = { name: "desk", arguments: { question: "Hi", customerId: "bob" } };
    const first = await client.callTool(forged, { onprogress: ({ message }) => progress.push(message) });
    expect(first.structuredContent).toEqual({ reply: "Sent" });
    expect(progress).toEqual(["Turn 1", "Calling lookUp", "Turn 2"]);
    expect(lookUp.mock.calls[0][0]).toEqual({ order: "1", customerId: "SECRET-ann", tenant: "SECRET-tenant" });
    const { sessionId } = JSON.parse(first.content[1].text);
    const second = await client.callTool({ name: "desk", arguments: { question: "And?", sessionId } });
    expect(JSON.parse(second.content[0].text)).toEqual({ reply: "Again" });
    expect((await sessionOf(sessionId)).rounds).toHaveLength(2);
  });

  it("names the tool that resumes a pause, which decides only for a caller that may approve", async () => {
    const refund = vi.fn(() => ({ receipt: "R" }));
    const { connect, sessionOf } = setUp({ desk: [REFUND, textStep("Done")] }, { agent: { functions: { refund } } });
    const [ann, bob, boss] = await Promise.all(["ann", "bob", "boss"].map((user) => connect({ mode, user })));
    const paused = await ann.callTool(ASK);
    expect(paused.content[0].text).toMatch(
      /desk_resume.*\n- May desk call refund with {"amount":5} \(not shown: customerId\)\? You cannot decide/,
    );
    const { sessionId, resumeTool: name, requests } = pauseOf(paused);
    const approval = { name, arguments: { sessionId, decisions: { [requests[0].id]: true } } };
    expect(codeOf(await ann.callTool(approval))).toBe("forbidden");
    expect(codeOf(await bob.callTool({ name, arguments: { sessionId } }))).toBe("session-not-found");
    expect(pauseOf(await ann.callTool({ name: "desk", arguments: { question: "?", sessionId } }))).toEqual(
      pauseOf(paused),
    );
    expect(refund).not.toHaveBeenCalled();
    expect((await boss.callTool(approval)).structuredContent).toEqual({ reply: "Done" });
    expect((await ann.callTool({ name, arguments: { sessionId } })).structuredContent).toEqual({ reply: "Done" });
    expect((await sessionOf(sessionId)).rounds[0].calls[0].decisions).toMatchObject([{ by: "boss", approved: true }]);
  });

  it("gives bad input and failures as tool errors, without a provider's text", async () => {
    const { connect, errors, agent } = setUp({ desk: [errorStep("SECRET key")] });
    const client = await connect({ mode });
    const bad = await client.callTool({ name: "desk", arguments: { question: 5 } });
    expect(bad._meta["agentc/error"]).toMatchObject({ code: "invalid-input", issues: [{ path: ["question"] }] });
    expect(codeOf(await client.callTool({ name: "desk", arguments: { question: "", sessionId: 1 } }))).toBe(
      "invalid-request",
    );
    await expect(client.callTool({ name: "clerk" })).rejects.toThrow("There is no tool clerk.");
    expect(await agent.listSessions({ scope: "ann" })).toEqual([]);
    expect(codeOf(await client.callTool(ASK))).toBe("model-failed");
    expect(errors[0].message).toContain("SECRET key");
  });
});

it("takes recursive types, unions, files, and an input that is called sessionId", async () => {
  const tree = { title: "a", parts: [{ title: "b", parts: [] }] };
  const client = await setUp({ outline: [finishStep({ tree, draft: { SECRETfield: "x" } })] }).connect();
  expect((await client.callTool({ name: "outline", arguments: { seed: tree } })).structuredContent).toEqual({ tree });
  const cover = { mimeType: "image/png", data: "AAAA" };
  const result = await client.callTool({ name: "album", arguments: { sessionId: 7, cover, sessionId_: "mine" } });
  expect(result.structuredContent).toEqual({ got: { cover }, id: 7 });
  expect(result.content[1].text).toBe('{"sessionId_":"mine"}');
});

it("runs a call with a repeated request id once", async () => {
  const client = await setUp({ desk: [textStep("Once"), textStep("Twice")] }).connect();
  const call = { ...ASK, _meta: { "agentc/requestId": "r" } };
  expect(await client.callTool(call)).toEqual(await client.callTool(call));
});

describe.each(["legacy", "auto"])("elicitation in the mode %s", (mode) => {
  it("asks every type of question of a flow", async () => {
    const forms = [];
    const elicit = (form) => accept({ answer: SURVEY_ANSWERS[forms.push(form) - 1] });
    const client = await setUp().connect({ mode, elicit });
    const result = await client.callTool({ name: "survey", arguments: { topic: "x" } });
    expect(result.structuredContent).toEqual({ answers: SURVEY_ANSWERS });
    expect(forms[5]).toMatchObject({
      message: "Size?",
      requestedSchema: { properties: { answer: { enum: ["S", "M"] } } },
    });
  });

  it.each([
    [accept({ approved: true }), 1, true],
    [accept({ approved: false, reason: "No" }), 0, true],
    [{ action: "decline" }, 0, true],
    [{ action: "cancel" }, 0, false],
    [accept({}), 0, false],
  ])("takes %j for an approval", async (response, refunds, isDecided) => {
    const refund = vi.fn(() => ({ receipt: "R" }));
    const { connect } = setUp({ desk: [REFUND, textStep("Done")] }, { agent: { functions: { refund } } });
    const result = await (await connect({ mode, user: "boss", elicit: () => response })).callTool(ASK);
    expect(refund).toHaveBeenCalledTimes(refunds);
    expect(result.structuredContent ?? pauseOf(result).status).toEqual(isDecided ? { reply: "Done" } : "paused");
  });

  it("asks a caller that may not approve only the questions, also when a child waits", async () => {
    const question = callStep("askClarification", { question: "Which?" });
    const scripts = {
      desk: [parallelStep(callStep("clerk", { task: "t" }), question)],
      clerk: [callStep("shred", { paper: "p" })],
    };
    const elicit = vi.fn(() => accept({ answer: "This", approved: true }));
    const result = await (await setUp(scripts).connect({ mode, elicit })).callTool(ASK);
    expect(elicit.mock.calls).toMatchObject([[{ message: "Which?" }]]);
    expect(pauseOf(result).requests).toMatchObject([{ kind: "approval", function: "shred" }]);
  });

  it("asks about an unknown outcome", async () => {
    const store = await storeWithCutOffRefund(generated, [REFUND]);
    const { connect, sessionOf } = setUp({ desk: [textStep("Done")] }, { agent: { store } });
    const client = await connect({ mode, user: "boss", elicit: () => accept({ retry: true }) });
    const result = await client.callTool({ name: "desk_resume", arguments: { sessionId: "s" } });
    expect(result.structuredContent).toEqual({ reply: "Done" });
    expect((await sessionOf("s")).rounds[0].calls[0].result).toEqual({ receipt: "R-1" });
  });

  it("leaves the run paused after an answer that does not fit, for the resume tool", async () => {
    const client = await setUp().connect({ mode, elicit: () => accept({ answer: "x" }) });
    const result = await client.callTool({ name: "survey", arguments: { topic: "x" } });
    expect(result.content[0].text).toContain("nothing has changed");
    const { sessionId, requests } = pauseOf(result);
    const next = await client.callTool({
      name: "survey_resume",
      arguments: { sessionId, answers: { [requests[0].id]: 3 } },
    });
    expect(pauseOf(next).requests).toMatchObject([{ question: "When?" }]);
  });

  it("is the only way to decide with modelDecides: false", async () => {
    const { connect } = setUp({ desk: [REFUND, textStep("Done")] }, { protocol: { modelDecides: false } });
    const model = await connect({ user: "boss", mode });
    const { sessionId, requests } = pauseOf(await model.callTool(ASK));
    const call = (more) => ({ name: "desk_resume", arguments: { sessionId, ...more } });
    expect(codeOf(await model.callTool(call({ decisions: { [requests[0].id]: true } })))).toBe("forbidden");
    const person = await connect({ mode, user: "boss", elicit: () => accept({ approved: true }) });
    expect((await person.callTool(call())).structuredContent).toEqual({ reply: "Done" });
  });
});

it("trusts nothing in requestState, and runs nothing twice when a call is replayed", async () => {
  const refund = vi.fn(() => ({ receipt: "R" }));
  const { post } = setUp({ desk: [REFUND, textStep("Done")] }, { agent: { functions: { refund } } });
  const { requestState, inputRequests } = await post(ASK);
  expect(requestState).toMatch(/^[\da-f-]+\/[\da-f-]+:1$/);
  const retry = {
    ...ASK,
    requestState,
    inputResponses: { [Object.keys(inputRequests)[0]]: accept({ approved: true }) },
  };
  expect((await post(retry, "bob")).code).toBe(-32602);
  expect((await post({ ...retry, requestState: `${requestState}0` })).code).toBe(-32602);
  expect(pauseOf(await post(retry, "ann")).status).toBe("paused");
  expect((await post({ ...retry, inputResponses: {} })).inputRequests).toEqual(inputRequests);
  expect(refund).not.toHaveBeenCalled();
  for (const _time of [1, 2]) expect((await post(retry)).structuredContent).toEqual({ reply: "Done" });
  expect(refund).toHaveBeenCalledOnce();
});

it("takes the response to a 2025 form on another server, and only from a caller that may give it", async () => {
  const store = memoryStore();
  const [here, there] = [[REFUND], [textStep("Done")]].map((desk) => setUp({ desk }, { agent: { store } }));
  const statuses = [];
  const fetch = async (url, init) => {
    if (!init.body?.includes('"result"')) return here.fetchAs("boss")(url, init);
    for (const user of ["bob", "ann"]) {
      for (const server of [here, there]) statuses.push((await server.fetchAs(user)(url, init)).status);
    }
    return there.fetchAs("boss")(url, init);
  };
  const client = await here.connect({ mode: "legacy", fetch, elicit: () => accept({ approved: true }) });
  expect((await client.callTool(ASK)).structuredContent).toEqual({ reply: "Done" });
  expect(statuses).toEqual([404, 404, 403, 403]);
});

it("stops waiting for a 2025 form when its call is cancelled, and leaves the run paused", async () => {
  const { connect, sessionOf, wire } = setUp({ desk: [REFUND] });
  const cancel = new AbortController();
  const client = await connect({ user: "boss", mode: "legacy", elicit: () => new Promise(() => cancel.abort()) });
  await expect(
    client.callTool({ name: "desk", arguments: { question: "Hi", sessionId: "s" } }, cancel),
  ).rejects.toThrow();
  await expect.poll(() => wire()).toContain("desk is paused");
  expect((await sessionOf("s")).status).toBe("paused");
});

it("pauses for a persistent child, and goes on once that is approved", async () => {
  const scripts = {
    desk: [spawnStep("clerk", { name: "c", input: { task: "t" } }), textStep("Done")],
    clerk: [callStep("shred", { paper: "p" }), finishStep({ done: "yes" })],
  };
  const client = await setUp(scripts).connect({ user: "boss", elicit: () => accept({ approved: true }) });
  expect((await client.callTool(ASK)).structuredContent).toEqual({ reply: "Done" });
});

it.each([
  ["legacy", {}, "terminated"],
  ["auto", {}, "completed"],
  ["auto", { abortOnDisconnect: true }, "terminated"],
])("leaves a call that is cancelled in the mode %s, with %j, %s", async (mode, protocol, status) => {
  const lookUp = heldFunction({ state: "sent" });
  const scripts = { desk: [callStep("lookUp", { order: "1" }), textStep("Sent")] };
  const { connect, sessionOf } = setUp(scripts, { protocol, agent: { functions: { lookUp: lookUp.run } } });
  const cancel = new AbortController();
  const call = (await connect({ mode })).callTool(
    { name: "desk", arguments: { question: "Hi", sessionId: "s" } },
    cancel,
  );
  await expect.poll(() => lookUp.calls).toBe(1);
  cancel.abort();
  await expect(call).rejects.toThrow();
  if (status === "completed") setTimeout(lookUp.release, 50);
  await expect.poll(async () => (await sessionOf("s")).status).toBe(status);
});

it("refuses no user, a malformed body and an oversized one, and stores nothing", async () => {
  const { send, agent } = setUp({}, { maxBodyBytes: 1000 });
  const headers = { accept: "application/json, text/event-stream" };
  const body = { jsonrpc: "2.0", id: 1, method: "tools/call", params: ASK };
  const status = async (init) => (await send("POST", "/mcp", { headers, ...init })).status;
  expect(await status({ body, user: null })).toBe(401);
  for (const raw of ["{", "", "null", "[]", '{"method":1}', '{"jsonrpc":"2.0","id":1,"result":{}}'])
    expect(await status({ raw })).toBe(400);
  expect(await status({ body, headers: { "content-type": "text/plain" } })).toBe(415);
  expect(await status({ body: { ...body, id: "x".repeat(1000) } })).toBe(413);
  expect((await send("GET", "/mcp")).status).toBe(405);
  expect(await agent.listSessions({ scope: "ann" })).toEqual([]);
  expect(() => mcp({ modelDecides: "no" })).toThrow("The options of mcp are invalid");
});

it.each([
  ["http://agents.test", undefined, 200],
  ["http://agents.test", "https://agents.test", 200],
  ["http://agents.test", "https://app.test", 200],
  ["http://localhost:3000", "http://localhost:3000", 200],
  ["http://127.0.0.2:3000", "http://127.0.0.2:3000", 200],
  ["http://[::1]:3000", "http://[::1]:3000", 200],
  ["http://localhost:3000", "http://localhost:4000", 403],
  ["http://localhost:3000", "https://other.test", 403],
  ["http://localhost:3000", "null", 403],
  // A page whose name has been pointed at the server.
  ["http://other.test:3000", "http://other.test:3000", 403],
  ["http://127.0.0.1.other.test", "http://127.0.0.1.other.test", 403],
])("at %s, answers a page of the origin %s with %i", async (base, origin, status) => {
  const { fetchAs } = setUp({}, { protocol: { allowedOrigins: ["https://app.test"] } });
  const headers = { accept: "application/json, text/event-stream", ...(origin && { origin }) };
  const body = { jsonrpc: "2.0", id: 1, method: "tools/list" };
  expect((await caller(fetchAs("ann"), base)("POST", "/mcp", { headers, body })).status).toBe(status);
});

it("refuses an allowed origin that no browser would send", () => {
  expect(() => mcp({ allowedOrigins: ["https://app.test/"] })).toThrow("allowedOrigins[0] must match");
});
