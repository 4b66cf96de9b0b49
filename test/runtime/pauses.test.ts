import { memoryStore } from "@agentc/core";
import { callStep, finishStep, parallelStep, textStep } from "@agentc/core/testing";
import { describe, expect, it, vi } from "vitest";
import { loadAgents } from "../support/project.js";
import {
  errorResult,
  eventLog,
  failsWith,
  gate,
  lastResults,
  lastValues,
  pauseOf,
  scripted,
  toolNames,
} from "../support/runs.js";

const refund = {
  name: "refund",
  description: "Refunds.",
  signature: "amount:number, account?:string -> receipt:string",
  inputs: { account: "context.account" },
  approval: "required",
};
const discount = {
  name: "discount",
  description: "Discounts.",
  signature: "percent:number ->",
  approval: "conditional",
};
const note = { name: "note", description: "Notes.", signature: "->" };

function project({ desk = {}, clerk = {} } = {}) {
  const common = { description: "Helps.", signature: "task -> answer" };
  return loadAgents({
    "agents/top.yaml": { ...common, name: "top", functions: [{ agent: "desk" }] },
    "agents/desk.yaml": { ...common, name: "desk", functions: [{ agent: "clerk" }], ...desk },
    "agents/clerk.yaml": {
      ...common,
      name: "clerk",
      context: "account?:string",
      functions: [refund, discount, note],
      ...clerk,
    },
  });
}

const agents = await project();
const task = { task: "t" };
const done = textStep("done");
const refundStep = callStep("refund", { amount: 5 });
const ask = (args) => callStep("askClarification", { question: "Which?", ...args });

function handlers(predicate = ({ percent }) => percent > 10) {
  return {
    functions: { refund: vi.fn(() => ({ receipt: "r1" })), discount: vi.fn(), note: vi.fn() },
    approvals: { discount: predicate },
  };
}

function clerk(steps, bindings = handlers()) {
  return { ...scripted(agents.createClerk, { clerk: steps }, bindings), ...bindings.functions };
}

describe("a clarification", () => {
  it.each([
    [{}, "blue", 3],
    [{ type: "number" }, 3, "3"],
    [{ type: "boolean" }, false, "no"],
    [{ type: "date" }, "2026-02-28", "2026-02-30"],
    [{ type: "single_choice", choices: ["a", "b"] }, "b", "c"],
    [{ type: "multiple_choice", choices: ["a", "b"] }, ["a", "b"], ["a", "a"]],
  ])("of %j takes only a fitting answer, once", async (question, good, bad) => {
    const { agent, model } = clerk([ask(question), done]);
    const pause = await pauseOf(agent.forward(task, { sessionId: "s" }));
    expect([pause.code, pause.sessionId, pause.state]).toEqual(["input-required", "s", undefined]);
    expect(pause.requests).toEqual([
      {
        id: expect.any(String),
        callId: expect.any(String),
        kind: "clarification",
        path: ["clerk"],
        question: "Which?",
        type: "text",
        ...question,
      },
    ]);
    const answer = (value) => agent.resume({ sessionId: "s", answers: { [pause.requests[0].id]: value } });
    await failsWith(answer(bad), "invalid-answer");
    expect(await answer(good)).toEqual({ answer: "done" });
    expect(lastValues(model.requests[1])).toEqual([{ answer: good }]);
    await failsWith(answer(good), "invalid-answer");
    expect(await agent.resume({ sessionId: "s" })).toEqual({ answer: "done" });
  });

  it("needs choices for a choice", async () => {
    const { agent, model } = clerk([ask({ type: "single_choice" }), done]);
    await agent.forward(task);
    expect(lastResults(model.requests[1])).toEqual([errorResult("needs choices")]);
  });

  it("is heard before a finish in the same reply counts", async () => {
    const { agent } = clerk([parallelStep(ask(), finishStep({ answer: "guess" })), textStep("informed")]);
    const { state, requests } = await pauseOf(agent.forward(task));
    expect(await agent.resume({ state, answers: { [requests[0].id]: "a" } })).toEqual({ answer: "informed" });
  });
});

describe("an approval", () => {
  it("covers the arguments that run, even if the context changes meanwhile", async () => {
    const { agent, refund } = clerk([refundStep, done]);
    const { requests } = await pauseOf(agent.forward(task, { sessionId: "s", context: { account: "A" } }));
    expect(requests).toMatchObject([{ kind: "approval", function: "refund", arguments: { amount: 5, account: "A" } }]);
    expect(refund).not.toHaveBeenCalled();
    requests[0].arguments.amount = 500;
    await agent.resume({
      sessionId: "s",
      context: { account: "B" },
      decisions: { [requests[0].id]: { approved: true } },
    });
    expect(refund.mock.calls.map(([args, ctx]) => [args, ctx.context])).toEqual([
      [{ amount: 5, account: "A" }, { account: "B" }],
    ]);
  });

  it("tells the model why it was denied", async () => {
    const { agent, model, refund } = clerk([refundStep, done]);
    const { state, requests } = await pauseOf(agent.forward(task));
    await agent.resume({ state, decisions: { [requests[0].id]: { approved: false, reason: "Too late" } } });
    expect(lastResults(model.requests[1])).toEqual([errorResult("Too late")]);
    expect(refund).not.toHaveBeenCalled();
  });

  it("cannot be given as an answer, by a truthy value, or along with a wrong reply", async () => {
    const { agent, refund } = clerk([parallelStep(refundStep, ask())]);
    const [approval, question] = (await pauseOf(agent.forward(task, { sessionId: "s" }))).requests;
    for (const replies of [
      { answers: { [approval.id]: true } },
      { decisions: { [question.id]: true } },
      { decisions: { [approval.id]: "false" } },
      { decisions: { [approval.id]: "retry" } },
      { decisions: { [approval.id]: true, unknown: true } },
    ]) {
      await failsWith(agent.resume({ sessionId: "s", ...replies }), "invalid-answer");
    }
    expect(refund).not.toHaveBeenCalled();
    expect((await agent.getSession("s")).pending).toEqual([approval, question]);
  });

  it.each([
    ["lets a call through when its predicate says no", () => false, 1],
    ["fails the call when its predicate throws", () => Promise.reject(new Error("No rules")), 0],
  ])("%s", async (_name, predicate, runs) => {
    const { agent, discount } = clerk([callStep("discount", { percent: 50 }), done], handlers(predicate));
    await agent.forward(task);
    expect(discount).toHaveBeenCalledTimes(runs);
  });

  it.each([true, undefined])("asks when its predicate returns %s", async (said) => {
    const { agent } = clerk(
      [callStep("discount", { percent: 50 })],
      handlers(() => said),
    );
    expect((await pauseOf(agent.forward(task))).requests).toMatchObject([{ function: "discount" }]);
  });
});

describe("a paused run", () => {
  it("waits for its siblings, takes answers in parts, and repeats no finished call", async () => {
    const hold = gate();
    const log = eventLog();
    const { agent, note, refund } = clerk([parallelStep(ask(), callStep("note"), refundStep), done]);
    note.mockImplementation(hold.wait);
    const run = pauseOf(agent.forward(task, { sessionId: "s", ...log }));
    await hold.reached;
    expect((await agent.getSession("s")).status).toBe("running");
    hold.open();
    const [question, approval] = (await run).requests;
    expect(log.of("input-required").map((event) => event.request)).toEqual([question, approval]);
    expect((await pauseOf(agent.resume({ sessionId: "s", decisions: { [approval.id]: true } }))).requests).toEqual([
      question,
    ]);
    expect((await pauseOf(agent.forward({ task: "Hello?" }, { sessionId: "s" }))).requests).toEqual([question]);
    expect(await agent.resume({ sessionId: "s", answers: { [question.id]: "a" } })).toEqual({ answer: "done" });
    expect([note.mock.calls.length, refund.mock.calls.length]).toEqual([1, 1]);
  });

  it("can be aborted, and its session used again", async () => {
    const { agent, refund } = clerk([refundStep, done]);
    await pauseOf(agent.forward(task, { sessionId: "s" }));
    expect([await agent.abort("s"), await agent.abort("s"), await agent.abort("unknown")]).toEqual([
      true,
      false,
      false,
    ]);
    await failsWith(agent.resume({ sessionId: "s" }), "aborted");
    expect(await agent.forward(task, { sessionId: "s" })).toEqual({ answer: "done" });
    expect(refund).not.toHaveBeenCalled();
  });

  const top = (from, scripts, options = {}) => {
    const bindings = handlers();
    return { ...scripted(from.createTop, scripts, { agents: { clerk: bindings }, ...options }), ...bindings.functions };
  };
  const down = () => ({ top: [callStep("desk", task)], desk: [callStep("clerk", task)], clerk: [refundStep] });
  const up = () => ({ top: [done], desk: [done], clerk: [done] });

  it("resumes a grandchild from JSON alone, leaves nothing stored, and replays with the same key", async () => {
    const store = memoryStore();
    const pause = await pauseOf(top(agents, down(), { store }).agent.forward(task));
    expect(pause.requests[0].path).toEqual(["top", "desk", "clerk"]);
    expect(Object.keys(pause)).not.toContain("state");
    const keys = [];
    for (let replay = 0; replay < 2; replay++) {
      const { agent, refund } = top(agents, up(), { store });
      await agent.resume({
        state: JSON.parse(JSON.stringify(pause.state)),
        decisions: { [pause.requests[0].id]: true },
      });
      keys.push(...refund.mock.calls.map(([, ctx]) => ctx.idempotencyKey));
    }
    expect(keys).toEqual([pause.requests[0].idempotencyKey, pause.requests[0].idempotencyKey]);
    expect(await store.list({ agent: "top" })).toEqual([]);
  });

  it("refuses state that is newer, damaged, another agent's or another scope's", async () => {
    const { agent } = top(agents, down());
    const { state } = await pauseOf(agent.forward(task, { scope: "a" }));
    await failsWith(agent.resume({ state: { ...state, format: 99 } }), "unsupported-format");
    for (const broken of [{}, null, "text", { format: 1 }, { ...state, messages: {} }]) {
      await failsWith(agent.resume({ state: broken }), "session-damaged");
    }
    await failsWith(clerk([]).agent.resume({ state }), "session-mismatch");
    await failsWith(agent.resume({ state, scope: "b" }), "session-mismatch");
    await failsWith(agent.resume({ sessionId: "nope" }), "session-not-found");
  });

  it("never happens with interactive: false, at any depth", async () => {
    const scripts = {
      top: [callStep("desk", task), done],
      desk: [callStep("clerk", task), done],
      clerk: [parallelStep(refundStep, ask()), done],
    };
    const { agent, model, refund } = top(agents, scripts);
    await agent.forward(task, { interactive: false });
    expect(model.requests.flatMap(toolNames)).not.toContain("askClarification");
    expect(lastResults(model.requests[3])).toEqual([errorResult("Denied"), errorResult("no such tool")]);
    expect(refund).not.toHaveBeenCalled();
  });

  it("resumes after a deploy that changes text and adds a tool, with the prompt and tools that its round began with", async () => {
    const store = memoryStore();
    const before = top(agents, down(), { store });
    const { requests } = await pauseOf(before.agent.forward(task, { sessionId: "s" }));
    const changed = { systemPrompt: "Be brief.", functions: [{ ...refund, description: "Pays back." }, note] };
    const { agent, model } = top(await project({ clerk: changed }), up(), { store });
    expect(await agent.resume({ sessionId: "s", decisions: { [requests[0].id]: true } })).toEqual({ answer: "done" });
    expect(model.requests[0]).toMatchObject({
      system: before.model.requests[2].system,
      tools: before.model.requests[2].tools,
    });
  });

  it.each([
    ["its function is gone", { clerk: { functions: [note] } }, "no longer has the function refund"],
    [
      "its arguments no longer validate",
      { clerk: { functions: [{ ...refund, signature: "amount:number(max 1), account? -> receipt" }] } },
      "amount",
    ],
    ["its agent is gone", { desk: { functions: [] } }, "clerk"],
    ["its agent takes another input", { clerk: { signature: "task, reason -> answer" } }, "reason"],
  ])("is refused, intact, when %s", async (_name, changes, text) => {
    const store = memoryStore();
    const { requests } = await pauseOf(top(agents, down(), { store }).agent.forward(task, { sessionId: "s" }));
    const options = { sessionId: "s", decisions: { [requests[0].id]: true } };
    await failsWith(top(await project(changes), up(), { store }).agent.resume(options), "definition-changed", text);
    expect(await top(agents, up(), { store }).agent.resume(options)).toEqual({ answer: "done" });
  });
});
