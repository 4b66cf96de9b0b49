import { readdirSync, readFileSync } from "node:fs";
import { callStep, finishStep, parallelStep, textStep } from "@agentc/core/testing";
import { expect, it, vi } from "vitest";
import { loadAgents } from "./project.js";
import { lastValues, pauseOf, requestsOf, scripted } from "./runs.js";

export const frozen = (file: string) => new URL(`../fixtures/sessions-v1/${file}`, import.meta.url);
export const frozenJson = (file: string) => JSON.parse(readFileSync(frozen(file), "utf8"));

const sources = readdirSync(frozen("agents")).map((name) => [`agents/${name}`, readFileSync(frozen(`agents/${name}`))]);
const agents = await loadAgents(Object.fromEntries(sources));
const done = finishStep({ notes: "n", answer: "done" });

export function frozenDesk(store, desk = [done]) {
  const refund = vi.fn(() => ({ receipt: "r1" }));
  const options = { store, functions: { export: vi.fn() }, agents: { clerk: { functions: { refund } } } };
  return { refund, ...scripted(agents.createDesk, { desk, clerk: () => textStep("handled") }, options) };
}

export function repliesTo([approval, question]) {
  return { decisions: { [approval.id]: true }, answers: { [question.id]: "card" } };
}

/** What any store that was loaded from the frozen files must be able to do. */
export function itOpensFrozenSessions(store) {
  const at = (sessionId) => ({ sessionId, scope: "acme" });

  it("continues a finished session, with its child, its reasoning, its kept result and its request", async () => {
    const again = parallelStep(
      callStep("searchInput", { name: "result-1", text: "last row" }),
      callStep("companion.sendMessage", { name: "anna", message: "More" }),
      callStep("companion.waitForResult", { name: "anna" }),
    );
    const { agent, model } = frozenDesk(store, [again, done]);
    expect(
      await agent.forward({ question: "Can I have a refund?" }, { ...at("finished"), requestId: "first" }),
    ).toEqual({
      answer: "Grüße 👋",
    });
    await agent.forward({ question: "q" }, at("finished"));
    expect((await agent.getSession("finished", at())).messages[1].content[0].providerOptions).toEqual({
      anthropic: { signature: "signed" },
    });
    expect(lastValues(model.requests.at(-1))).toMatchObject([
      expect.stringContaining("last row"),
      {},
      { output: { result: "handled" } },
    ]);
    expect(requestsOf(model, "anna")[0].prompt).toHaveLength(4);
  });

  it("resumes a paused session", async () => {
    const { agent, refund } = frozenDesk(store);
    const { pending } = await agent.getSession("paused", at());
    expect(await agent.resume({ ...at("paused"), ...repliesTo(pending) })).toEqual({ answer: "done" });
    expect(refund.mock.calls.map(([args]) => args)).toEqual([{ amount: 5, tenant: "acme" }]);
  });

  it("recovers a crashed session", async () => {
    const { agent } = frozenDesk(store);
    const { requests } = await pauseOf(agent.resume(at("crashed")));
    expect(requests).toMatchObject([{ kind: "outcome-unknown", function: "export" }]);
    expect(await agent.resume({ ...at("crashed"), decisions: { [requests[0].id]: { error: "Lost" } } })).toEqual({
      answer: "done",
    });
  });
}
