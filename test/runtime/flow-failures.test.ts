import { memoryStore, OutcomeUnknownError } from "@agentc/core";
import { callStep, errorStep, finishStep, scriptedModel, spawnStep, textStep } from "@agentc/core/testing";
import { describe, expect, it, vi } from "vitest";
import { loadAgents } from "../support/project.js";
import { eventLog, failsWith, gate, lastResults, lastValues, pauseOf, userText } from "../support/runs.js";
import {
  bound,
  double,
  flow,
  functions,
  helpers,
  inS,
  outage,
  pay,
  agents as samples,
} from "../support/sample-flows.js";

// What one step's failure does to the steps beside it, and to the flow above.

const PATIENTLY = { timeout: 30_000, interval: 5 };
const ok = { return: { out: '"ok"' } };
const calling = (name, agent, keys) => flow(name, "-> out", [{ agent, ...keys }, ok], { functions: undefined });
const agents = await loadAgents({
  ...helpers,
  ...flow("beside", "-> out", [{ parallel: [pay(1), double(1), pay(600)] }, ok]),
  ...calling("catching", "beside", { onError: [] }),
  ...flow("large", "-> out", [pay(600), ok]),
  ...calling("middle", "large"),
  ...calling("retrying", "middle", { retries: 2 }),
  ...flow("both", "-> out", [{ parallel: [{ agent: "writer" }, pay(1)] }, ok]),
  ...flow("early", "-> out", [{ parallel: [{ ...pay(1), onError: [ok] }, { agent: "writer" }] }, ok]),
  ...flow("refusing", "-> out", [pay(600, { onError: [{ fail: "Not allowed." }] }), ok]),
  ...calling("insisting", "refusing", { retries: 2 }),
  ...flow("asking", "-> out", [{ parallel: [{ agent: "writer" }, { agent: "twice" }] }, ok]),
  ...flow("twice", "-> out", [pay(1), pay(600), ok]),
  ...flow("doubting", "-> out", [pay(600, { onError: [] }), pay(700), ok]),
  ...flow("slow", "-> out", [
    { parallel: [{ agent: "doubting" }, { if: "1 < 2", then: [{ ask: "Go?" }, { agent: "writer" }] }] },
    ok,
  ]),
  "agents/payer.yaml": { name: "payer", description: "Pays.", signature: "-> text", functions },
  ...calling("pushing", "payer", { retries: 2 }),
  ...calling("managed", "boss"),
  ...flow(
    "keyed",
    "n:number, pin:number -> out",
    [
      { id: "next", value: "context.code + 1" },
      ...["n", "pin", "next"].map((amount) => pay(amount)),
      { agent: "passed", inputs: { n: "n", code: "context.code" } },
      ok,
    ],
    { context: "code:number" },
  ),
  ...flow("passed", "n:number, code:number -> out", [pay("code"), pay("n + 1"), { fail: "Sold out." }]),
  "agents/buyer.yaml": {
    name: "buyer",
    signature: "-> text",
    context: "pin:number",
    functions: [{ agent: "keyed", inputs: { pin: "context.pin" } }],
  },
  "agents/boss.yaml": {
    name: "boss",
    description: "Delegates.",
    signature: "-> text",
    persistentAgents: [{ agent: "writer", mode: "non-blocking", awaitable: true }],
  },
  ...flow("posts", "ns:string[] -> out", [
    { id: "all", each: "ns", as: "one", concurrency: 3, do: [{ agent: "writer", inputs: { notes: "one" } }] },
    { return: { out: "all.map(draft => draft.text).join()" } },
  ]),
});

function setUp({ script = [], boss = [], ...handlers } = {}) {
  const functions = {
    double: vi.fn(handlers.double ?? (({ n }) => ({ n }))),
    pay: vi.fn(handlers.pay ?? (() => ({ receipt: "r" }))),
  };
  const post = vi.fn(handlers.post ?? (() => ({ id: "p" })));
  const below = {
    writer: { functions: { post } },
    ...Object.fromEntries(
      ["beside", "large", "refusing", "twice", "doubting", "payer", "keyed", "passed"].map((name) => [
        name,
        { functions },
      ]),
    ),
  };
  const options = {
    functions,
    agents: below,
    models: { main: scriptedModel({ writer: script, boss }) },
    maxRetries: 0,
  };
  return { ...functions, post, options: { ...options, store: memoryStore() } };
}

describe("an onError", () => {
  const skipped = "Its onError did not run, since pay was stopped and may have acted.";

  it("does not run over a call that its agent cut off", async () => {
    const paying = gate();
    const fail = () => paying.reached.then(() => Promise.reject(new Error("No stock")));
    const { options } = setUp({ pay: () => paying.wait(), double: fail });
    const error = await agents
      .createCatching(options)
      .forward({})
      .catch((thrown) => thrown);
    expect(error).toMatchObject({ code: "step-failed", message: expect.stringContaining(`No stock\n${skipped}`) });
    expect(error.calls).toMatchObject([{ name: "pay", arguments: { amount: 1 } }]);
  });

  it.each([
    [true, skipped],
    [false, undefined],
  ])("runs after a denial unless an unknown outcome is left open (%s)", async (isLeftOpen, message) => {
    const agent = agents.createCatching(setUp({ pay: () => Promise.reject(new OutcomeUnknownError("?")) }).options);
    const [unknown, approval] = (await pauseOf(agent.forward({}, inS))).requests;
    const decisions = { [approval.id]: false, ...(!isLeftOpen && { [unknown.id]: { error: "Never arrived" } }) };
    const ending = await agent.resume({ ...inS, decisions }).catch((thrown) => thrown);
    expect(ending).toMatchObject(message ? { message: expect.stringContaining(message) } : { out: "ok" });
  });
});

it.each([
  ["however deep the flow that asked", agents.createRetrying, "A person denied"],
  ["though an onError turns it into a failure", agents.createInsisting, "Not allowed."],
])("does not retry a denial, %s", async (_, create, message) => {
  const agent = create(setUp().options);
  const { requests } = await pauseOf(agent.forward({}, inS));
  await failsWith(agent.resume({ ...inS, decisions: { [requests[0].id]: false } }), "step-failed", message);
});

it("does not start an agent again that was denied a call, and then failed", async () => {
  const agent = agents.createPushing({
    ...setUp().options,
    models: { main: scriptedModel({ payer: [callStep("pay", { amount: 600 }), errorStep("Refused")] }) },
  });
  const { requests } = await pauseOf(agent.forward({}, inS));
  await failsWith(agent.resume({ ...inS, decisions: { [requests[0].id]: false } }), "step-failed", "Refused");
});

it("tells a model of a failed flow's calls without the arguments that came from the host", async () => {
  const main = scriptedModel({ buyer: [callStep("keyed", { n: 1 }), textStep("Sorry")] });
  await agents.createBuyer({ ...setUp().options, models: { main } }).forward({}, { context: { code: 411, pin: 322 } });
  const [{ value }] = lastResults(main.requests[1]);
  expect(value.match(/pay\(.*?\)/g)).toEqual([
    'pay({"amount":1})',
    "pay({})",
    "pay({})",
    "pay({})",
    'pay({"amount":2})',
  ]);
});

describe("an outage", () => {
  it("lets a call beside it end, so that the round can be carried on", async () => {
    const [paying, log] = [gate(), eventLog()];
    const script = [() => paying.reached.then(outage), textStep("t")];
    const { options, pay } = setUp({ script, pay: () => paying.wait() });
    const run = agents.createBoth(options).forward({}, { ...inS, ...log });
    await vi.waitFor(() => expect(log.of("child-finish")).toHaveLength(1), PATIENTLY);
    paying.open({ receipt: "r" });
    await expect(run).rejects.toMatchObject({ retryable: true, calls: [{ result: { receipt: "r" } }] });
    expect(await agents.createBoth(options).resume(inS)).toEqual({ out: "ok" });
    expect(pay).toHaveBeenCalledTimes(1);
  });

  it("that a return overtakes leaves a warning of the agent that had acted", async () => {
    const [paying, log] = [gate(), eventLog()];
    const fail = () => paying.wait().then(() => Promise.reject(new Error("Declined")));
    const agent = agents.createEarly(setUp({ script: [callStep("post"), outage], pay: fail }).options);
    const run = agent.forward({}, { ...inS, ...log });
    await vi.waitFor(() => expect(log.of("child-finish")).toHaveLength(1), PATIENTLY);
    paying.open();
    await expect(run).rejects.toMatchObject({ retryable: true });
    expect(await agent.resume({ ...inS, ...log })).toEqual({ out: "ok" });
    expect(log.of("warning")).toMatchObject([{ message: expect.stringContaining("stopped a branch that had acted") }]);
  });

  it.each([
    ["is over", textStep("t"), true],
    ["goes on", outage, false],
  ])("beside an open approval is tried again with the decision, and %s", async (_, later, isOver) => {
    const { options, pay } = setUp({
      script: [() => vi.waitUntil(() => pay.mock.calls.length, PATIENTLY).then(outage), later],
    });
    const agent = agents.createAsking(options);
    const { state, requests } = await pauseOf(agent.forward({}));
    const resumed = agent.resume({ state, decisions: { [requests[0].id]: true } });
    if (isOver) expect(await resumed).toEqual({ out: "ok" });
    else await failsWith(resumed, "step-failed", "Overloaded");
    expect(pay).toHaveBeenCalledTimes(2);
  });

  it("does not undo a denial in the step beside it", async () => {
    const agent = agents.createSlow(setUp({ script: [outage, textStep("t")] }).options);
    const idOf = ({ requests }, kind) => requests.find((request) => request.kind === kind).id;
    const first = await pauseOf(agent.forward({}, inS));
    await pauseOf(agent.resume({ ...inS, decisions: { [idOf(first, "approval")]: false } }));
    const last = await pauseOf(agent.resume({ ...inS, answers: { [idOf(first, "clarification")]: "Yes" } }));
    expect(last.requests).toMatchObject([{ arguments: { amount: 700 } }]);
    expect(await agent.resume({ ...inS, decisions: { [idOf(last, "approval")]: true } })).toEqual({ out: "ok" });
  });

  it("does not keep from an agent what another on its thread had answered", async () => {
    const verdict = finishStep({ passed: true, notes: "" });
    const scripts = { writer: [textStep("First draft"), textStep("Second draft")], critic: [outage, verdict] };
    const { agent, model } = bound(samples.createLetter, { scripts });
    await expect(agent.forward({}, inS)).rejects.toMatchObject({ retryable: true });
    await agent.forward({}, inS);
    expect(JSON.stringify(model.requests.at(-1).prompt)).toMatch(/It answered: [^}]*First draft/);
  });

  it("is not carried on once its round has been aborted", async () => {
    const { options } = setUp({ boss: [spawnStep("writer", { name: "w", input: {} }), outage], script: [outage] });
    const request = { ...inS, requestId: "r" };
    await expect(agents.createManaged(options).forward({}, request)).rejects.toMatchObject({ retryable: true });
    const agent = agents.createManaged(options);
    expect([await agent.abort("s"), await agent.abort("s")]).toEqual([true, false]);
    await failsWith(agent.forward({}, request), "aborted");
    await failsWith(agent.resume(inS), "aborted");
    expect(await agent.getSession("s")).toMatchObject({ status: "terminated", rounds: [{ status: "terminated" }] });
    expect(await agent.getSession("s-agent-w")).toBeUndefined();
  });

  it("is no longer called retryable once another round has begun", async () => {
    const agent = agents.createPosts(setUp({ script: [outage, textStep("t")] }).options);
    const first = () => agent.forward({ ns: ["a"] }, { ...inS, requestId: "first" });
    await expect(first()).rejects.toMatchObject({ retryable: true });
    await agent.forward({ ns: ["b"] }, inS);
    await expect(first()).rejects.toMatchObject({ code: "step-failed", retryable: false });
  });

  const spawn = spawnStep("writer", { name: "w", input: {} });
  const waitForIt = callStep("companion.waitForResult", { name: "w" });

  it("leaves a step's agent its persistent children, until the step has ended", async () => {
    const log = eventLog();
    const late = () => vi.waitUntil(() => log.of("child-finish").length, PATIENTLY).then(outage);
    const report = (request) => textStep(JSON.stringify(lastValues(request)));
    const { options, post } = setUp({
      script: [callStep("post"), textStep("t")],
      boss: [spawn, late, waitForIt, report],
    });
    const agent = agents.createManaged(options);
    await expect(agent.forward({}, { ...inS, ...log })).rejects.toMatchObject({ retryable: true });
    await agents.createManaged(options).resume({ ...inS, ...log });
    expect(JSON.parse(log.of("child-finish").at(-1).output.text)).toMatchObject([{ name: "w", output: { text: "t" } }]);
    expect(post).toHaveBeenCalledTimes(1);
    expect(await agent.getSession(log.of("child-finish")[0].sessionId)).toBeUndefined();
  });

  it("is not carried on past a call of such a child that it cut off", async () => {
    const posting = gate();
    const boss = [spawn, () => posting.reached.then(outage)];
    const { options } = setUp({ script: [callStep("post")], boss, post: () => posting.wait() });
    const error = await agents
      .createManaged(options)
      .forward({}, inS)
      .catch((thrown) => thrown);
    expect(error).toMatchObject({ code: "step-failed", retryable: false, calls: [{ name: "post" }] });
  });

  it("in a fan-out of agents that have acted is carried on by one resume, which repeats nothing", async () => {
    let isDown = true;
    const script = async (request) => {
      const [, note] = /\n([a-e])\n/.exec(userText(request));
      if (request.prompt.at(-1).role !== "tool") return callStep("post");
      await new Promise((resolve) => setTimeout(resolve, { a: 10, b: 30, c: 20 }[note]));
      return isDown && note !== "c" ? outage(request) : textStep(note);
    };
    const { options, post } = setUp({ script });
    const input = { ns: ["a", "b", "c", "d", "e"] };
    await expect(agents.createPosts(options).forward(input, inS)).rejects.toMatchObject({ retryable: true });
    expect(post).toHaveBeenCalledTimes(3);
    isDown = false;
    expect(await agents.createPosts(options).resume(inS)).toEqual({ out: "a,b,c,d,e" });
    expect(post).toHaveBeenCalledTimes(5);
  });
});
