import { callStep, errorStep, parallelStep, textStep } from "@agentc/core/testing";
import fc from "fast-check";
import { expect, it } from "vitest";
import { agents, filler, session } from "../support/compacting-agents.js";
import { promptText, smallModel, stating } from "../support/small-window.js";

const chars = fc.oneof({ weight: 8, arbitrary: fc.integer({ min: 30, max: 2500 }) }, fc.constant(30_000));
const round = fc.record({
  chars,
  /** The sizes of the results of each turn. */
  turns: fc.array(fc.array(chars, { minLength: 1, maxLength: 4 }), { maxLength: 6 }),
  ending: fc.constantFrom("answer", "answer", "answer", "error", "abort"),
  replacesLast: fc.constantFrom(false, false, false, true),
  isNewProcess: fc.boolean(),
});

it("no mix of sizes, failures, aborts and replaced rounds overflows a session or loses a payment", async () => {
  const refusal = fc.constantFrom(stating, () => "Input is too long.");
  const rounds = fc.array(round, { minLength: 6, maxLength: 16 });
  const property = fc.asyncProperty(rounds, refusal, fc.boolean(), async (plans, refusal, counts) => {
    let steps = [];
    const model = smallModel(3500, (request) => steps.shift()(request), { refusal, counts });
    const { say, fresh, agent } = session(agents.createDesk, model);
    const paid = new Set<number>();
    for (const [invoice, { chars, turns, ending, replacesLast, isNewProcess }] of plans.entries()) {
      const controller = new AbortController();
      const replaces = replacesLast && invoice > 0 ? invoice : undefined;
      if (replaces) paid.delete(invoice - 1);
      const reads = turns.map((sizes) =>
        parallelStep(...sizes.map((chars, page) => callStep("read", { page, chars }))),
      );
      const end = () =>
        ending === "error" ? errorStep("No") : (ending === "abort" && controller.abort()) || textStep("ok");
      steps = [...(turns.length > 0 ? [callStep("pay", { invoice }), ...reads] : []).map((step) => () => step), end];
      const options = { signal: controller.signal, ...(replaces && { replaces }) };
      const outcome = await say(filler(chars, `task-${invoice}-`), options, isNewProcess ? fresh() : agent).catch(
        ({ code }) => code,
      );
      expect(outcome).toEqual({ answer: { reply: "ok" }, error: "model-failed", abort: "aborted" }[ending]);
      if (turns.length > 0) paid.add(invoice);
      const prompt = promptText(model.seen.last);
      expect(prompt).toContain(`task-${invoice}-`);
      expect(prompt.match(/(?<=receipt-)\d+/g)?.map(Number) ?? []).toEqual([...paid]);
    }
    model.assertDone();
    expect(model.seen.refusals).toBeLessThanOrEqual(10);
  });
  await fc.assert(property, { seed: 14, numRuns: 10 * Number(process.env.PROPERTY_SCALE ?? 1) });
});
