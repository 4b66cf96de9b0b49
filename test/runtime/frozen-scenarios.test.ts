import { join } from "node:path";
import { sqliteStore } from "@agentc/core/sqlite";
import { describe, expect, it, onTestFinished } from "vitest";
import { bindAgents, Journal } from "../freeze/bindings.js";
import { restoreSqlite } from "../freeze/platforms.js";
import { expectToCarryOn, fixtures, formatsWith, listed, openSample, viewsOf } from "../freeze/samples.js";
import { SCENARIOS } from "../freeze/scenarios.js";
import { loadAgents } from "../support/project.js";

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
