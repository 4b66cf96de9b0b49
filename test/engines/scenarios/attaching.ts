import { callStep, finishStep, textStep } from "@agentc/core/testing";
import { expect, test, vi } from "vitest";
import { failsWith, gate } from "../../support/runs.js";
import { collect, joined, types, until } from "../../support/watching.js";
import { afterCrash, newId, PATIENTLY, type Stage, type Survives, toEach } from "./helpers.js";

const task = { task: "Handle order 7" };
const done = { text: "All done.", ...finishStep({ reply: "Done" }) };
const numbers = (events) => events.flatMap(({ seq }) => seq ?? []);
const stored = (events) => events.filter(({ seq, type }) => seq && type !== "text-delta");

export function attachingScenarios(stage: Stage) {
  test("a started run is watched through a pause, answered without waiting, and recorded", async () => {
    const { journal, desk } = stage;
    const [thinking, refunding] = [gate(), gate()];
    journal.play({
      models: {
        desk: [() => thinking.hold({ text: "Let me refund that. ", ...callStep("refund", { order: "7" }) }), done],
      },
      tools: { refund: () => refunding.hold({ refunded: true }) },
    });
    const scope = newId();
    const { sessionId, round } = await desk.start(task, { scope });
    const watch = desk.watch(sessionId, { scope, round });
    const first = await until(watch, "turn-start");
    thinking.open();
    const paused = (await collect(watch, first)).at(-1);
    expect(paused).toMatchObject({ type: "paused", requests: [{ function: "refund" }] });
    const decisions = toEach(paused, { approved: true, by: "kim", reason: "Damaged" });
    const { after } = await desk.startResume({ sessionId, scope, decisions });
    const watching = collect(desk.watch(sessionId, { scope, after }));
    await refunding.reached;
    refunding.open();
    const live = [...first, ...(await watching)];
    const late = await collect(desk.watch(sessionId, { scope }));
    expect(numbers(late)).toEqual([1, 2, 4, 5, 7, 8, 9, 10]);
    expect(stored(live)).toEqual(stored(late));
    expect([joined(live), joined(late)]).toEqual(Array(2).fill("Let me refund that. All done."));
    const call = {
      callId: paused.requests[0].callId,
      result: { refunded: true },
      decisions: [{ by: "kim", reason: "Damaged" }],
    };
    expect((await desk.getSession(sessionId, { scope }))?.rounds).toMatchObject([
      { input: task, output: { reply: "Done" }, calls: [call] },
    ]);
    await failsWith(collect(desk.watch(sessionId, {})), "session-not-found");
  });

  test("a repeated start gets its round, and a watcher sees it aborted", async () => {
    const { journal, desk } = stage;
    const thinking = gate();
    journal.play({ models: { desk: [() => thinking.hold(done)] } });
    const request = { sessionId: newId(), requestId: "r" };
    const started = await desk.start(task, request);
    await thinking.reached;
    expect(await desk.start(task, request)).toEqual(started);
    const watch = desk.watch(request.sessionId, {});
    await until(watch, "turn-start");
    await desk.abort(request.sessionId);
    expect(types(await collect(watch))).toEqual(["aborted"]);
    thinking.open();
    expect(journal.modelCalls("desk")).toHaveLength(1);
  });

  test("a replaced round leaves the prompt, and stays in the pages of rounds", async () => {
    const { journal, desk } = stage;
    journal.play({ models: { desk: () => done } });
    const sessionId = newId();
    for (const replaces of [undefined, undefined, 2]) await desk.forward(task, { sessionId, replaces });
    expect(journal.modelCalls("desk").map(({ turn }) => turn)).toEqual([0, 1, 1]);
    const session = await desk.getSession(sessionId, { rounds: { limit: 1, before: 3 } });
    expect(session?.rounds).toMatchObject([{ round: 2, replaced: true, status: "completed" }]);
  });

  test("a flow's messages and calls are there for a late watcher", async () => {
    const { journal, orders } = stage;
    journal.play({
      models: { clerk: [textStep("good")] },
      tools: { lookUp: () => ({ text: "t" }), charge: () => ({ receipt: "r" }) },
    });
    const { sessionId } = await orders.start({ keys: ["a"] }, {});
    await orders.startResume({ sessionId, answers: toEach((await collect(orders.watch(sessionId, {}))).at(-1), 1) });
    const events = await collect(orders.watch(sessionId, {}));
    expect(events.filter(({ type }) => type === "message")).toMatchObject([{ text: "Reading 1 orders." }]);
    const { calls } = (await orders.getSession(sessionId)).rounds[0];
    expect(calls.map(({ name }) => name)).toEqual(["lookUp", "charge", "askClarification", "charge", "clerk"]);
    expect(calls.map(({ callId }) => callId)).toEqual(
      events.flatMap(({ type, callId }) => (type === "tool-call" ? callId : [])),
    );
  });

  test("sessions are listed in pages, and expire unless they are at work", async () => {
    const { journal, desk } = stage;
    const thinking = gate();
    journal.play({
      models: { desk: ({ news }) => (JSON.stringify(news).includes("slow") ? thinking.hold(done) : done) },
    });
    const [scope, other] = [newId(), newId()];
    await desk.forward(task, { scope: other, sessionId: "a" });
    for (const sessionId of ["a", "b", "c"]) await desk.forward(task, { scope, sessionId });
    await desk.start({ task: "slow" }, { scope, sessionId: "d" });
    await thinking.reached;
    const ids = (page) => page.map(({ sessionId }) => sessionId).join("");
    const first = await desk.listSessions({ scope, limit: 2, status: "completed" });
    const second = await desk.listSessions({ scope, limit: 2, status: "completed", cursor: first.cursor });
    expect([ids(first), ids(second), second.cursor]).toEqual(["cb", "a", undefined]);
    expect(await desk.deleteSessions({ scope, before: second[0].updatedAt })).toBe(0);
    expect(await desk.deleteSessions({ scope, before: Date.now() + 60_000 })).toBe(3);
    expect([ids(await desk.listSessions({ scope })), ids(await desk.listSessions({ scope: other }))]).toEqual([
      "d",
      "a",
    ]);
    thinking.open();
    await collect(desk.watch("d", { scope }));
  });
}

export function crashedAttachingScenarios(stage: Stage, survives: Survives) {
  test("a watcher goes on from its last event after a kill, with no gap and nothing twice", async () => {
    const { journal, desk } = stage;
    const reading = gate();
    journal.play({
      models: { desk: [{ text: "Reading. ", ...callStep("lookUp", { key: "7" }) }, done] },
      tools: { lookUp: () => reading.hold({ text: "Order 7" }) },
    });
    const { sessionId } = await desk.start(task, {});
    const watch = desk.watch(sessionId, {});
    const events = await until(watch, "tool-call");
    await reading.reached;
    await stage.driver.kill();
    reading.open();
    await stage.driver.start("first");
    const watching = collect(desk.watch(sessionId, { after: events.at(-1).seq }), events);
    await afterCrash(desk, survives, { sessionId }, watching);
    await vi.waitFor(() => expect(events.at(-1).type).toBe("finish"), PATIENTLY);
    expect(types(stored(events))).toEqual(["turn-start", "tool-call", "tool-result", "turn-start", "finish"]);
    expect(joined(events)).toBe("Reading. All done.");
  });
}
