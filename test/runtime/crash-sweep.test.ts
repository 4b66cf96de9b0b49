import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { memoryStore } from "@agentc/core";
import { sqliteStore } from "@agentc/core/sqlite";
import { callStep, parallelStep, spawnStep, textStep } from "@agentc/core/testing";
import { afterAll, expect, it } from "vitest";
import { loadAgents } from "../support/project.js";
import { gate, lastValues, processView, scripted, userText } from "../support/runs.js";

const worker = (name, tool) => ({
  name,
  description: "Works.",
  signature: "task -> result",
  functions: [{ description: "Acts.", signature: "-> receipt:string", ...tool }],
});

const agents = await loadAgents({
  "agents/boss.yaml": {
    name: "boss",
    signature: "goal -> answer",
    functions: [{ agent: "payer" }],
    persistentAgents: [{ agent: "mailer" }, { agent: "scout", mode: "non-blocking" }],
  },
  "agents/payer.yaml": worker("payer", { name: "pay", approval: "required" }),
  "agents/mailer.yaml": worker("mailer", { name: "mail" }),
  "agents/scout.yaml": worker("scout", { name: "look", idempotent: true }),
});

const callThenReport = (tool) => (request) =>
  request.prompt.length === 2 ? callStep(tool) : textStep(lastValues(request)[0].receipt);

const scripts = {
  payer: callThenReport("pay"),
  mailer: callThenReport("mail"),
  scout: callThenReport("look"),
  boss(request) {
    const spawn = (agent) => spawnStep(agent, { name: agent, initialMessage: "go" });
    if (request.prompt.length === 2)
      return parallelStep(callStep("payer", { task: "go" }), spawn("mailer"), spawn("scout"));
    const notices = userText(request).match(/"result":"\w+"/g) ?? [];
    return textStep(JSON.stringify([lastValues(request), notices]));
  },
};

const EXPECTED = JSON.stringify([
  [
    { result: "pay" },
    { name: "mailer", status: "completed", output: { result: "mail" } },
    { name: "scout", status: "spawned" },
  ],
  ['"result":"look"'],
]);

/** Runs the scenario with a crash at one commit, and a second process that takes it to its end. */
async function scenario(store, sessionId, crashAt, when) {
  const acted = [];
  const stored = new Set();
  const died = gate();
  let commits = 0;
  const first = processView(store, async (commit, write) => {
    const isFatal = ++commits === crashAt;
    const result = isFatal && when === "before" ? undefined : await write();
    if (result)
      for (const [, tool] of JSON.stringify(commit.records).matchAll(/receipt\\":\\"(\w+)/g)) stored.add(tool);
    if (isFatal) await first.die().then(() => died.open());
    return result;
  });
  const start = (over, isDead) => {
    const act = (tool) => (_args, ctx) => {
      if (!isDead()) acted.push({ tool, key: ctx.idempotencyKey, repeatsFinished: stored.has(tool) });
      return { receipt: tool };
    };
    const bindings = {
      payer: { functions: { pay: act("pay") } },
      mailer: { functions: { mail: act("mail") } },
      scout: { functions: { look: act("look") } },
    };
    return scripted(agents.createBoss, scripts, { store: over, agents: bindings }).agent;
  };
  // As an operator would: approve, and look up whether a call that was cut off had acted.
  const decide = ({ kind, function: tool, idempotencyKey }) =>
    kind === "approval" || (acted.some(({ key }) => key === idempotencyKey) ? { result: { receipt: tool } } : "retry");
  const toTheEnd = async (agent, run) => {
    try {
      return await run;
    } catch (error) {
      if (error.code !== "input-required") throw error;
      const decisions = Object.fromEntries(error.requests.map((request) => [request.id, decide(request)]));
      return toTheEnd(agent, agent.resume({ sessionId, decisions }));
    }
  };
  const forward = (agent) => toTheEnd(agent, agent.forward({ goal: "g" }, { sessionId, requestId: "r" }));
  const output = await Promise.race([forward(start(first.store, first.isDead)), died.wait()]);
  const second = start(store, () => false);
  return { output: output ?? (await forward(second)), acted, commits, session: await second.getSession(sessionId) };
}

const folder = mkdtempSync(join(tmpdir(), "agentc-sweep-"));
const sqlite = sqliteStore(join(folder, "sessions.db"));
afterAll(async () => {
  await sqlite.close();
  rmSync(folder, { recursive: true });
});

it.each([
  ["memory", memoryStore()],
  ["SQLite", sqlite],
])("survives a crash before and after every commit, on %s", async (_name, store) => {
  const { commits } = await scenario(store, "whole", 0, "never");
  expect(commits).toBeGreaterThan(8);
  for (let crashAt = 1; crashAt <= commits; crashAt++) {
    for (const when of ["before", "after"]) {
      const place = `${when}-${crashAt}`;
      const { output, acted, session } = await scenario(store, place, crashAt, when);
      expect(output, place).toEqual({ answer: EXPECTED });
      expect(
        acted.filter(({ repeatsFinished }) => repeatsFinished),
        place,
      ).toEqual([]);
      expect(
        acted
          .map(({ tool }) => tool)
          .filter((tool) => tool !== "look")
          .sort(),
        place,
      ).toEqual(["mail", "pay"]);
      expect(new Set(acted.map(({ key }) => key)).size, place).toBe(3);
      expect(session.usage.modelCalls, place).toBe(8);
    }
  }
});
