import { copyFileSync } from "node:fs";
import { join } from "node:path";
import { sqliteStore } from "@agentc/core/sqlite";
import { afterAll, expect, it } from "vitest";
import { frozen, frozenDesk, frozenJson, itOpensFrozenSessions, repliesTo } from "../support/frozen-sessions.js";
import { tempFolder } from "../support/project.js";
import { pauseOf } from "../support/runs.js";

const file = join(tempFolder(), "sessions.db");
copyFileSync(frozen("sessions.db"), file);
const store = sqliteStore(file);
afterAll(() => store.close());

it.each(frozenJson("views.json"))("shows the session $sessionId whole", async (view) => {
  expect(await frozenDesk(store).agent.getSession(view.sessionId, { scope: "acme" })).toMatchObject(view);
});

itOpensFrozenSessions(store);

it("resumes a paused run from its state", async () => {
  const state = frozenJson("paused-state.json");
  const { agent, refund } = frozenDesk(undefined);
  const { requests } = await pauseOf(agent.resume({ state }));
  expect(await agent.resume({ state, ...repliesTo(requests) })).toEqual({ answer: "done" });
  expect(refund).toHaveBeenCalledTimes(1);
});
