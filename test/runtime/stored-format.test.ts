import { copyFileSync } from "node:fs";
import { join } from "node:path";
import { sqliteStore } from "@agentc/core/sqlite";
import { errorStep, finishStep } from "@agentc/core/testing";
import { afterAll, expect, it } from "vitest";
import { frozen, frozenDesk, frozenJson, itOpensFrozenSessions, repliesTo } from "../support/frozen-sessions.js";
import { tempFolder } from "../support/project.js";
import { pauseOf, userText } from "../support/runs.js";
import { collect, types } from "../support/watching.js";

const file = join(tempFolder(), "sessions.db");
copyFileSync(frozen("sessions.db"), file);
const store = sqliteStore(file);
afterAll(() => store.close());

it.each(frozenJson("views.json"))("shows the session $sessionId whole", async (view) => {
  expect(await frozenDesk(store).agent.getSession(view.sessionId, { scope: "acme" })).toMatchObject(view);
});

it.each(frozenJson("views.json"))("gives the rounds of $sessionId, which has no times or log", async (view) => {
  const { agent } = frozenDesk(store);
  const { rounds, messages } = await agent.getSession(view.sessionId, { scope: "acme" });
  expect(rounds.at(-1).status).toBe(view.status);
  expect(rounds.at(-1).output).toEqual(view.output);
  expect(JSON.stringify(rounds)).not.toMatch(/startedAt|endedAt/);
  const made = messages
    .flatMap(({ content }) => content)
    .filter(({ type, toolName }) => type === "tool-call" && toolName !== "__finish__");
  expect(rounds.flatMap(({ calls }) => calls)).toMatchObject(made.map(({ input }) => ({ arguments: input })));
  const ending = { completed: "finish", terminated: "aborted", paused: "paused", failed: "failed" }[view.status];
  if (ending && view.agent === "desk")
    expect(types(await collect(agent.watch(view.sessionId, { scope: "acme" })))).toEqual([ending]);
});

itOpensFrozenSessions(store);

it("compacts a session of format 1 that its model refuses, and lists the calls of which it has no record", async () => {
  const { agent, model } = frozenDesk(store, [
    errorStep("prompt is too long"),
    finishStep({ notes: "n", answer: "a" }),
  ]);
  const question = "Once more. ".repeat(30);
  expect(await agent.forward({ question }, { sessionId: "finished", scope: "acme" })).toEqual({ answer: "a" });
  expect(userText(model.requests.at(-1))).toMatch(/scripted summary.*\nexport\(.*Once more/s);
  model.assertDone();
});

it("resumes a paused run from its state", async () => {
  const state = frozenJson("paused-state.json");
  const { agent, refund } = frozenDesk(undefined);
  const { requests } = await pauseOf(agent.resume({ state }));
  expect(await agent.resume({ state, ...repliesTo(requests) })).toEqual({ answer: "done" });
  expect(refund).toHaveBeenCalledTimes(1);
});
