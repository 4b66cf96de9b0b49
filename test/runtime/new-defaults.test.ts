import { memoryStore } from "@agentc/core";
import { callStep, textStep } from "@agentc/core/testing";
import { expect, it, vi } from "vitest";
import { loadAgents } from "../support/project.js";
import { failsWith, pauseOf, scripted } from "../support/runs.js";

// A deploy adds fields with defaults while a round is paused.

const inS = { sessionId: "s" };
const PAY = { name: "pay", description: "Pays.", signature: "region?:string -> receipt" };

const release = (desk = {}, clerk = {}) =>
  loadAgents({
    "agents/desk.yaml": {
      name: "desk",
      signature: "job -> done",
      context: "user",
      steps: [{ ask: "Go?" }, { agent: "clerk" }, { return: { done: "context.user" } }],
      ...desk,
    },
    "agents/clerk.yaml": { name: "clerk", description: "Helps.", signature: "job -> done", functions: [PAY], ...clerk },
  });
const first = await release();

function bind({ createDesk }, store, options = {}) {
  const pay = vi.fn(() => ({ receipt: "r" }));
  const agents = { clerk: { functions: { pay } } };
  return { pay, ...scripted(createDesk, { clerk: [callStep("pay"), textStep("ok")] }, { store, agents, ...options }) };
}

async function paused() {
  const store = memoryStore();
  const request = { ...inS, requestId: "r", context: { user: "ann" } };
  const { requests } = await pauseOf(bind(first, store, { onComplete() {} }).agent.forward({ job: "j" }, request));
  return { store, request, replies: { ...inS, answers: { [requests[0].id]: "Yes" } } };
}

it("gives the context's to conditions, prompts, filled arguments and handlers", async () => {
  const { store, replies } = await paused();
  const clerk = {
    context: "region:string(default north)",
    systemPrompt: "In {{context.region}}.",
    functions: [{ ...PAY, approval: { when: 'context.region == "north"' }, inputs: { region: "context.region" } }],
  };
  const { agent, model, pay } = bind(await release({}, clerk), store);
  const { requests } = await pauseOf(agent.resume(replies));
  await agent.resume({ ...inS, decisions: { [requests[0].id]: true } });
  expect(model.requests[0].prompt[0].content).toContain("In north.");
  expect(pay.mock.calls).toMatchObject([[{ region: "north" }, { context: { user: "ann", region: "north" } }]]);
});

it("gives the input's and the output's, and still knows the request that opened the round", async () => {
  const { store, replies, request } = await paused();
  const onComplete = vi.fn();
  const signature = "job, lang:string(default en) -> done, tries:number(default 1)";
  const { agent } = bind(await release({ signature }), store, { onComplete });
  expect(await agent.resume(replies)).toEqual({ done: "ann", tries: 1 });
  expect(onComplete.mock.calls[0][1].input).toEqual({ job: "j", lang: "en" });
  expect(await agent.forward({ job: "j" }, request)).toEqual({ done: "ann", tries: 1 });
});

it("refuses a new context that lacks what a flow's old steps read", async () => {
  const { store, replies } = await paused();
  const steps = [{ agent: "clerk" }, { return: { done: "context.login" } }];
  const { agent, pay } = bind(await release({ context: "login", steps }), store);
  await failsWith(agent.resume({ ...replies, context: { login: "ann" } }), "definition-changed", "lacks user");
  expect(pay).not.toHaveBeenCalled();
  expect(await agent.resume({ ...replies, context: { login: "ann", user: "ann" } })).toEqual({ done: "ann" });
});

it("lets a field of the context go, though the old steps have its name as other text", async () => {
  const steps = [{ ask: "user" }, { return: { done: "job" } }];
  const store = memoryStore();
  const { agent } = bind(await release({ steps }), store, { agents: undefined });
  const { requests } = await pauseOf(agent.forward({ job: "j" }, { ...inS, context: { user: "ann" } }));
  const later = bind(await release({ context: "login", steps }), store, { agents: undefined });
  const replies = { ...inS, answers: { [requests[0].id]: "Yes" }, context: { login: "ann" } };
  expect(await later.agent.resume(replies)).toEqual({ done: "j" });
});

it.each([
  ["goes on when a new input only shares the name of a filled argument", "job", undefined],
  ["refuses a new input that fills an argument", "region", "region is required"],
  ["refuses a new input that an argument is computed from", "region.trim()", "region is required"],
])("%s", async (_title, filledFrom, problem) => {
  const store = memoryStore();
  const pay = (region) => ({ ...PAY, approval: "required", inputs: { region } });
  const clerk = async (signature, region, steps) => {
    const { createClerk } = await release(
      { steps: [{ return: { done: "job" } }] },
      { signature, functions: [pay(region)] },
    );
    return scripted(createClerk, { clerk: steps }, { store, functions: { pay: () => ({ receipt: "r" }) } }).agent;
  };
  const before = await clerk("job -> done", "job", [callStep("pay")]);
  const { requests } = await pauseOf(before.forward({ job: "j" }, inS));
  const after = await clerk("job, region -> done", filledFrom, [textStep("ok")]);
  const resumed = after.resume({ ...inS, decisions: { [requests[0].id]: true } });
  if (problem) await failsWith(resumed, "definition-changed", problem);
  else expect(await resumed).toEqual({ done: "ok" });
});

it("gives an approved call a new argument's default, through middleware too", async () => {
  const store = memoryStore();
  const clerk = async (signature, steps, options) => {
    const functions = [{ ...PAY, signature, approval: "required" }];
    const { createClerk } = await release({ steps: [{ return: { done: "job" } }] }, { functions });
    return scripted(createClerk, { clerk: steps }, { store, ...options }).agent;
  };
  const pay = vi.fn(() => ({ receipt: "r" }));
  const before = await clerk("-> receipt", [callStep("pay")], { functions: { pay } });
  const { requests } = await pauseOf(before.forward({ job: "j" }, inS));
  const options = { functions: { pay }, middlewares: [{ wrapToolCall: (call, next) => next(call) }] };
  const after = await clerk("region:string(default north) -> receipt", [textStep("ok")], options);
  await after.resume({ ...inS, decisions: { [requests[0].id]: true } });
  expect(pay.mock.calls.map(([args]) => args)).toEqual([{ region: "north" }]);
});

it("gives a new round the current default inside an object of the context, and for a null", async () => {
  const store = memoryStore();
  const round = async (cap, options = {}) => {
    const context = `cap:number(default ${cap}), plan:object{ cap:number(default ${cap}) }`;
    const { createDesk } = await release({
      context,
      steps: [{ return: { done: { $text: "{{context.cap}} {{context.plan.cap}}" } } }],
    });
    return (await createDesk({ store }).forward({ job: "j" }, { ...inS, ...options })).done;
  };
  expect([await round(500, { context: { cap: null, plan: {} } }), await round(50)]).toEqual(["500 500", "50 50"]);
});

it("gives a new round the context's current default, and keeps a value that the host gave", async () => {
  const store = memoryStore();
  const round = async (cap, options = {}) => {
    const context = `cap:number(default ${cap}), floor:number(default ${cap})`;
    const { createDesk } = await release({
      context,
      steps: [{ return: { done: { $text: '{"cap":{{context.cap}},"floor":{{context.floor}} }' } } }],
    });
    return JSON.parse((await createDesk({ store }).forward({ job: "j" }, { ...inS, ...options })).done);
  };
  expect(await round(1000, { context: { floor: 1000 } })).toEqual({ cap: 1000, floor: 1000 });
  expect(await round(100)).toEqual({ cap: 100, floor: 1000 });
  expect(await round(10)).toEqual({ cap: 10, floor: 1000 });
});
