import { AgentError, type AgentEvent } from "@agentc/core";
import { callStep, finishStep, parallelStep } from "@agentc/core/testing";
import { expect, test } from "vitest";
import { gate, pauseOf } from "../../support/runs.js";
import { newId, outcomeOf, resultsIn, type Stage, toEach } from "./helpers.js";

const task = { task: "Handle order 7" };
const done = finishStep({ reply: "Done" });

export function runScenarios(stage: Stage) {
  test("calls of one reply run together, and their results keep their order", async () => {
    const { journal, desk } = stage;
    const both = gate();
    journal.play({
      models: {
        desk: [
          parallelStep(
            callStep("lookUp", { key: "7" }),
            callStep("charge", { amount: 5 }),
            callStep("charge", { amount: 0 }),
          ),
          finishStep({ reply: "Charged", total: 5 }),
        ],
      },
      tools: {
        lookUp: () => both.hold({ text: "Order 7" }),
        async charge({ args }) {
          if (args.amount === 0) throw new Error("Nothing to charge");
          await both.reached;
          both.open();
          return { receipt: "r-1" };
        },
      },
    });
    const sessionId = newId();
    expect(await desk.forward(task, { sessionId })).toEqual({ reply: "Charged", total: 5 });
    expect(resultsIn(journal.modelCalls("desk")[1])).toEqual([
      { text: "Order 7" },
      { receipt: "r-1" },
      "Nothing to charge",
    ]);
    expect(journal.toolCalls("charge")).toMatchObject([{ sessionId }, { sessionId }]);
    expect(await desk.getSession(sessionId)).toMatchObject({ status: "completed", usage: { modelCalls: 2 } });
  });

  test("an inline child gives its typed output, and events arrive in order", async () => {
    const { journal, desk } = stage;
    journal.play({
      models: {
        desk: [callStep("writer", { topic: "delay" }), done],
        writer: [callStep("checkTone", { text: "Sorry" }), finishStep({ draft: "Sorry", words: 1 })],
      },
      tools: { checkTone: () => ({ polite: true }) },
    });
    const events: AgentEvent[] = [];
    await desk.forward(task, { sessionId: newId(), onEvent: (event) => events.push(event) });
    expect(resultsIn(journal.modelCalls("desk")[1])).toEqual([{ draft: "Sorry", words: 1 }]);
    const child = ["desk", "writer"];
    expect(events.filter(({ type }) => !type.endsWith("-delta") && type !== "turn-start")).toMatchObject([
      { type: "tool-call", name: "writer", path: ["desk"], arguments: { topic: "delay" } },
      { type: "child-start", path: child },
      { type: "tool-call", name: "checkTone", path: child },
      { type: "custom", name: "calling", data: "checkTone", path: child },
      { type: "tool-result", name: "checkTone", path: child, result: { polite: true } },
      { type: "child-finish", path: child, status: "completed" },
      { type: "tool-result", name: "writer", path: ["desk"] },
      { type: "finish", output: { reply: "Done" }, usage: { modelCalls: 4 } },
    ]);
  });

  test("errors keep their class and code", async () => {
    const { journal, desk } = stage;
    const failsWith = async (code: string, call: Promise<unknown>) => {
      const error = await outcomeOf(call);
      expect(error).toBeInstanceOf(AgentError);
      expect(error).toMatchObject({ code });
    };
    journal.play({ models: { desk: () => finishStep({ reply: 7, total: "seven" }) } });
    await failsWith("invalid-input", desk.forward({}, { sessionId: newId() }));
    await failsWith("session-not-found", desk.resume({ sessionId: newId() }));
    await failsWith("invalid-output", desk.forward(task, { sessionId: newId() }));
    journal.play({ models: {} });
    const sessionId = newId();
    await failsWith("model-failed", desk.forward(task, { sessionId }));
    expect(journal.modelCalls("desk")).toHaveLength(1);
    expect(await desk.getSession(sessionId)).toMatchObject({ status: "failed", error: { code: "model-failed" } });
  });

  test("a stream is live, and carries text and partial output", async () => {
    const { journal, desk } = stage;
    const seen = gate();
    const [text, reply] = ["Let me look that order up for you.", "Your order left the depot this morning."];
    journal.play({
      models: { desk: [{ text, ...callStep("lookUp", { key: "7" }) }, finishStep({ reply })] },
      tools: { lookUp: () => seen.hold({ text: "Shipped" }) },
    });
    const events: AgentEvent[] = [];
    for await (const event of desk.streamingForward(task, { sessionId: newId() })) {
      events.push(event);
      // The handler cannot return until the caller has heard from it.
      if (event.type === "custom") seen.open();
    }
    expect(events.flatMap((event) => (event.type === "text-delta" ? [event.text] : [])).join("")).toBe(text);
    const partials = events.flatMap((event) => (event.type === "output-delta" ? [String(event.output.reply)] : []));
    expect(partials.length).toBeGreaterThan(1);
    expect(partials.filter((partial) => !reply.startsWith(partial))).toEqual([]);
    expect(events.at(-1)).toMatchObject({ type: "finish", output: { reply } });
  });

  test("a running session is busy, and abort stops a child's call and the run", async () => {
    const { journal, desk } = stage;
    const [called, stopped] = [gate(), gate()];
    journal.play({
      models: { desk: [callStep("writer", { topic: "delay" }), done], writer: [callStep("checkTone", { text: "Hi" })] },
      tools: { checkTone: (_, dropped) => called.hold(dropped.then(stopped.hold)) },
    });
    const sessionId = newId();
    const run = outcomeOf(desk.forward(task, { sessionId }));
    await called.reached;
    await expect(desk.forward(task, { sessionId })).rejects.toMatchObject({ code: "session-busy" });
    expect(await desk.abort(sessionId)).toBe(true);
    expect(await run).toMatchObject({ code: "aborted" });
    await stopped.reached;
    expect(await desk.getSession(sessionId)).toMatchObject({ status: "terminated" });
    expect([journal.modelCalls("desk").length, journal.modelCalls("writer").length]).toEqual([1, 1]);
    expect(await desk.forward(task, { sessionId })).toEqual({ reply: "Done" });
  });

  test("a repeated requestId gets the first outcome, and scopes are apart", async () => {
    const { journal, desk } = stage;
    journal.play({ models: { desk: [done] } });
    const options = { sessionId: newId(), requestId: "r-1", scope: "acme" };
    expect([await desk.forward(task, options), await desk.forward(task, options)]).toEqual([
      { reply: "Done" },
      { reply: "Done" },
    ]);
    expect(journal.modelCalls("desk")).toHaveLength(1);
    expect(await desk.getSession(options.sessionId, { scope: "acme" })).toMatchObject({ status: "completed" });
    expect(await desk.getSession(options.sessionId)).toBeUndefined();
  });

  test("a run with no sessionId pauses, resumes from its state, and leaves nothing behind", async () => {
    const { journal, desk } = stage;
    journal.play({
      models: {
        desk: [callStep("askClarification", { question: "Which order?" }), callStep("refund", { order: "7" }), done],
      },
      tools: { refund: () => ({ refunded: true }) },
    });
    const scope = newId();
    const asked = await pauseOf(desk.forward(task, { scope }));
    expect(asked).toMatchObject({
      sessionId: undefined,
      requests: [{ kind: "clarification", question: "Which order?" }],
    });
    const held = await pauseOf(desk.resume({ state: asked.state, answers: toEach(asked, "7") }));
    expect(held.requests).toMatchObject([{ kind: "approval", function: "refund", arguments: { order: "7" } }]);
    expect(await desk.listSessions({ scope })).toEqual([]);
    expect(await desk.resume({ state: held.state, decisions: toEach(held, true) })).toEqual({ reply: "Done" });
    expect(journal.toolCalls("refund").map(({ sessionId }) => sessionId)).toEqual([undefined]);
    expect(await desk.listSessions({ scope })).toEqual([]);
  });

  test("two concurrent children, of which one pauses for approval", async () => {
    const { journal, desk } = stage;
    journal.play(twoChildren(() => ({ polite: true })));
    const sessionId = newId();
    await approvePurchase(stage, sessionId, desk.forward(task, { sessionId }));
    expect(journal.toolCalls("checkTone")).toHaveLength(1);
  });

  test("300 turns with 4 KB results", { timeout: 300_000 }, async () => {
    const { journal, desk } = stage;
    const record = (key: unknown) => ({ text: String(key).padEnd(4096, ".") });
    journal.play({
      models: { desk: ({ turn }) => (turn < 300 ? callStep("lookUp", { key: String(turn) }) : done) },
      tools: { lookUp: ({ args }) => record(args.key) },
    });
    const sessionId = newId();
    expect(await desk.forward(task, { sessionId })).toEqual({ reply: "Done" });
    expect(journal.modelCalls("desk").flatMap(resultsIn)).toEqual(
      Array.from({ length: 300 }, (_, turn) => record(turn)),
    );
    expect(journal.toolCalls("lookUp")).toHaveLength(300);
    expect(await desk.getSession(sessionId)).toMatchObject({ usage: { modelCalls: 301 } });
  });

  test("an input, a result and an output of several MB each", async () => {
    const { journal, desk } = stage;
    const large = (end: string) => "größe 😀 ".repeat(400_000) + end;
    journal.play({
      models: {
        desk: [
          callStep("lookUp", { key: "7" }),
          callStep("searchInput", { name: "result-1", text: "needle" }),
          finishStep({ reply: large("output") }),
        ],
      },
      tools: { lookUp: () => ({ text: large("needle in the result") }) },
    });
    const attachment = large("input");
    const { reply } = await desk.forward({ ...task, attachment }, { sessionId: newId() });
    // Compared as a boolean, or a failure would print megabytes.
    expect(reply === large("output")).toBe(true);
    expect(journal.toolCalls("lookUp")).toMatchObject([{ attachmentLength: attachment.length }]);
    expect(JSON.stringify(resultsIn(journal.modelCalls("desk")[2]))).toContain("needle in the result");
  });
}

/** The desk calls a writer, and a buyer whose purchase needs approval. */
export function twoChildren(checkTone: () => unknown) {
  return {
    models: {
      desk: [parallelStep(callStep("writer", { topic: "gift" }), callStep("buyer", { item: "pen" })), done],
      writer: [callStep("checkTone", { text: "Enjoy" }), finishStep({ draft: "Enjoy", words: 1 })],
      buyer: [
        callStep("quote", { item: "pen" }),
        callStep("purchase", { item: "pen" }),
        finishStep({ confirmation: "p-1" }),
      ],
    },
    tools: { checkTone, quote: () => ({ price: 3 }), purchase: () => ({ id: "p-1" }) },
  };
}

/** Takes a run of `twoChildren` from its pause to its end. */
export async function approvePurchase(stage: Stage, sessionId: string, run: Promise<unknown>) {
  const { journal, desk } = stage;
  const paused = await pauseOf(run);
  expect(paused).toMatchObject({
    sessionId,
    requests: [{ kind: "approval", function: "purchase", path: ["desk", "buyer"] }],
  });
  expect([journal.modelCalls("writer").length, journal.toolCalls("purchase").length]).toEqual([2, 0]);
  const approval = { sessionId, decisions: toEach(paused, true) };
  expect(await desk.resume(approval)).toEqual({ reply: "Done" });
  await expect(desk.resume(approval)).rejects.toMatchObject({ code: "invalid-answer" });
  expect(resultsIn(journal.modelCalls("desk")[1])).toEqual([{ draft: "Enjoy", words: 1 }, { confirmation: "p-1" }]);
  expect(["quote", "purchase"].map((name) => journal.toolCalls(name).length)).toEqual([1, 1]);
  expect(["desk", "writer", "buyer"].map((name) => journal.modelCalls(name).length)).toEqual([2, 2, 3]);
}
