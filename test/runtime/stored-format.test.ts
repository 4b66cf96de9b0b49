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

it("knows which arguments of an open call the host had filled", async () => {
  const { requests } = await pauseOf(frozenDesk(undefined).agent.resume({ state: frozenJson("paused-state.json") }));
  expect(requests[0]).toMatchObject({ arguments: { amount: 5, tenant: "acme" }, filled: ["tenant"] });
});

it("lists the calls that an open round had made, if it then fails", async () => {
  const state = frozenJson("paused-state.json");
  const { root } = state.session.settings;
  const exported = { toolCallId: "call_0", toolName: "export" };
  const refused = { toolCallId: "call_1", toolName: "export" };
  const results = [
    { ...exported, type: "tool-result", output: { type: "json", value: { rows: "1" } } },
    { ...refused, type: "tool-result", output: { type: "error-text", value: "Invalid arguments: x is not known" } },
  ];
  // A turn before the frozen one, as format 1 wrote it.
  const made = [exported, refused].map((call) => ({ ...call, type: "tool-call", input: {} }));
  state.messages[`${root}/3`] = state.messages[`${root}/1`];
  state.messages[`${root}/1`] = { round: 1, message: { role: "assistant", content: made } };
  state.messages[`${root}/2`] = { round: 1, message: { role: "tool", content: results } };
  state.threads[root].messageCount = 4;
  const moved = JSON.parse(JSON.stringify(state).replaceAll(`${root}.1-`, `${root}.3-`));
  const { agent } = frozenDesk(undefined, [errorStep("Refused", { status: 400 })]);
  const { requests } = await pauseOf(agent.resume({ state: moved }));
  const { calls } = await agent.resume({ state: moved, ...repliesTo(requests) }).catch((error) => error);
  expect(calls).toMatchObject([{ name: "export", result: { rows: "1" } }, { name: "refund" }]);
});
