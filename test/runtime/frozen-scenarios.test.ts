import { copyFileSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { sqliteStore } from "@agentc/core/sqlite";
import { afterAll, describe, expect, it, onTestFinished } from "vitest";
import { bindAgents, Journal } from "../freeze/bindings.js";
import { restoreSqlite } from "../freeze/platforms.js";
import {
  expectToCarryOn,
  fixtures,
  formatsWith,
  laterBasicFormats,
  listed,
  openSample,
  viewsOf,
} from "../freeze/samples.js";
import { SCENARIOS } from "../freeze/scenarios.js";
import { frozenDesk, itOpensFrozenSessions, repliesTo } from "../support/frozen-sessions.js";
import { loadAgents, tempFolder } from "../support/project.js";
import { pauseOf } from "../support/runs.js";

describe.each(formatsWith("sqlite"))("the SQLite sample of %s", async (format) => {
  const sample = openSample(join(fixtures, format, "sqlite"));
  const sessions = sample.json("sessions.json");
  const ids = Object.keys(sessions);
  const generated = await loadAgents(sample.agents);

  function open() {
    const store = sqliteStore(restoreSqlite(sample));
    const journal = new Journal(false);
    const agents = bindAgents(generated, journal, { store });
    onTestFinished(async () => {
      await Promise.all([agents.lead.close(), agents.brief.close()]);
      store.close();
    });
    return { agents, journal };
  }

  it("lists its sessions", async () => {
    expect(await listed(open())).toEqual(Object.fromEntries(ids.map((id) => [id, sessions[id].views[0].status])));
  });

  it.each(ids)("shows %s as it was, resumes it and takes a new round", async (id) => {
    const host = open();
    expect(await viewsOf(host, id)).toMatchObject(sessions[id].views);
    await expectToCarryOn(host, id, sessions[id]);
  });

  it("recovers the sessions that were in flight, and no others", async () => {
    const host = open();
    const inFlight = ids.filter((id) => SCENARIOS[id].inFlight);
    const recovered = await host.agents.lead.recover();
    expect(Object.fromEntries(recovered.map(({ sessionId, status }) => [sessionId, status]))).toEqual(
      Object.fromEntries(inFlight.map((id) => [id, SCENARIOS[id].asks ? "paused" : "completed"])),
    );
    for (const id of inFlight) await expectToCarryOn(host, id, sessions[id]);
  });
});

describe.each(laterBasicFormats)("the basic samples of %s", (format) => {
  const json = (name: string) => JSON.parse(readFileSync(join(fixtures, format, name), "utf8"));
  const file = join(tempFolder(), "sessions.db");
  copyFileSync(join(fixtures, format, "sessions.db"), file);
  const store = sqliteStore(file);
  afterAll(() => store.close());

  it.each(json("views.json"))("shows $sessionId as it was", async (view) => {
    expect(await frozenDesk(store).agent.getSession(view.sessionId, { scope: "acme" })).toMatchObject(view);
  });

  itOpensFrozenSessions(store);

  it("resumes a saved state", async () => {
    const state = json("paused-state.json");
    const { agent, refund } = frozenDesk(undefined);
    const { requests } = await pauseOf(agent.resume({ state }));
    expect(await agent.resume({ state, ...repliesTo(requests) })).toEqual({ answer: "done" });
    expect(refund).toHaveBeenCalledTimes(1);
  });
});
