import { memoryStore } from "@agentc/core";
import { callStep, spawnStep, textStep } from "@agentc/core/testing";
import { describe, expect, it } from "vitest";
import { loadAgents } from "../support/project.js";
import { gate, held, lastValues, requestsOf, scripted, untilStatus, userText } from "../support/runs.js";

// What a persistent child and its parent know in later rounds.

const team = (signature, inputs, settings) =>
  loadAgents({
    "agents/lead.yaml": {
      name: "lead",
      signature: "goal -> reply",
      context: "account?",
      persistentAgents: [{ agent: "buyer", mode: "non-blocking", awaitable: true, ...(inputs && { inputs }) }],
    },
    "agents/buyer.yaml": {
      name: "buyer",
      description: "Buys.",
      signature,
      ...settings,
      functions: [
        {
          name: "charge",
          description: "Charges.",
          signature: "account? -> ok:boolean",
          ...(inputs && { inputs: { account: "account" } }),
        },
      ],
    },
  });

const filling = await team("task, account? -> reply", { account: "context.account" });
const plain = await team("task -> reply");
const done = textStep("Done.");
const spawn = spawnStep("buyer", { name: "b", initialMessage: "Buy tea." });
const followUp = spawnStep("buyer", { name: "b", initialMessage: "More." });
const send = callStep("companion.sendMessage", { name: "b", message: "More." });
const wait = callStep("companion.waitForResult", { name: "b" });
const buy = [callStep("charge", {}), done];

/** Each round runs on a new agent object, as it would in another process. */
function shop(buyer = {}) {
  const store = memoryStore();
  const charged = [];
  const functions = { charge: ({ account }) => ({ ok: charged.push(account) > 0 }) };
  const open = ({ createLead }, scripts) =>
    scripted(createLead, scripts, { store, agents: { buyer: { functions, ...buyer } } });
  const round = async (agents, account, lead, options = {}) => {
    const { agent, model } = open(agents, { lead: [...lead, done], b: buy });
    await agent.forward({ goal: "Shop." }, { sessionId: "s", context: { account }, ...options });
    return model;
  };
  return { charged, open, round };
}

describe("a filled input", () => {
  it.each([
    ["a follow-up", followUp],
    ["a message", send],
  ])("is filled again for %s, which shows the child only what changed", async (_, step) => {
    const { charged, round } = shop();
    await round(filling, "ann", [spawn, wait]);
    const model = await round(filling, "bob", [step, wait]);
    await round(filling, "bob", [step, wait]);
    const last = await round(filling, undefined, [step, wait]);
    expect(userText(requestsOf(last, "b")[0])).toContain("The input account is now absent.");
    expect(charged).toEqual(["ann", "bob", "bob", undefined]);
    const read = userText(requestsOf(model, "b")[0]);
    expect([read.match(/Buy tea|ann|bob|More/g)]).toEqual([["Buy tea", "ann", "bob", "More"]]);
  });

  it.each([
    ["a follow-up", followUp],
    ["a message", send],
  ])("is shown again with %s to a child that forgets earlier rounds", async (_, step) => {
    const forgetful = await team("task, account? -> reply", { account: "context.account" }, { historyRounds: 0 });
    const { round } = shop();
    await round(forgetful, "ann", [spawn, wait]);
    const model = await round(forgetful, "ann", [step, wait]);
    expect(userText(requestsOf(model, "b")[0]).match(/Buy tea|ann|More/g)).toEqual(["ann", "More"]);
  });

  it("goes through updateInputs, which changes the other inputs only once", async () => {
    const { charged, round, open } = shop({
      updateInputs: ({ task, account }) => ({ task: `${task}!`, account: account.toUpperCase() }),
    });
    await round(filling, "ann", [spawn, wait]);
    await round(filling, "bob", [send, wait]);
    expect(charged).toEqual(["ANN", "BOB"]);
    const { rounds } = await open(filling, {}).agent.getSession("s-agent-b");
    expect(rounds.at(-1).input).toEqual({ task: "Buy tea.!", account: "BOB" });
  });

  it("stays as it is for a round that is running", async () => {
    const { charged, open } = shop();
    const hold = gate();
    const opened = () => hold.open() ?? wait;
    const { agent } = open(filling, { lead: [spawn, done, send, opened, done], b: [held(hold, buy[0]), done, ...buy] });
    await agent.forward({ goal: "Shop." }, { sessionId: "s", context: { account: "ann" } });
    await agent.forward({ goal: "Shop." }, { sessionId: "s", context: { account: "bob" } });
    expect(charged).toEqual(["ann", "bob"]);
  });

  it("that a deploy adds reaches a child from before it", async () => {
    const { charged, round } = shop();
    await round(plain, "ann", [spawn, wait]);
    await round(filling, "ann", [followUp, wait]);
    expect(charged).toEqual([undefined, "ann"]);
  });
});

it("a child whose input a deploy has outgrown takes no message", async () => {
  const { charged, round } = shop();
  await round(plain, "ann", [spawn, wait]);
  const model = await round(await team("task, budget:number -> reply"), "ann", [send]);
  expect(lastValues(model.requests.at(-1))).toEqual([expect.stringMatching(/no longer fits: budget.*typed `input`/)]);
  expect(charged).toHaveLength(1);
});

describe("replacing a round", () => {
  const notices = (model) => userText(requestsOf(model, "lead").at(-1)).match(/your child agent/g)?.length ?? 0;

  it.each([
    ["as a notice", []],
    ["as a result", [wait]],
  ])("reports again an outcome that it had read %s", async (_, steps) => {
    const { open, round } = shop();
    const hold = gate();
    const { agent } = open(plain, { lead: [spawn, done], b: [held(hold, done)] });
    await agent.forward({ goal: "Shop." }, { sessionId: "s" });
    hold.open();
    await untilStatus(agent, "s-agent-b", "completed");
    await round(plain, "ann", steps);
    expect(notices(await round(plain, "ann", [], { replaces: 2 }))).toBe(1);
    expect(notices(await round(plain, "ann", [], { replaces: 3 }))).toBe(1);
    await round(plain, "ann", []);
    expect(notices(await round(plain, "ann", [], { replaces: 5 }))).toBe(1);
  });

  it("reports again an outcome that it had read before it sent the child on", async () => {
    const { open, round } = shop();
    const hold = gate();
    const { agent } = open(plain, { lead: [spawn, done], b: [held(hold, textStep("FIRST"))] });
    await agent.forward({ goal: "Shop." }, { sessionId: "s" });
    hold.open();
    await untilStatus(agent, "s-agent-b", "completed");
    await round(plain, "ann", [send, wait]);
    const again = await round(plain, "ann", [], { replaces: 2 });
    expect([notices(again), userText(again.requests[0])]).toEqual([1, expect.stringContaining("FIRST")]);
  });

  it("does not report work that it had started itself", async () => {
    const { round } = shop();
    await round(plain, "ann", [spawn, wait]);
    expect(notices(await round(plain, "ann", [], { replaces: 1 }))).toBe(0);
  });
});
