import { callStep, finishStep, spawnStep } from "@agentc/core/testing";
import { beforeEach, expect, test, vi } from "vitest";
import { gate, pauseOf } from "../../support/runs.js";
import { collect, until } from "../../support/watching.js";
import { newId, outcomeOf, PATIENTLY, resultsIn, type Stage, toEach } from "../scenarios/helpers.js";
import type { CloudflareDriver } from "./driver.js";

export const task = { task: "Handle order 7" };
export const done = finishStep({ reply: "Done" });
export const refunding = {
  models: { desk: [callStep("refund", { order: "7" }), done] },
  tools: { refund: () => ({ refunded: true }) },
};

/** Plays a run whose one call is held until `held` opens. `stopped` is reached if the Worker gives the call up. */
export function playHeldCall({ journal }: Stage<CloudflareDriver>, name: "lookUp" | "charge") {
  const [held, stopped] = [gate(), gate()];
  const [args, result] = name === "lookUp" ? [{ key: "7" }, { text: "Order 7" }] : [{ amount: 5 }, { receipt: "r-1" }];
  journal.play({
    models: { desk: [callStep(name, args), done] },
    tools: {
      [name](_, dropped) {
        dropped.then(stopped.hold);
        return held.hold(result);
      },
      ready: () => held.reached.then(() => true),
    },
  });
  return { held, stopped };
}

/** What both Cloudflare engines must do, beyond the scenarios of every host. */
export function objectScenarios(stage: Stage<CloudflareDriver>) {
  const probe = (name: string, ...args: unknown[]) => stage.driver.probe(name, ...args);
  const eventually = (look: () => unknown, expected: unknown) =>
    vi.waitFor(async () => expect(await look()).toEqual(expected), PATIENTLY);
  const listed = async (scope: string) =>
    (await stage.desk.listSessions({ scope })).map(({ sessionId, status }) => `${sessionId} ${status}`);
  const EMPTY = { stores: false, alarm: false };
  beforeEach(() => probe("reset"));

  test("after a kill, the alarm finishes a run with no request at all", async () => {
    const { journal, desk, driver } = stage;
    const { held } = playHeldCall(stage, "lookUp");
    const scope = newId();
    void outcomeOf(desk.forward(task, { sessionId: "s", scope }));
    await held.reached;
    await driver.kill();
    held.open();
    await driver.start("first");
    await eventually(() => journal.modelCalls("desk").length, 2);
    await eventually(() => listed(scope), ["s completed"]);
  });

  test("an eviction fails the waiting caller clearly, and resume joins the round", async () => {
    const { held } = playHeldCall(stage, "lookUp");
    const sessionId = newId();
    const run = outcomeOf(stage.desk.forward(task, { sessionId }));
    await held.reached;
    await probe("evict");
    expect(await run).toMatchObject({ code: "engine-failed", message: expect.stringContaining("resume() joins it") });
    const joined = [stage.desk.resume({ sessionId }), stage.desk.resume({ sessionId })];
    held.open();
    expect(await Promise.all(joined)).toEqual([{ reply: "Done" }, { reply: "Done" }]);
    expect(stage.journal.modelCalls("desk")).toHaveLength(2);
  });

  test("a watch outlasts an eviction, with no gap and nothing twice", async () => {
    const { held } = playHeldCall(stage, "lookUp");
    const { sessionId } = await stage.desk.start(task, {});
    const watch = stage.desk.watch(sessionId, {});
    const events = await until(watch, "tool-call");
    await held.reached;
    await probe("evict");
    held.open();
    expect((await collect(watch, events)).flatMap(({ seq }) => seq ?? [])).toEqual([1, 2, 3, 4, 5]);
  });

  test("an eviction leaves nothing of a run with no sessionId", async () => {
    const { held } = playHeldCall(stage, "lookUp");
    const run = outcomeOf(stage.desk.forward(task));
    await held.reached;
    await probe("evict");
    expect(await run).toMatchObject({ code: "engine-failed" });
    await eventually(() => probe("objects"), [EMPTY]);
  });

  test.each([
    ["signal", { code: "aborted", hasReason: true }],
    ["leave", {}],
  ])("a caller aborts its run by %s", async (how, outcome) => {
    const { stopped } = playHeldCall(stage, "charge");
    const sessionId = newId();
    expect(await probe("stop", how, sessionId)).toEqual(outcome);
    await stopped.reached;
    expect(await stage.desk.getSession(sessionId)).toMatchObject({ status: "terminated" });
  });

  test("a signal that has already fired starts nothing", async () => {
    playHeldCall(stage, "charge");
    expect(await probe("stop", "early", newId())).toEqual({ code: "aborted", hasReason: true });
    expect(stage.journal.modelCalls("desk")).toEqual([]);
    expect(await probe("objects")).toEqual([EMPTY]);
  });

  test.each([
    ["close", { code: "closed" }],
    ["vanish", {}],
  ])("after a caller's %s, a stored run carries on and any other stops", async (how, outcome) => {
    const { held } = playHeldCall(stage, "charge");
    const sessionId = newId();
    expect(await probe("stop", how, sessionId)).toMatchObject(outcome);
    held.open();
    await eventually(async () => (await stage.desk.getSession(sessionId))?.output, { reply: "Done" });
    const { stopped } = playHeldCall(stage, "charge");
    expect(await probe("stop", how, null)).toMatchObject(outcome);
    await stopped.reached;
  });

  test("a pause's state is there, but is not logged with the error, and nothing is stored", async () => {
    stage.journal.play(refunding);
    expect(await probe("pause")).toEqual({
      isPause: true,
      hasState: true,
      keys: expect.not.arrayContaining(["state"]),
    });
    expect(await stage.desk.getSession(newId())).toBeUndefined();
    await eventually(() => probe("objects"), [EMPTY, EMPTY]);
  });

  test("a value that is not JSON is refused as it is in one process", async () => {
    stage.journal.play(refunding);
    const { sessionId, requests } = await pauseOf(stage.desk.forward(task, { sessionId: newId() }));
    const codes = ["invalid-input", "invalid-input", "invalid-answer", "invalid-options"];
    expect(await probe("garbled", sessionId, requests[0].id)).toEqual(codes);
  });

  test("sessions have an object each, are listed by scope and agent, and free their storage when deleted", async () => {
    const { journal, desk, coordinator } = stage;
    journal.play(refunding);
    const scope = newId();
    const first = await pauseOf(desk.forward(task, { sessionId: "a", scope }));
    await pauseOf(desk.forward(task, { sessionId: "b", scope }));
    expect(await listed(scope)).toEqual(["b paused", "a paused"]);
    await eventually(() => probe("objects"), Array(2).fill({ stores: true, alarm: false }));
    await desk.resume({ sessionId: "a", scope, decisions: toEach(first, true) });
    expect(await listed(scope)).toEqual(["a completed", "b paused"]);
    expect([await listed(newId()), await coordinator.listSessions({ scope })]).toEqual([[], []]);
    await expect(coordinator.forward(task, { sessionId: "a", scope })).rejects.toMatchObject({
      code: "session-mismatch",
    });
    const remove = (id: string) => probe("call", "desk", "deleteSession", id, { scope });
    expect([await remove("a"), await remove("a"), await listed(scope)]).toEqual([true, false, ["b paused"]]);
    expect(await probe("objects")).toEqual([EMPTY, { stores: true, alarm: false }]);
    await pauseOf(desk.forward(task, { sessionId: "a", scope }));
    expect(await listed(scope)).toEqual(["a paused", "b paused"]);
  });

  test("a run needs no directory, and is listed once that is back", async () => {
    stage.journal.play({ models: { desk: [done] } });
    const scope = newId();
    await probe("set", { directoriesAreDown: true });
    expect(await stage.desk.forward(task, { sessionId: "s", scope })).toEqual({ reply: "Done" });
    expect(await listed(scope)).toEqual([]);
    await probe("set", { directoriesAreDown: false });
    await eventually(() => listed(scope), ["s completed"]);
  });

  test("a child's id and a root's never clash unnoticed", async () => {
    const { journal, desk, coordinator } = stage;
    const spawn = (name: string) => spawnStep("critic", { name, input: { draft: "Draft" } });
    journal.play({
      models: {
        desk: [done],
        coordinator: [spawn("taken"), spawn("c"), done],
        critic: [finishStep({ verdict: "pass" })],
      },
    });
    const sessionId = `${newId()}-agent`;
    await desk.forward(task, { sessionId: `${sessionId}-agent-taken` });
    await coordinator.forward(task, { sessionId });
    expect(resultsIn(journal.modelCalls("coordinator")[1])).toEqual([
      expect.stringContaining("Another session already has"),
    ]);
    expect(await coordinator.getSession(sessionId)).toMatchObject({ children: [{ name: "c" }] });
    await expect(coordinator.forward(task, { sessionId: `${sessionId}-agent-c` })).rejects.toMatchObject({
      code: "session-mismatch",
    });
  });

  test("a deploy that a running call no longer fits is definition-changed, and a rollback carries on", async () => {
    const { journal, desk } = stage;
    const held = gate();
    journal.play({ ...refunding, tools: { refund: () => held.hold({ refunded: true }) } });
    const [sessionId, scope] = [newId(), newId()];
    const paused = await pauseOf(desk.forward(task, { sessionId, scope }));
    void outcomeOf(desk.resume({ sessionId, scope, decisions: toEach(paused, true) }));
    await held.reached;
    await eventually(() => listed(scope), [`${sessionId} running`]);
    await stage.deploy("breaking");
    await expect(desk.resume({ sessionId, scope })).rejects.toMatchObject({ code: "definition-changed" });
    const recovered = async () => (await probe("call", "desk", "recover")).filter((each) => each.scope === scope);
    await eventually(recovered, [
      { sessionId, scope, status: "running", error: expect.objectContaining({ code: "definition-changed" }) },
    ]);
    await stage.deploy("first");
    expect((await pauseOf(desk.resume({ sessionId, scope }))).requests).toMatchObject([{ kind: "outcome-unknown" }]);
    expect(journal.toolCalls("refund")).toHaveLength(1);
  });
}
