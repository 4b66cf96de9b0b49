import { textStep } from "@agentc/core/testing";
import { expect, test, vi } from "vitest";
import { eventLog, failsWith, gate, pauseOf } from "../../support/runs.js";
import { afterCrash, newId, outcomeOf, PATIENTLY, type Stage, type Survives, toEach } from "./helpers.js";

const input = { keys: ["a", "bb", "ccc", "dddd"] };
const output = { reply: "r1,r2,r3,r4 r500 good, as first released" };

function orders(lookUp = ({ args }) => ({ text: args.key })) {
  return {
    models: { clerk: [textStep("poor"), textStep("good")] },
    tools: { lookUp, charge: ({ args }) => ({ receipt: `r${args.amount}` }) },
  };
}

/** Answers the question, and approves the tip. `session` is absent for a run that pauses with its state. */
async function finish({ journal, orders: agent }: Stage, run: Promise<unknown>, options: object) {
  const resume = ({ state }, replies) => agent.resume({ ...options, ...(state && { state }), ...replies });
  const asked = await pauseOf(run);
  expect(asked.requests).toMatchObject([{ kind: "clarification", question: "How large a tip?", type: "number" }]);
  const held = await pauseOf(resume(asked, { answers: toEach(asked, 500) }));
  expect(held.requests).toMatchObject([{ kind: "approval", arguments: { amount: 500 } }]);
  expect(await resume(held, { decisions: toEach(held, true) })).toEqual(output);
  expect(
    journal
      .toolCalls("charge")
      .map(({ args }) => args.amount)
      .sort(),
  ).toEqual([1, 2, 3, 4, 500]);
}

/** A flow with a branch, a fan-out, a question, an approval and a loop. */
export function flowScenarios(stage: Stage) {
  test.each([true, false])("runs to its end through both pauses (with a session: %s)", async (isStored) => {
    stage.journal.play(orders());
    const log = eventLog();
    const options = { ...(isStored && { sessionId: newId() }), ...log };
    await finish(stage, stage.orders.forward(input, options), options);
    expect(log.of("message")).toMatchObject([{ text: "Reading 4 orders." }]);
    const finished = log.of("step-finish").map(({ id }) => id);
    expect(finished.filter((id) => id === "order")).toHaveLength(4);
    expect(finished.slice(-5)).toEqual(["found", "tip", "paid", "note", "note"]);
  });

  test("fails by its own step, and by a step that fails", async () => {
    stage.journal.play(orders(() => Promise.reject(new Error("No such order"))));
    await failsWith(stage.orders.forward({ keys: [] }, { sessionId: newId() }), "flow-failed", "nothing to do");
    await failsWith(stage.orders.forward(input, { sessionId: newId() }), "step-failed", "order of orders failed");
  });
}

export function crashedFlowScenarios(stage: Stage, survives: Survives) {
  test("a kill inside the fan-out repeats no finished step, and no message", async () => {
    const { journal } = stage;
    const reading = gate();
    journal.play(orders(({ args }) => (args.key.length > 2 ? reading.hold({ text: args.key }) : { text: args.key })));
    const log = eventLog();
    const options = { sessionId: newId(), ...log };
    const run = outcomeOf(stage.orders.forward(input, options));
    await vi.waitFor(() => expect(journal.toolCalls("lookUp")).toHaveLength(4), PATIENTLY);
    await stage.driver.kill();
    reading.open();
    await stage.driver.start("first");
    await finish(stage, afterCrash(stage.orders, survives, options, run), options);
    const keys = journal.toolCalls("lookUp").map(({ args }) => args.key);
    expect(keys.sort()).toEqual(["a", "bb", "ccc", "ccc", "dddd", "dddd"]);
    expect(log.of("message")).toHaveLength(1);
  });

  test("a flow that is paused across a deploy finishes on its own program", async () => {
    stage.journal.play(orders());
    const options = { sessionId: newId() };
    const asked = await pauseOf(stage.orders.forward(input, options));
    await stage.deploy("reworded");
    await finish(stage, Promise.reject(asked), options);
    await stage.deploy("first");
  });
}
