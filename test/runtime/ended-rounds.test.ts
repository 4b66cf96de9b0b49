import { memoryStore } from "@agentc/core";
import { callStep, errorStep, textStep } from "@agentc/core/testing";
import { describe, expect, it } from "vitest";
import { metered } from "../support/metered-store.js";
import { loadAgents } from "../support/project.js";
import { failsWith, gate, held, scripted } from "../support/runs.js";

const desk = { signature: "say -> reply", functions: [{ name: "pay", description: "Pays.", signature: "->" }] };
const agents = await loadAgents({
  "agents/all.yaml": { name: "all", ...desk },
  "agents/recent.yaml": { name: "recent", historyRounds: 3, ...desk },
});

const down = errorStep("Down", { status: 529 });

/** One session, whose every round runs on a new agent object, as it would in another process. */
function session(create, store = memoryStore()) {
  const start = (say, steps, signal?: AbortSignal) => {
    const options = { store, maxRetries: 0, functions: { pay() {} } };
    const { agent, model } = scripted(create, { all: steps, recent: steps }, options);
    return { agent, model, run: agent.forward({ say }, { sessionId: "s", signal }) };
  };
  return {
    start,
    fail: (say, ...before) => failsWith(start(say, [...before, down]).run, "model-failed"),
    /** Completes a round, and gives each message that its last request held as one line. */
    async ask(say) {
      const { model, run } = start(say, [callStep("pay"), textStep("ok")]);
      await run;
      const lineOf = ({ content }) => content.map((part) => part.text?.replace(/<\/?say>|\n/g, "") ?? "").join("");
      return model.requests[1].prompt.slice(1).map(lineOf).filter(Boolean);
    },
  };
}

describe("an aborted round", () => {
  it.each([
    ["before any reply", []],
    ["after a call", [callStep("pay")]],
  ])("stays, marked as cancelled: %s", async (_when, before) => {
    const { start, ask } = session(agents.createAll);
    const hold = gate();
    const controller = new AbortController();
    const { run } = start("Pay invoice 17", [...before, held(hold, textStep("late"))], controller.signal);
    await hold.reached;
    controller.abort();
    await failsWith(run, "aborted");
    expect(await ask("Hello")).toEqual(["Pay invoice 17", expect.stringContaining("cancelled"), "Hello"]);
  });
});

describe("a failed round", () => {
  it("is left out, and not counted, if it had no reply", async () => {
    const { ask, fail, start } = session(agents.createRecent);
    for (const say of ["a", "b", "c"]) await ask(say);
    await fail("lost");
    await ask("d");
    for (let count = 0; count < 3; count++) await fail("e");
    expect(await ask("e")).toEqual(["b", "ok", "c", "ok", "d", "ok", "e"]);
    const { agent, run } = start("f", [textStep("ok")]);
    await run;
    expect(JSON.stringify((await agent.getSession("s")).messages)).toContain("lost");
  });

  it("stays, marked as failed, if it had one", async () => {
    const { ask, fail } = session(agents.createAll);
    await fail("first");
    await fail("Pay", callStep("pay"));
    expect(await ask("Hello")).toEqual(["Pay", expect.stringContaining("error"), "Hello"]);
  });

  it("is part of the history once it has been carried on", async () => {
    const { ask, start } = session(agents.createRecent);
    const { agent, run } = start("a", [down, textStep("ok")]);
    await failsWith(run, "model-failed");
    await agent.resume({ sessionId: "s" });
    expect(await ask("b")).toEqual(["a", "ok", "b"]);
  });

  it("costs later rounds no more reads for a longer outage, or a longer session", async () => {
    const recordsRead = async (rounds) => {
      const { store, meter } = metered(memoryStore());
      const { ask, fail } = session(agents.createRecent, store);
      for (let count = 0; count < rounds; count++) await ask("a");
      for (let count = 0; count < rounds; count++) await fail("b");
      meter.reset();
      await ask("b");
      await ask("c");
      return meter.recordsRead;
    };
    expect(await recordsRead(60)).toBe(await recordsRead(10));
  });
});
