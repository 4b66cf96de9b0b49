import { callStep, errorStep, parallelStep, spawnStep, textStep } from "@agentc/core/testing";
import { describe, expect, it } from "vitest";
import { after, boss, companion, done, judge, research, send, verdict, wait } from "../support/companions.js";
import {
  errorResult,
  gate,
  held,
  lastResults,
  lastValues,
  requestsOf,
  toolNames,
  untilStatus,
  userText,
} from "../support/runs.js";

describe("companion tools", () => {
  it("come only with persistentAgents, and waitForResult only where it can be used", async () => {
    const { run, model } = boss({
      boss: [spawnStep("manager", { initialMessage: "m" }), judge(), done],
      manager: [done],
      critic: [verdict(true)],
    });
    await run();
    const companions = (name) => toolNames(requestsOf(model, name)[0]).filter((tool) => tool.startsWith("companion__"));
    expect(companions("boss")).toEqual(
      ["spawnAgent", "sendMessage", "waitForResult", "listChildren", "getChildStatus", "terminateChild"].map(
        (tool) => `companion__${tool}`,
      ),
    );
    expect(companions("manager-1")).toEqual(companions("boss").filter((tool) => !tool.endsWith("waitForResult")));
    expect(companions("judge")).toEqual([]);
  });

  it("return a blocking child's output inline, and store it", async () => {
    const { run, agent, saw, notices } = boss({ boss: [judge(), done], critic: [verdict(true)] });
    await run();
    expect(saw(1)).toEqual([{ name: "judge", status: "completed", output: { passed: true } }]);
    expect(notices()).toEqual([]);
    const child = { sessionId: "s-agent-judge", agent: "critic", status: "completed", output: { passed: true } };
    expect((await agent.getSession("s")).children).toEqual([{ ...child, name: "judge" }]);
    expect(await agent.getSession("s-agent-judge")).toMatchObject({ ...child, usage: { modelCalls: 1 } });
  });

  it("list two children that ran at once on their own scripts", async () => {
    const { run, saw } = boss({
      boss: [
        parallelStep(research("a"), research("b"), wait("a"), wait("b")),
        callStep("companion.listChildren"),
        done,
      ],
      a: [callStep("dig"), textStep("from a")],
      b: [textStep("from b")],
    });
    await run();
    expect(
      saw(1)
        .slice(2)
        .map((result) => result.output),
    ).toEqual([{ findings: "from a" }, { findings: "from b" }]);
    expect(saw(2)).toEqual([
      { children: ["a", "b"].map((name) => ({ name, agent: "researcher", status: "completed" })) },
    ]);
  });

  it("keep a completed child's result when it is terminated", async () => {
    const { run, saw } = boss({
      boss: [judge(), parallelStep(companion("terminateChild", "judge"), companion("getChildStatus", "judge")), done],
      critic: [verdict(true)],
    });
    await run();
    expect(saw(2)).toEqual([
      { name: "judge", terminated: false, status: "completed" },
      { name: "judge", agent: "critic", status: "completed", output: { passed: true } },
    ]);
  });

  it("report a non-blocking child's result later, once", async () => {
    const hold = gate();
    const { run, agent, saw, notices } = boss({
      boss: [research("r"), done, wait("r"), done],
      researcher: [held(hold, textStep("found"))],
    });
    await run();
    expect(saw(1)).toEqual([{ name: "r", status: "spawned" }]);
    expect((await agent.getSession("s")).children).toMatchObject([{ status: "running" }]);
    hold.open();
    await untilStatus(agent, "s-agent-r", "completed");
    await run();
    expect(notices()).toEqual([expect.stringContaining('{"findings":"found"}')]);
  });

  it("send no notice for a result that a wait has taken", async () => {
    const hold = gate();
    const { run, agent, saw, notices } = boss({
      boss: [research("r"), held(hold, wait("r")), done],
      researcher: [after(hold, textStep("found"))],
    });
    const running = run();
    await untilStatus(agent, "s-agent-r", "completed");
    hold.open();
    await running;
    expect(saw(2)).toEqual([{ name: "r", status: "completed", output: { findings: "found" } }]);
    expect(notices()).toEqual([]);
  });

  it("leave a child running when a wait times out", async () => {
    const { run, agent, saw } = boss({
      boss: [research("r"), wait("r", { timeoutMs: 5 }), done],
      researcher: [held(gate(), done)],
    });
    await run();
    expect(saw(2)).toEqual([{ name: "r", status: "running", timedOut: true }]);
    expect(await agent.abort("s-agent-r")).toBe(true);
    expect(await agent.getSession("s")).toMatchObject({ status: "completed", children: [{ status: "terminated" }] });
  });

  it.each([
    ["a wrong input", spawnStep("critic", { input: { draft: "d", round: "one" } }), "round must be an integer"],
    ["a message where a typed input is needed", spawnStep("critic", { initialMessage: "look" }), "typed `input`"],
    ["no task", spawnStep("researcher"), "typed `input`"],
    ["an agent that is not its own", spawnStep("boss", { initialMessage: "x" }), "agent must be"],
    ["an unknown child", send("nobody", "hi"), "no child of that name"],
    ...["a/b", "..", "__proto__", "x".repeat(10_000)].map((name) => [
      `the name ${name.slice(0, 9)}`,
      research(name),
      "name must",
    ]),
  ])("refuse %s", async (_name, step, text) => {
    const { run, agent, model } = boss({ boss: [step, done] });
    await run();
    expect(lastResults(model.requests[1])).toEqual([errorResult(text)]);
    expect((await agent.getSession("s")).children).toEqual([]);
  });
});

describe("a child that is consulted again", () => {
  it.each([
    ["by a typed spawn", [spawnStep("critic", { name: "judge", input: { draft: "v2", round: 2 } })]],
    ["by a spawn with a follow-up", [spawnStep("critic", { name: "judge", initialMessage: "v2" })]],
    ["by a message and then a wait", [send("judge", "v2"), wait("judge")]],
    ["by a message and a wait in one reply", [parallelStep(send("judge", "v2"), wait("judge"))]],
  ])("%s keeps both rounds and gives a fresh verdict", async (_name, again) => {
    const { run, agent, model, saw } = boss({
      boss: [judge(), ...again, done],
      critic: [verdict(false), verdict(true)],
    });
    await run();
    expect(saw(-1).at(-1)).toEqual({ name: "judge", status: "completed", output: { passed: true } });
    const second = requestsOf(model, "judge")[1];
    expect(second.prompt.map((message) => message.role).join()).toBe("system,user,assistant,tool,assistant,user");
    expect(userText(second)).toMatch(/v1[\s\S]*v2/);
    expect((await agent.getSession("s")).children).toHaveLength(1);
    model.assertDone();
  });

  it("has fresh turns in each round", async () => {
    const five = (steps) => Array.from({ length: 5 }, () => steps).flat();
    const { run, model } = boss({ boss: [...five([judge()]), done], critic: five([callStep("nope"), verdict(true)]) });
    await run();
    expect(
      requestsOf(model, "boss")
        .slice(1)
        .map((request) => lastValues(request)[0].status),
    ).toEqual(five(["completed"]));
  });

  it("does not show an earlier output after a round that failed, and then starts anew", async () => {
    const { run, model, saw } = boss({
      boss: [judge(), judge(), parallelStep(companion("getChildStatus", "judge"), send("judge", "hi")), judge(), done],
      critic: [verdict(true), errorStep("Refused"), verdict(false)],
    });
    await run();
    expect(lastResults(requestsOf(model, "boss")[2])).toEqual([errorResult("Refused")]);
    expect(saw(3)).toEqual([
      { name: "judge", agent: "critic", status: "failed" },
      expect.stringContaining("is failed"),
    ]);
    expect(requestsOf(model, "judge")[2].prompt).toHaveLength(2);
  });

  it("cannot change agent", async () => {
    const { run, saw } = boss({ boss: [judge(), research("judge"), done], critic: [verdict(true)] });
    await run();
    expect(saw(2)[0]).toContain("cannot change agent");
  });
});
