import { callStep, finishStep, textStep } from "@agentc/core/testing";
import { expect, test } from "vitest";
import { gate } from "../../support/runs.js";
import type { ModelCall } from "./bindings.js";
import { afterCrash, newId, outcomeOf, resultsIn, type Stage, type Survives } from "./helpers.js";

const isSummary = ({ tools }: ModelCall) => tools.length === 0;

export function compactionScenarios(stage: Stage, survives: Survives) {
  const name =
    survives === "nothing"
      ? "a compaction keeps the task, the payment and the stored history"
      : "a compaction loses nothing to a kill in its middle, and is not repeated after a kill that follows it";

  test(name, async () => {
    const { journal, desk } = stage;
    const sessionId = newId();
    const nearlyFull = { inputTokens: 120_000, outputTokens: 1 };
    const longReply = { ...finishStep({ reply: "Paid in full. ".repeat(100) }), usage: nearlyFull };
    journal.play({
      models: { desk: [callStep("charge", { amount: 5 }), longReply] },
      tools: { charge: () => ({ receipt: "r-77" }) },
    });
    await desk.forward({ task: "Pay order 4711" }, { sessionId });

    const [summarising, answering] = [gate(), gate()];
    const reply = (call: ModelCall) => {
      if (isSummary(call)) return summarising.hold(textStep("An order was paid."));
      if (call.turn > 0) return finishStep({ reply: "Done" });
      return answering.hold(callStep("searchInput", { name: "history", text: "order 4711" }));
    };
    journal.play({ models: { desk: reply } });
    let run = outcomeOf(desk.forward({ task: "Which order was it?" }, { sessionId }));
    for (const held of [summarising, answering]) {
      await held.reached;
      if (survives !== "nothing") await stage.driver.kill();
      held.open();
      if (survives === "nothing") continue;
      await stage.driver.start("first");
      run = afterCrash(desk, survives, { sessionId }, run);
    }
    expect(await run).toEqual({ reply: "Done" });

    const calls = journal.modelCalls("desk");
    expect(calls.filter(isSummary)).toHaveLength(survives === "nothing" ? 1 : 2);
    const prompt = JSON.stringify(calls.at(-2)?.news);
    for (const text of ["Which order was it?", "Pay order 4711", "An order was paid.", "r-77"])
      expect(prompt).toContain(text);
    expect(prompt).not.toContain("Paid in full.");
    expect(resultsIn(calls.at(-1))).toEqual([expect.stringContaining("Pay order 4711")]);
    expect(journal.toolCalls("charge")).toEqual([]);
    expect((await desk.getSession(sessionId))?.usage.modelCalls).toBe(5);
  });
}
