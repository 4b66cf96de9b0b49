import { memoryStore } from "@agentc/core";
import { callStep, errorStep, parallelStep, spawnStep, textStep } from "@agentc/core/testing";
import { describe, expect, it } from "vitest";
import {
  after,
  boss,
  companion,
  done,
  goal,
  judge,
  opening,
  research,
  send,
  verdict,
  wait,
} from "../support/companions.js";
import { loadAgents } from "../support/project.js";
import {
  errorResult,
  eventLog,
  failsWith,
  gate,
  held,
  lastResults,
  lastValues,
  pauseOf,
  processView,
  requestsOf,
  scripted,
  untilStatus,
  userText,
} from "../support/runs.js";

describe("races", () => {
  it("make one child of two spawns with one name", async () => {
    const { run, saw } = boss({ boss: [parallelStep(judge(), judge()), done], critic: [verdict(true)] });
    await run();
    expect(saw(1)).toEqual([
      expect.objectContaining({ status: "completed" }),
      expect.stringContaining("already running"),
    ]);
  });

  it("give unnamed children free names, across a restart", async () => {
    const store = memoryStore();
    const researcher = () => done;
    const first = boss(
      { boss: [research("researcher-2"), parallelStep(research(), research()), done], researcher },
      { store },
    );
    await first.run();
    await boss({ boss: [research(), done], researcher }, { store }).run();
    const { children } = await first.agent.getSession("s");
    expect(children.map((child) => child.name)).toEqual([
      "researcher-2",
      "researcher-1",
      "researcher-3",
      "researcher-4",
    ]);
  });

  it("hold the children limit over 100 spawns", async () => {
    const { run, agent } = boss({ boss: [parallelStep(...Array(100).fill(research())), done], researcher: () => done });
    await run();
    expect((await agent.getSession("s")).children).toHaveLength(64);
  });

  it("let a running child read its mail between turns", async () => {
    const hold = gate();
    const { run, model } = boss(
      {
        boss: [research("r"), after(hold, send("r", "also coffee")), opening(hold, wait("r")), done],
        researcher: [callStep("dig"), done],
      },
      { dig: hold.wait },
    );
    await run();
    expect(userText(requestsOf(model, "r")[1])).toContain("also coffee");
    model.assertDone();
  });

  it("open another round for mail that lands during the last turn, and report both rounds once", async () => {
    const hold = gate();
    const log = eventLog();
    const { run, saw, notices } = boss({
      boss: [research("r"), after(hold, parallelStep(send("r", "more"), wait("r"))), done],
      researcher: [held(hold, textStep("old")), (request) => textStep(`new: ${request.prompt.at(-1).content[0].text}`)],
    });
    await run({ onEvent: (event) => log.onEvent(event) && event.name === "companion.waitForResult" && hold.open() });
    expect(saw(2)[1].output).toEqual({ findings: expect.stringContaining("new: <message>\nmore\n</message>") });
    expect(notices()).toEqual([expect.stringContaining('"old"')]);
    expect(log.of("child-finish")).toHaveLength(2);
  });

  it.each([
    ["terminate wins over a model call", "model", { terminated: true, status: "terminated" }],
    ["a finish wins, even while onComplete runs", "hook", { terminated: false, status: "completed" }],
  ])("tell one story when %s", async (_name, where, expected) => {
    const hold = gate();
    const log = eventLog();
    const { run, agent, saw } = boss(
      {
        boss: [research("r"), after(hold, companion("terminateChild", "r")), opening(hold, done)],
        researcher: [where === "model" ? held(hold, done) : done],
      },
      { researcher: { onComplete: hold.wait } },
    );
    await run(log);
    expect(saw(2)).toEqual([{ name: "r", ...expected }]);
    expect(log.of("child-finish").map((event) => event.status)).toEqual([expected.status]);
    expect((await agent.getSession("s-agent-r")).status).toBe(expected.status);
  });

  it("leave a new child untouched by the late tool of a terminated one with its name", async () => {
    const [oldTool, newModel] = [gate(), gate()];
    const { run, agent } = boss(
      {
        boss: [
          research("r"),
          after(oldTool, parallelStep(companion("terminateChild", "r"), research("r"))),
          () => newModel.reached.then(oldTool.open).then(() => wait("r", { timeoutMs: 10 })),
          opening(newModel, wait("r")),
          done,
        ],
        researcher: [callStep("dig"), held(newModel, textStep("new"))],
      },
      { dig: oldTool.wait },
    );
    await run();
    const child = await agent.getSession("s-agent-r");
    expect(child.output).toEqual({ findings: "new" });
    expect(child.messages.map((message) => message.role)).toEqual(["user", "assistant"]);
  });

  it("start no child and no call when an abort lands between a reply and its commit", async () => {
    const controller = new AbortController();
    const { store } = processView(memoryStore(), (commit, write) => {
      if (commit.childIds.length > 0) controller.abort();
      return write();
    });
    const { run, model } = boss({ boss: [research("r")] }, { store });
    await failsWith(run({ signal: controller.signal }), "aborted");
    expect(model.requests).toHaveLength(1);
  });

  it("refuse a child whose id another session holds, and a session on a child's id", async () => {
    const { run, agent, saw } = boss({
      boss: [done, parallelStep(judge("taken"), judge()), done],
      critic: [verdict(true)],
    });
    await run({ sessionId: "s-agent-taken" });
    await run();
    expect(saw(-1)).toEqual([expect.stringContaining("Pick another name"), expect.objectContaining({ name: "judge" })]);
    expect((await agent.getSession("s-agent-taken")).agent).toBe("boss");
    await failsWith(run({ sessionId: "s-agent-judge" }), "session-mismatch");
    await failsWith(agent.resume({ sessionId: "s-agent-judge" }), "session-mismatch");
    await failsWith(agent.deleteSession("s-agent-judge"), "session-mismatch");
  });

  it("give each child its own children, and refuse an id that a grandchild holds", async () => {
    const manage = (name) => spawnStep("manager", { name, initialMessage: "m" });
    const delegate = (name) => [research(name), callStep("companion.listChildren"), done];
    const { run, model, saw } = boss({
      boss: [parallelStep(manage("m1"), manage("m2")), research("m1-agent-x"), done],
      m1: delegate("x"),
      m2: delegate("y"),
      researcher: () => done,
    });
    await run();
    const listed = (name) => lastValues(requestsOf(model, name)[2])[0].children.map((child) => child.name);
    expect([listed("m1"), listed("m2")]).toEqual([["x"], ["y"]]);
    expect(saw(-1)[0]).toContain("Pick another name");
  });
});

describe("a parent's end", () => {
  it.each([
    ["finishes without a sessionId", done, undefined],
    ["fails", errorStep("Refused"), "s"],
  ])("terminates its children when it %s", async (_name, last, sessionId) => {
    const hold = gate();
    const finishLater = (request) => hold.reached.then(() => (typeof last === "function" ? last(request) : last));
    const { run } = boss(
      { boss: [research("r"), finishLater], researcher: [callStep("dig")] },
      { dig: (_args, ctx) => hold.wait(ctx.signal) },
    );
    await Promise.allSettled([run({ sessionId })]);
    expect((await hold.reached).aborted).toBe(true);
  });

  it("leaves a child running that blocks no round, in any process, and whose result another process can wait for", async () => {
    const store = memoryStore();
    const hold = gate();
    await boss({ boss: [research("r"), done], researcher: [held(hold, textStep("found"))] }, { store }).run();
    const other = boss({ boss: [done, wait("r"), done] }, { store });
    await other.run();
    await other.run({ onEvent: (event) => event.type === "tool-call" && hold.open() });
    expect(other.saw(-1)[0].output).toEqual({ findings: "found" });
  });

  it("never reruns a dead background child's call with arguments that a deploy has made invalid", async () => {
    const release = (signature) =>
      loadAgents({
        "agents/boss.yaml": {
          name: "boss",
          signature: "goal -> answer",
          persistentAgents: [{ agent: "researcher", mode: "non-blocking", awaitable: true }],
        },
        "agents/researcher.yaml": {
          name: "researcher",
          description: "Researches.",
          signature: "topic -> findings",
          functions: [{ name: "dig", description: "Digs.", signature, idempotent: true }],
        },
      });
    const store = memoryStore();
    const deploy = async (signature, scripts, dig) =>
      scripted((await release(signature)).createBoss, scripts, {
        store,
        agents: { researcher: { functions: { dig } } },
      });
    const hold = gate();
    const before = await deploy(
      "depth:string ->",
      { boss: [research("r"), done], researcher: [callStep("dig", { depth: "deep" })] },
      hold.wait,
    );
    await before.agent.forward(goal, { sessionId: "s" });
    await hold.reached;
    await before.agent.close();
    const { agent, model } = await deploy("depth:number ->", { boss: [wait("r"), done], researcher: [done] }, () => {});
    await agent.forward(goal, { sessionId: "s" });
    expect(lastResults(requestsOf(model, "r")[0])).toEqual([errorResult("depth must be a number")]);
  });

  it("leaves a child's question pending, to be answered between rounds", async () => {
    const hold = gate();
    const { run, agent } = boss({
      boss: [research("r"), done, textStep("second")],
      researcher: [
        held(hold, callStep("askClarification", { question: "Green?" })),
        (request) => textStep(lastValues(request)[0].answer),
      ],
    });
    await run();
    hold.open();
    await untilStatus(agent, "s-agent-r", "paused");
    expect(await run()).toEqual({ answer: "second" });
    const { pending } = await agent.getSession("s");
    expect(pending).toMatchObject([{ path: ["boss", "r"], question: "Green?" }]);
    expect(await agent.resume({ sessionId: "s", answers: { [pending[0].id]: "Black" } })).toEqual({ answer: "second" });
    await untilStatus(agent, "s-agent-r", "completed");
    expect((await agent.getSession("s-agent-r")).output).toEqual({ findings: "Black" });
  });

  it("does not let a wait's timeout hide a child's question", async () => {
    const { run, agent, saw } = boss({
      boss: [research("r"), wait("r", { timeoutMs: 3_600_000 }), done],
      researcher: [callStep("askClarification", { question: "Green?" }), done],
    });
    const { requests } = await pauseOf(run());
    await agent.resume({ sessionId: "s", answers: { [requests[0].id]: "Yes" } });
    expect(saw(-1)[0].status).toBe("completed");
  });
});
