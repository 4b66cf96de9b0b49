import { setTimeout as sleep } from "node:timers/promises";
import { ListTasksRequest, SendMessageRequest, StreamResponse, Task } from "@a2a-js/sdk";
import { ClientFactory, DefaultAgentCardResolver, JsonRpcTransportFactory } from "@a2a-js/sdk/client";
import {
  ContentTypeNotSupportedError,
  RequestMalformedError,
  TaskNotCancelableError,
  TaskNotFoundError,
  UnsupportedOperationError,
} from "@a2a-js/sdk/errors";
import { a2a } from "@agentc/core/serve/a2a";
import { callStep, errorStep, finishStep, parallelStep, spawnStep, textStep } from "@agentc/core/testing";
import { expect, it, onTestFinished, vi } from "vitest";
import { loadAgents } from "../support/project.js";
import { AGENTS, delegated, heldFunction, SURVEY_ANSWERS, storeWithCutOffRefund } from "./delegation.js";
import { REFUND, reply } from "./support.js";

const generated = await loadAgents(AGENTS);

const CARD = "/agents/desk/.well-known/agent-card.json";
const LOOK_UP = callStep("lookUp", { order: "1" });
const outputOf = (task) => task.artifacts[0].parts[0].data;
const requestsOf = (task) => task.status.message.parts[1].data.requests;

/** A text, or parts, as a request. */
function requestOf(content, { configuration, ...fields } = {}) {
  const parts = typeof content === "string" ? [{ text: content }] : content;
  const message = { messageId: crypto.randomUUID(), role: "ROLE_USER", parts, ...fields };
  return SendMessageRequest.fromJSON({ message, configuration });
}

async function collect(stream) {
  const events = [];
  for await (const event of stream) events.push(StreamResponse.toJSON(event));
  return events;
}

/** The text artifact, as a client would put it together. */
function streamedText(events) {
  const updates = events.map((event) => event.artifactUpdate).filter((update) => update?.artifact.name === "text");
  return updates.reduce((text, { append, artifact }) => (append ? text : "") + artifact.parts[0].text, "");
}

function setUp(scripts, { protocol, ...options } = {}) {
  const server = delegated(generated, [a2a(protocol)], scripts, options);
  const connect = async (name = "desk", user = "ann") => {
    const options = { fetchImpl: server.fetchAs(user) };
    const transports = [new JsonRpcTransportFactory(options)];
    const factory = new ClientFactory({ transports, cardResolver: new DefaultAgentCardResolver(options) });
    const client = await factory.createFromUrl(`http://localhost/agents/${name}/`);
    const say = async (content, fields) => Task.toJSON(await client.sendMessage(requestOf(content, fields)));
    return Object.assign(client, { say, read: async (id) => Task.toJSON(await client.getTask({ id, tenant: "" })) });
  };
  return { ...server, connect };
}

it("describes an agent in a card, with its types and its address", async () => {
  const protocol = { origin: "https://example.com", card: { version: "7" } };
  const { send } = setUp({}, { protocol, basePath: "/api" });
  const card = await reply(send("GET", `/api${CARD}`));
  expect(card).toMatchObject({
    name: "desk",
    description: "Helps with orders.",
    version: "7",
    supportedInterfaces: [{ url: "https://example.com/api/agents/desk/a2a", protocolVersion: "1.0" }],
  });
  expect(Object.keys(card.capabilities.extensions[0].params.inputSchema.properties)).toEqual(["question", "photo"]);
  expect(() => a2a({ origin: "example.com" })).toThrow("The options of a2a are invalid");
});

it("makes a context a session and a task a round, and runs a repeated message once", async () => {
  const lookUp = vi.fn(() => ({ state: "sent" }));
  const { connect, agent } = setUp(
    { desk: [LOOK_UP, textStep("Sent"), textStep("Again")] },
    { agent: { functions: { lookUp } } },
  );
  const client = await connect();
  const parts = [{ text: "Hi" }, { data: { customerId: "bob" } }];
  const first = await client.say(parts, { messageId: "m1" });
  const { id, contextId } = first;
  expect(first).toMatchObject({ status: { state: "TASK_STATE_COMPLETED" }, history: [{ messageId: "m1" }] });
  expect(first.artifacts).toMatchObject([{ parts: [{ data: { reply: "Sent" } }] }, { parts: [{ text: "Sent" }] }]);
  expect(lookUp.mock.calls[0][0]).toEqual({ order: "1", customerId: "SECRET-ann", tenant: "SECRET-tenant" });
  expect(outputOf(await client.say("And?", { contextId }))).toEqual({ reply: "Again" });
  for (const fields of [{}, { contextId }])
    expect(await client.say(parts, { messageId: "m1", ...fields })).toEqual(first);
  expect(await client.read(id)).toEqual(first);
  await expect(client.say("Other", { messageId: "m1", contextId })).rejects.toThrow("another input");
  await expect(client.say("More", { taskId: id })).rejects.toThrow(UnsupportedOperationError);
  expect((await agent.getSession(contextId, { scope: "ann" })).rounds).toHaveLength(2);
});

it("takes recursive types, unions and files", async () => {
  const tree = { title: "a", parts: [{ title: "b", parts: [] }] };
  const { connect } = setUp({ outline: () => finishStep({ tree, draft: { SECRETfield: "x" } }) });
  const [outline, album] = [await connect("outline"), await connect("album")];
  expect(outputOf(await outline.say([{ data: { seed: tree } }]))).toEqual({ tree });
  expect(outputOf(await outline.say(JSON.stringify({ seed: tree })))).toEqual({ tree });
  await expect(outline.say("Hello")).rejects.toThrow(ContentTypeNotSupportedError);
  await expect(outline.say([{ data: { seed: { parts: [] } } }])).rejects.toThrow(RequestMalformedError);
  const file = (raw, more) => ({ raw, mediaType: "image/png", ...more });
  const media = (data) => ({ mimeType: "image/png", data });
  await expect(outline.say([file("AAAA")])).rejects.toThrow(ContentTypeNotSupportedError);
  await expect(album.say([file("AAAA", { mediaType: "audio/wav" })])).rejects.toThrow(ContentTypeNotSupportedError);
  const inOrder = await album.say([{ data: { sessionId: 7 } }, file("AAAA"), file("BBBB"), file("CCCC")]);
  expect(outputOf(inOrder)).toEqual({ id: 7, got: { cover: media("AAAA"), pages: [media("BBBB"), media("CCCC")] } });
  const named = await album.say([
    { data: { sessionId: "x" } },
    file("AAAA"),
    file("BBBB", { metadata: { input: "cover" } }),
  ]);
  expect(outputOf(named).got).toEqual({ cover: media("BBBB"), pages: [media("AAAA")] });
});

it("takes each type of answer as text, and a repeated answer only once", async () => {
  const client = await setUp().connect("survey");
  const opened = await client.say("x");
  const { id: taskId, contextId } = opened;
  expect(opened.status).toMatchObject({
    state: "TASK_STATE_INPUT_REQUIRED",
    message: { parts: [{ text: "Who?" }, {}] },
  });
  for (const fields of [{ taskId }, { taskId }, { contextId }]) {
    expect(requestsOf(await client.say("Ann", { messageId: "who", ...fields }))).toMatchObject([{ question: "Why?" }]);
  }
  await client.say("Fun", { contextId });
  await expect(client.say("many", { taskId })).rejects.toThrow("nothing has changed");
  await expect(client.say("3", { taskId, contextId: "other" })).rejects.toThrow("another context");
  await Promise.all([1, 2].map(() => client.say("3", { taskId, messageId: "count" })));
  for (const text of ["2027-01-02", "Yes", "m"]) await client.say(text, { taskId });
  for (const _time of [1, 2]) {
    const done = await client.say("red, green", { taskId, messageId: "last" });
    expect(outputOf(done)).toEqual({ answers: SURVEY_ANSWERS });
  }
});

it("takes decisions, a child's too, only from a caller that may approve", async () => {
  const refund = vi.fn(() => ({ receipt: "R" }));
  const scripts = {
    desk: [parallelStep(REFUND, callStep("clerk", { task: "t" })), textStep("Done")],
    clerk: [callStep("shred", { paper: "p" }), finishStep({ done: "no" })],
  };
  const { connect, agent } = setUp(scripts, { agent: { functions: { refund } } });
  const [ann, boss] = [await connect(), await connect("desk", "boss")];
  const paused = await ann.say("Hi");
  const [first, second] = requestsOf(paused);
  expect([first.arguments, second.function]).toEqual([{ amount: 5 }, "shred"]);
  const to = { taskId: paused.id };
  const denial = [{ data: { decisions: { [second.id]: { approved: false, by: "forged" } } } }];
  await expect(ann.say(denial, to)).rejects.toThrow("You may not decide");
  await expect(boss.say("yes", to)).rejects.toThrow("by request id");
  expect(requestsOf(await boss.say(denial, to))).toEqual([first]);
  await expect(ann.say("yes", to)).rejects.toThrow("You may not decide");
  await expect(boss.say("yes, but only half", to)).rejects.toThrow("is waiting for input");
  expect(refund).not.toHaveBeenCalled();
  expect(outputOf(await boss.say("approve", to))).toEqual({ reply: "Done" });
  const [{ calls }] = (await agent.getSession(paused.contextId, { scope: "ann" })).rounds;
  expect([calls[0].decisions[0].by, calls[1].children[0].calls[0].decisions[0].by]).toEqual(["boss", "boss"]);
});

it("takes a decision on an unknown outcome, unless modelDecides is false", async () => {
  const agent = { store: await storeWithCutOffRefund(generated, [REFUND]) };
  const strict = await setUp({}, { agent, protocol: { modelDecides: false } }).connect("desk", "boss");
  await expect(strict.say("retry", { taskId: "s:1" })).rejects.toThrow("You may not decide");
  const client = await setUp({ desk: [textStep("Done")] }, { agent }).connect("desk", "boss");
  expect(requestsOf(await client.read("s:1"))).toMatchObject([{ kind: "outcome-unknown" }]);
  expect(outputOf(await client.say([{ data: { result: { receipt: "R" } } }], { taskId: "s:1" }))).toEqual({
    reply: "Done",
  });
});

it("pauses for a persistent child, and takes its repeated answer once", async () => {
  const ask = (question) => callStep("askClarification", { question });
  const scripts = {
    desk: [spawnStep("clerk", { name: "c", input: { task: "t" } }), textStep("Done")],
    clerk: [ask("Which?"), ask("Where?"), finishStep({ done: "yes" })],
  };
  const client = await setUp(scripts).connect();
  const { id: taskId } = await client.say("Hi");
  for (const _time of [1, 2]) {
    expect(requestsOf(await client.say("This", { taskId, messageId: "m" }))).toMatchObject([{ question: "Where?" }]);
  }
  expect(outputOf(await client.say([{ data: { answer: "Here" } }], { taskId }))).toEqual({ reply: "Done" });
});

it("streams a task up to its pause, and then to its end", async () => {
  const client = await setUp({ desk: [{ ...REFUND, text: "One moment" }, textStep("All done now")] }).connect(
    "desk",
    "boss",
  );
  const before = await collect(client.sendMessageStream(requestOf("Hi")));
  const { task } = before[0];
  expect(task.status.state).toBe("TASK_STATE_WORKING");
  expect(requestsOf(before.at(-1).statusUpdate)).toMatchObject([{ function: "refund" }]);
  expect(await collect(client.resubscribeTask({ id: task.id }))).toEqual([{ task: await client.read(task.id) }]);
  const after = await collect(client.sendMessageStream(requestOf("yes", { taskId: task.id })));
  expect(streamedText([...before, ...after])).toBe("All done now");
  expect(after.slice(-2)).toMatchObject([
    { artifactUpdate: { artifact: { parts: [{ data: { reply: "All done now" } }] }, lastChunk: true } },
    { statusUpdate: { taskId: task.id, status: { state: "TASK_STATE_COMPLETED" } } },
  ]);
  await expect(collect(client.resubscribeTask({ id: task.id }))).rejects.toThrow(UnsupportedOperationError);
});

it("runs on when a stream is left, and can be subscribed to again", async () => {
  const lookUp = heldFunction({ state: "sent" });
  const scripts = { desk: [{ ...LOOK_UP, text: "Looking" }, textStep("It was sent")] };
  const client = await setUp(scripts, { agent: { functions: { lookUp: lookUp.run } } }).connect();
  const leave = new AbortController();
  const { id } = (await client.sendMessageStream(requestOf("Hi"), { signal: leave.signal }).next()).value.payload.value;
  await expect.poll(() => lookUp.calls).toBe(1);
  leave.abort();
  await expect(client.say("More", { taskId: id })).rejects.toThrow("is working");
  const stream = client.resubscribeTask({ id });
  expect(StreamResponse.toJSON((await stream.next()).value).task.status.state).toBe("TASK_STATE_WORKING");
  lookUp.release();
  const events = await collect(stream);
  expect([streamedText(events), events.at(-1).statusUpdate.status.state]).toEqual([
    "It was sent",
    "TASK_STATE_COMPLETED",
  ]);
});

it("cancels a working task and a paused one, and no later task through an earlier id", async () => {
  const lookUp = heldFunction({});
  const scripts = { desk: [textStep("Hello"), LOOK_UP, REFUND] };
  const client = await setUp(scripts, { agent: { functions: { lookUp: lookUp.run } } }).connect();
  const cancel = async (id) => Task.toJSON(await client.cancelTask({ id })).status.state;
  const { id: earlier, contextId } = await client.say("Hi");
  const working = await client.say("Look", { contextId, configuration: { returnImmediately: true } });
  expect(working.status.state).toBe("TASK_STATE_WORKING");
  await expect.poll(() => lookUp.calls).toBe(1);
  await expect(client.say("More", { contextId })).rejects.toThrow("in the middle of a round");
  await expect(cancel(earlier)).rejects.toThrow(TaskNotCancelableError);
  expect(lookUp.aborted).toBe(false);
  const watching = collect(client.resubscribeTask({ id: working.id }));
  await client.read(working.id);
  for (const _time of [1, 2]) expect(await cancel(working.id)).toBe("TASK_STATE_CANCELED");
  expect((await watching).at(-1).statusUpdate.status.state).toBe("TASK_STATE_CANCELED");
  expect(await cancel((await client.say("Refund", { contextId })).id)).toBe("TASK_STATE_CANCELED");
});

it("fails a task without the provider's text", async () => {
  const { connect, errors } = setUp({ desk: errorStep("SECRET key") });
  const client = await connect();
  const failure = {
    state: "TASK_STATE_FAILED",
    message: { parts: [{}, { data: { error: { code: "model-failed" } } }] },
  };
  expect((await client.say("Hi")).status).toMatchObject(failure);
  expect((await collect(client.sendMessageStream(requestOf("Hi")))).at(-1).statusUpdate.status).toMatchObject(failure);
  expect(errors[0].message).toContain("SECRET key");
});

/** Every page of a listing, as its tasks' ids and its `totalSize`. */
async function pagesOf(client, filter, pageToken = "") {
  const page = await client.listTasks(ListTasksRequest.fromJSON({ ...filter, pageToken }));
  const rest = page.nextPageToken ? await pagesOf(client, filter, page.nextPageToken) : [];
  return [[page.tasks.map(({ id }) => id), page.totalSize], ...rest];
}

/** Stops the clock. The result moves it on by a second, and gives the new time. */
function steppedClock() {
  vi.useFakeTimers({ toFake: ["Date"] });
  onTestFinished(() => vi.useRealTimers());
  return () => {
    vi.setSystemTime(Date.now() + 1000);
    return new Date().toISOString();
  };
}

it("lists tasks by their status time across contexts, and counts them before paging", async () => {
  const tick = steppedClock();
  const done = textStep("Done");
  const client = await setUp({ desk: [REFUND, done, done, done, REFUND, done, done, done] }).connect();
  const times = [];
  for (const contextId of ["slow", "a", "b", "a", "paused", "b", "a"]) {
    times.push(tick());
    await client.say("Hi", { contextId });
  }
  tick();
  await client.cancelTask({ id: "slow:1", tenant: "" });
  const pages = (filter, token) => pagesOf(client, filter, token);
  const all = ["slow:1", "a:3", "b:2", "paused:1", "a:2", "b:1", "a:1"];
  expect(await pages({})).toEqual([[all, 7]]);
  expect(await pages({ pageSize: 7 })).toEqual([[all, 7]]);
  expect(await pages({ pageSize: 1 })).toEqual(all.map((id) => [[id], 7]));
  expect(await pages({ contextId: "a", pageSize: 2 })).toEqual([
    [["a:3", "a:2"], 3],
    [["a:1"], 3],
  ]);
  expect(await pages({ status: "TASK_STATE_COMPLETED", statusTimestampAfter: times[2], pageSize: 2 })).toEqual([
    [["a:3", "b:2"], 4],
    [["a:2", "b:1"], 4],
  ]);
  expect(await pages({ status: "TASK_STATE_INPUT_REQUIRED" })).toEqual([[["paused:1"], 1]]);
  for (const filter of [{ statusTimestampAfter: "2999-01-01T00:00:00Z" }, { contextId: "none" }])
    expect(await pages(filter)).toEqual([[[], 0]]);
  const token = (place, cursor) => JSON.stringify({ places: [{ time: 1, ...place }], cursor, counted: 0, listed: 0 });
  for (const bad of ["x", "{}", token({ sessionId: "a" }, "x"), token({ sessionId: "" })])
    await expect(pages({}, bad), bad).rejects.toThrow(RequestMalformedError);
});

it("sends every field of an empty list, and lists on past a deleted context", async () => {
  const tick = steppedClock();
  const { connect, send, agent } = setUp({ desk: () => textStep("Done") });
  const body = { jsonrpc: "2.0", id: 1, method: "ListTasks" };
  const { result } = await reply(send("POST", "/agents/desk/a2a", { body }));
  expect(result).toEqual({ tasks: [], nextPageToken: "", pageSize: 50, totalSize: 0 });
  const client = await connect();
  for (const contextId of ["a", "b", "c"]) {
    tick();
    await client.say("Hi", { contextId });
  }
  const { nextPageToken } = await client.listTasks(ListTasksRequest.fromJSON({ pageSize: 1 }));
  await agent.deleteSession("b", { scope: "ann" });
  expect(await pagesOf(client, {}, nextPageToken)).toEqual([[["a:1"], 3]]);
  expect((await pagesOf(await connect("desk", "bob"), {}, nextPageToken))[0][0]).toEqual([]);
});

it("lists each task once, with bounded work, when there are more contexts than it counts or merges", async () => {
  const tick = steppedClock();
  const { connect, agent } = setUp({ desk: () => textStep("Done") });
  const ids = [];
  for (const round of [1, 2, 3]) {
    for (let index = 0; index < 210; index++) {
      tick();
      const options = { sessionId: `s${index}`, scope: "ann", context: { tenantId: "t" } };
      await agent.forward({ question: "Hi", customerId: "c" }, options);
      ids.unshift(`s${index}:${round}`);
    }
  }
  const client = await connect();
  const pages = await pagesOf(client, { pageSize: 100 });
  const listed = pages.flatMap(([page]) => page);
  expect(listed.slice(0, 200)).toEqual(ids.slice(0, 200));
  expect(listed.sort()).toEqual(ids.sort());
  expect(pages.map(([, totalSize]) => totalSize)).toEqual([600, 600, 600, 600, 600, 600, 630]);
  // The first page ends at its limit on reads, before all 630 are seen.
  expect(await pagesOf(client, { status: "TASK_STATE_FAILED" })).toEqual([
    [[], 0],
    [[], 0],
  ]);
});

it("dates a paused task by its pause, so that a poller finds it", async () => {
  let since: string;
  const lookUp = async () => {
    await sleep(5);
    since = new Date().toISOString();
    return { state: "sent" };
  };
  const client = await setUp({ desk: [LOOK_UP, REFUND] }, { agent: { functions: { lookUp } } }).connect();
  const { id } = await client.say("Hi");
  const { tasks } = await client.listTasks(ListTasksRequest.fromJSON({ statusTimestampAfter: since }));
  expect(tasks.map((task) => task.id)).toEqual([id]);
});

it("refuses an input that is nested too deep to walk", async () => {
  const parts = `[{"data":{"seed":${"[".repeat(50_000)}${"]".repeat(50_000)}}}]`;
  const raw = `{"jsonrpc":"2.0","id":1,"method":"SendMessage","params":{"message":{"messageId":"m","parts":${parts}}}}`;
  const refusal = await reply(setUp().send("POST", "/agents/outline/a2a", { raw }));
  expect(refusal).toMatchObject({ http: 200, error: { message: expect.stringContaining("nested more than") } });
});

it("refuses no user, another scope, a malformed body and an oversized one, and stores nothing", async () => {
  const { connect, send, agent, errors } = setUp({ desk: [REFUND] }, { maxBodyBytes: 1000 });
  const { id } = await (await connect()).say("Hi");
  const post = (init) => reply(send("POST", "/agents/desk/a2a", init));
  const rpc = (method, params, init) => post({ body: { jsonrpc: "2.0", id: 1, method, params }, ...init });
  const message = { messageId: "m", role: "ROLE_USER", parts: [{ text: "yes" }] };
  expect((await send("GET", CARD, { user: null })).status).toBe(401);
  expect((await send("GET", CARD.replace("desk", "clerk"))).status).toBe(404);
  expect((await send("GET", CARD, { headers: { "content-length": "5" } })).status).toBe(400);
  expect((await send("GET", CARD, { headers: { "content-length": "5000" } })).status).toBe(413);
  expect((await rpc("SendMessage", { message }, { user: null })).http).toBe(401);
  for (const method of ["GetTask", "CancelTask", "SubscribeToTask", "SendMessage", "SendStreamingMessage"]) {
    const params = { id, message: { ...message, taskId: id } };
    expect(await rpc(method, params, { user: "bob" })).toMatchObject({ http: 200, error: { code: -32001 } });
  }
  expect((await rpc("ListTasks", undefined, { user: "bob" })).result.tasks).toEqual([]);
  await expect((await connect("survey")).read(id)).rejects.toThrow(TaskNotFoundError);
  expect(await post({ raw: "{" })).toMatchObject({ http: 400, id: null, error: { code: -32700 } });
  for (const raw of ["", "null", "[]", '"x"', '{"method":"GetTask"}'])
    expect(await post({ raw })).toMatchObject({ http: 400, error: { code: -32600 } });
  expect(await rpc("Nothing", {})).toMatchObject({ http: 200, id: 1, error: { code: -32601 } });
  expect(await rpc("GetExtendedAgentCard")).toMatchObject({ http: 200, error: { code: -32004 } });
  const broken = [{ parts: [] }, { parts: [null] }, { parts: [{}] }, { parts: [{ data: [] }] }, { messageId: "" }];
  for (const method of ["SendMessage", "SendStreamingMessage"]) {
    for (const fields of [...broken, { role: "ROLE_AGENT" }, { parts: [{ text: {} }] }, { contextId: "\n" }]) {
      expect(await rpc(method, { message: { ...message, ...fields } })).toMatchObject({
        http: 200,
        error: { code: -32602 },
      });
    }
  }
  expect((await rpc("SendMessage", { message, metadata: { pad: "x".repeat(1000) } })).http).toBe(413);
  expect((await rpc("message/send", { message })).error.code).toBe(-32009);
  expect((await rpc("GetTask", { id }, { headers: { "a2a-version": "2.0" } })).error.code).toBe(-32009);
  expect((await rpc("CreateTaskPushNotificationConfig", { taskId: id })).error.code).toBe(-32003);
  expect(await agent.listSessions({ scope: "ann" })).toMatchObject([{ status: "paused" }]);
  expect([await agent.listSessions({ scope: "bob" }), errors]).toEqual([[], []]);
});
