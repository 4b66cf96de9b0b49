import { createHandler } from "@agentc/core/serve";
import { callStep, errorStep, finishStep, scriptedModel, textStep } from "@agentc/core/testing";
import { describe, expect, it } from "vitest";
import { caller, eventsOf, STREAM } from "../serve/support.js";
import { agents, filler, functions, sayOk, session, working } from "../support/compacting-agents.js";
import { loadAgents } from "../support/project.js";
import { failsWith, lastValues } from "../support/runs.js";
import { promptText, smallModel, tokensIn } from "../support/small-window.js";

const down = (options = {}) => errorStep("Down", { status: 529, ...options });

describe("a fallback with a smaller window", () => {
  it.each([
    ["learnt", undefined, 1],
    ["given", 3000, 0],
  ])("is compacted for while it serves, and not after the outage (%s)", async (_, contextWindow, refusals) => {
    let [turn, largest] = [0, 0];
    const work = (request) => working(200)(request, ++turn);
    const first = smallModel(12_000, (request) => {
      if (turn >= 30 && turn < 80) return down();
      if (turn >= 80) largest = Math.max(largest, tokensIn(request));
      return work(request);
    });
    const spare = Object.assign(smallModel(3000, work), { modelId: "spare" });
    const main = [
      { model: first, contextWindow: 12_000 },
      { model: spare, contextWindow },
    ];
    const { say, log } = session(agents.createDesk, main, { maxRetries: 0 });
    expect(await say("The task")).toEqual({ reply: "Done." });
    expect(spare.seen).toMatchObject({ turns: 50, refusals });
    expect(first.seen.refusals).toBe(0);
    expect(largest).toBeGreaterThan(8000);
    expect([...new Set(log.of("compaction").map((event) => event.contextWindow))]).toEqual([3000, 12_000]);
    expect(promptText(first.seen.last)).toMatch(/The task.*receipt-10-ok.*receipt-50-ok/);
  });

  it.each(["createWhole", "createPlain"])("leaves a round that it cannot hold to be resumed (%s)", async (create) => {
    const first = smallModel(1e6, (_request, turn) => (turn === 1 ? down() : textStep("ok")));
    const spare = Object.assign(smallModel(3000, sayOk), { modelId: "spare" });
    const { agent, say } = session(agents[create], [first, spare], { maxRetries: 0 });
    const error = await say(filler(40_000, "Long. ")).catch((thrown) => thrown);
    expect(error).toMatchObject({
      code: "context-overflow",
      retryable: true,
      message: expect.stringMatching(/^spare/),
    });
    expect(await agent.resume({ sessionId: "s" })).toEqual({ reply: "ok" });
  });
});

it("a summariser that asks for a long wait is passed over", async () => {
  const main = smallModel(2000, sayOk);
  const utility = smallModel(2000, sayOk, { summary: () => down({ retryAfterMs: 200_000 }) });
  const { chatFor, log } = session(agents.createChat, main, { models: { main, utility } });
  await chatFor(10);
  expect(promptText(main.seen.last)).toContain("Summary");
  expect(log.of("retry")).toEqual([]);
});

it("no model call follows the summary that spends the budget, and the next round goes on from it", async () => {
  const { chatFor, store } = session(agents.createChat, smallModel(1e6, sayOk));
  await chatFor(100);
  const model = smallModel(3000, sayOk);
  const { say, log } = session(agents.createChat, model, { store, contextWindow: 3000, limits: { tokens: 3000 } });
  await failsWith(say("Still there?"), "limit-exceeded", "limits.tokens");
  expect([model.seen.summaries.length, model.seen.turns, log.of("compaction").length]).toEqual([2, 0, 1]);
  expect(await say("And now?")).toEqual({ reply: "ok" });
  expect(promptText(model.seen.last)).toContain("Summary 2.");
  expect(model.seen.summaries).toHaveLength(2);
});

it("a child's summary that spends the budget fails the root's round", async () => {
  const summary = () => () => ({ ...textStep("Dear."), usage: { inputTokens: 1e6, outputTokens: 1 } });
  const subagent = smallModel(3000, working(45), { summary });
  const main = smallModel(1e6, () => callStep("desk", { say: "Go" }));
  const options = { models: { main, subagent }, agents: { desk: { functions } }, limits: { tokens: 1e6 } };
  await failsWith(session(agents.createLead, main, options).say("Delegate"), "limit-exceeded");
  expect([main.seen.turns, subagent.seen.summaries.length]).toEqual([1, 1]);
  expect(promptText(subagent.seen.last)).not.toContain("Dear.");
});

it("a window that the system prompt and the tools fill gets one warning", async () => {
  const { say, log } = session(agents.createDesk, smallModel(1e6, working(5)), { contextWindow: 128 });
  await say("Go");
  expect(log.of("warning")).toMatchObject([{ message: expect.stringMatching(/128 tokens.*contextWindow/) }]);
});

it.each([
  ["a call", (output) => ({ ...finishStep(output), text: `I think ${output.thought}` })],
  ["text", (output) => textStep(JSON.stringify(output))],
  ["text that is repaired", (output, turn) => textStep(JSON.stringify(turn % 2 ? { ...output, reply: [] } : output))],
])("neither a summary's request nor `history` holds a `!` field that was given in %s", async (_, answer) => {
  const steps = [];
  const output = { thought: "HIDDEN", reply: filler(500, "Shown. ") };
  const model = smallModel(3000, (_request, turn) => steps.shift() ?? answer(output, turn));
  const { say, chatFor, log, agent } = session(agents.createThinker, model);
  await chatFor(20, 100);
  steps.push(callStep("readInput", { name: "history" }), finishStep(output));
  await say("What did you say?");
  const read = lastValues(model.seen.last)[0];
  const summaries = model.seen.summaries.map(promptText).join();
  for (const text of [read, summaries]) expect(text).toContain("Shown.");
  const { rounds } = await agent.getSession("s");
  expect(JSON.stringify([read, summaries, log.of("tool-result"), rounds])).not.toContain("HIDDEN");
});

it("a served client hears of a compaction, live and afterwards, but never its summary", async () => {
  const model = smallModel(3000, working(25), { summary: () => textStep("SECRET summary") });
  const { agent } = session(agents.createDesk, model);
  const send = caller(createHandler({ agents: [agent], auth: () => ({ scope: "ann" }) }));
  const body = { input: { say: "Go" }, sessionId: "s" };
  const live = await eventsOf(send("POST", "/agents/desk/runs", { body, headers: STREAM }));
  const stored = await eventsOf(send("GET", "/agents/desk/sessions/s/events"));
  const compactions = (events) => events.filter(({ type }) => type === "compaction");
  const [first] = compactions(live);
  expect(first).toMatchObject({ agent: "desk", path: ["desk"], reason: "overflow", contextWindow: 3000 });
  expect(first.tokensAfter).toBeLessThan(first.tokensBefore);
  expect(compactions(stored)).toEqual(compactions(live));
  const pages = await Promise.all(["sessions", "chat"].map((route) => send("GET", `/agents/desk/${route}/s`)));
  expect(pages.map(({ status }) => status)).toEqual([200, 200]);
  expect(promptText(model.seen.last)).toContain("SECRET");
  expect(JSON.stringify([live, stored, await Promise.all(pages.map((page) => page.text()))])).not.toContain("SECRET");
});

it("a text file is summarised, and can be searched for once it has left the prompt", async () => {
  const { createChat } = await loadAgents({
    "agents/chat.yaml": { name: "chat", signature: "say, doc?:file -> reply" },
  });
  const search = callStep("searchInput", { name: "history", text: "kettle" });
  const model = smallModel(3000, ({ prompt }) =>
    promptText({ prompt: prompt.at(-1) }).includes("Find") ? search : sayOk(),
  );
  const { agent, fresh, say, chatFor } = session(createChat, model);
  await chatFor(1);
  await agent.forward({ say: "Prices", doc: { mimeType: "text/csv", data: btoa("kettle,4711") } }, { sessionId: "s" });
  await chatFor(20);
  expect(model.seen.summaries.map(promptText).join()).toContain("kettle,4711");
  await say("Find it", {}, fresh());
  expect(lastValues(model.seen.last)).toEqual([expect.stringContaining("kettle,4711")]);
});

it("reads and searches a file among the inputs by its text, and not by its base64", async () => {
  const { createChat } = await loadAgents({
    "agents/chat.yaml": {
      name: "chat",
      signature: "notes, doc:file, photos:image[] -> reply",
      contextFields: ["notes"],
    },
  });
  const model = scriptedModel({
    chat: [
      callStep("readInput", { name: "doc" }),
      callStep("searchInput", { name: "doc", text: "kettle" }),
      callStep("readInput", { name: "photos" }),
      finishStep({ reply: "Done." }),
    ],
  });
  await createChat({ models: { main: model } }).forward({
    notes: "None",
    doc: { mimeType: "text/csv", data: btoa("kettle,4711") },
    photos: [{ mimeType: "image/png", data: btoa("png") }],
  });
  expect(model.requests.slice(1).flatMap((request) => lastValues(request))).toEqual([
    "[Characters 0 to 11 of 11]\nkettle,4711",
    "[1 match]\n[Offset 0] kettle,4711",
    expect.stringContaining("image/png, with no text to read"),
  ]);
});
