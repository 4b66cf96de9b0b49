import { callStep, finishStep, parallelStep, spawnStep } from "@agentc/core/testing";
import { expect, test, vi } from "vitest";
import { gate } from "../../support/runs.js";
import { companionStep, newId, PATIENTLY, resultsIn, type Stage } from "./helpers.js";

const task = { task: "Review the draft" };
const done = finishStep({ reply: "Done" });
const [pass, fail] = [finishStep({ verdict: "pass" }), finishStep({ verdict: "fail" })];
const spawnCritic = (name: string) => spawnStep("critic", { name, input: { draft: "First draft" } });
const spawnResearcher = spawnStep("researcher", { name: "r", initialMessage: "Tides" });
const verdictOf = (name: string, verdict: string) => ({ name, status: "completed", output: { verdict } });

export function persistentScenarios(stage: Stage) {
  const resultsAt = (turn: number) => resultsIn(stage.journal.modelCalls("coordinator")[turn]);

  test("a blocking spawn returns the child's output, and the child has a session", async () => {
    const { journal, coordinator } = stage;
    journal.play({ models: { coordinator: [spawnCritic("c"), done], critic: [pass] } });
    const sessionId = newId();
    await coordinator.forward(task, { sessionId });
    expect(resultsAt(1)).toEqual([verdictOf("c", "pass")]);
    const child = {
      sessionId: `${sessionId}-agent-c`,
      agent: "critic",
      status: "completed",
      output: { verdict: "pass" },
    };
    expect(await coordinator.getSession(sessionId)).toMatchObject({ children: [child] });
    expect(await coordinator.getSession(child.sessionId)).toMatchObject(child);
  });

  test("two named children are listed", async () => {
    const { journal, coordinator } = stage;
    const spawns = parallelStep(spawnCritic("kind"), spawnCritic("harsh"));
    journal.play({
      models: { coordinator: [spawns, companionStep("listChildren"), done], kind: [pass], harsh: [fail] },
    });
    await coordinator.forward(task, { sessionId: newId() });
    expect(resultsAt(1)).toEqual([verdictOf("kind", "pass"), verdictOf("harsh", "fail")]);
    const children = ["kind", "harsh"].map((name) => ({ name, agent: "critic", status: "completed" }));
    expect(resultsAt(2)).toEqual([{ children }]);
  });

  test("terminating a completed child keeps its result", async () => {
    const { journal, coordinator } = stage;
    const terminate = companionStep("terminateChild", { name: "c" });
    journal.play({ models: { coordinator: [spawnCritic("c"), terminate, done], critic: [pass] } });
    const sessionId = newId();
    await coordinator.forward(task, { sessionId });
    expect(resultsAt(2)).toEqual([{ name: "c", terminated: false, status: "completed" }]);
    expect(await coordinator.getSession(sessionId)).toMatchObject({ children: [verdictOf("c", "pass")] });
  });

  test("a non-blocking child outlives the round, and its result arrives once", async () => {
    const { journal, coordinator } = stage;
    const research = gate();
    journal.play({
      models: {
        coordinator: [spawnResearcher, done, companionStep("listChildren"), done],
        researcher: [() => research.hold(finishStep({ findings: ["The moon pulls"] }))],
      },
    });
    const sessionId = newId();
    await coordinator.forward(task, { sessionId });
    expect(resultsAt(1)).toEqual([{ name: "r", status: "spawned" }]);
    research.open();
    const child = () => coordinator.getSession(`${sessionId}-agent-r`);
    await vi.waitFor(async () => expect(await child()).toMatchObject({ status: "completed" }), PATIENTLY);
    await coordinator.forward(task, { sessionId });
    const heard = journal
      .modelCalls("coordinator")
      .map(({ news }) => JSON.stringify(news).split("The moon pulls").length - 1);
    expect(heard).toEqual([0, 0, 1, 0]);
  });

  test("a wait that times out leaves the child running", async () => {
    const { journal, coordinator } = stage;
    const research = gate();
    const waitOn = () => {
      research.open();
      return companionStep("waitForResult", { name: "r", timeoutMs: 600_000 });
    };
    journal.play({
      models: {
        coordinator: [spawnResearcher, companionStep("waitForResult", { name: "r", timeoutMs: 50 }), waitOn, done],
        researcher: [() => research.hold(finishStep({ findings: ["Late"] }))],
      },
    });
    await coordinator.forward(task, { sessionId: newId() });
    expect(resultsAt(2)).toEqual([{ name: "r", status: "running", timedOut: true }]);
    expect(resultsAt(3)).toEqual([{ name: "r", status: "completed", output: { findings: ["Late"] } }]);
  });

  test.for([
    ["spawnAgent", spawnStep("critic", { name: "c", initialMessage: "Second draft" })],
    [
      "sendMessage and waitForResult",
      parallelStep(
        companionStep("sendMessage", { name: "c", message: "Second draft" }),
        companionStep("waitForResult", { name: "c" }),
      ),
    ],
  ] as const)("the critic is consulted again by %s, with both rounds kept", async ([, again]) => {
    const { journal, coordinator } = stage;
    journal.play({ models: { coordinator: [spawnCritic("c"), again, done], critic: [fail, pass] } });
    const sessionId = newId();
    await coordinator.forward(task, { sessionId });
    expect([resultsAt(1)?.at(-1), resultsAt(2)?.at(-1)]).toEqual([verdictOf("c", "fail"), verdictOf("c", "pass")]);
    const critic = await coordinator.getSession(`${sessionId}-agent-c`);
    expect(critic?.output).toEqual({ verdict: "pass" });
    expect(JSON.stringify(critic?.messages)).toMatch(/First draft.*Second draft/);
  });

  test("a finished typed agent continues, and has no companion tools unless it declares children", async () => {
    const { journal, desk } = stage;
    journal.play({
      models: { desk: [finishStep({ reply: "One", total: 1 }), callStep("lookUp", { key: "7" }), done] },
      tools: { lookUp: () => ({ text: "Order 7" }) },
    });
    const sessionId = newId();
    expect(await desk.forward(task, { sessionId })).toEqual({ reply: "One", total: 1 });
    expect(await desk.forward(task, { sessionId })).toEqual({ reply: "Done" });
    const [first, second] = journal.modelCalls("desk");
    expect(second?.news).toMatchObject([{ role: "tool", content: [{ toolName: "__finish__" }] }, { role: "user" }]);
    expect(first?.tools).toContain("lookUp");
    expect(first?.tools.filter((name) => name.startsWith("companion"))).toEqual([]);
  });
}
