import { join } from "node:path";
import { expect, vi } from "vitest";
import { remoteClient } from "../engines/scenarios/remote.js";
import { freshDatabase } from "../support/postgres.js";
import { tempFolder } from "../support/project.js";
import { pauseOf } from "../support/runs.js";
import { DROP_LEASES, dumpPostgres, sqliteBytes } from "./platforms.js";
import type { Release } from "./processes.js";
import { PATIENTLY } from "./session-maker.js";

const scope = "acme";
const question = { question: "Can I have a refund?" };

async function fill(release: Release, settings: object) {
  const host = await release.start("desk", settings);
  const desk = remoteClient(() => host.url, "desk");
  const at = (sessionId?: string) => ({ scope, sessionId, context: { tenant: "acme" } });
  const view = (id: string) => desk.getSession(id, { scope });

  await desk.forward(question, { ...at("finished"), requestId: "first" });
  await desk.forward({ question: "Anything else?" }, at("finished"));
  await pauseOf(desk.forward(question, at("paused")));
  const { state } = await pauseOf(desk.forward(question, at()));
  // Its connection breaks when the host is killed.
  desk.forward(question, at("crashed")).catch(() => undefined);
  await vi.waitFor(async () => expect((await view("crashed")).messages).toHaveLength(2), PATIENTLY);
  const views = await Promise.all(
    ["finished", "finished-agent-anna", "paused", "paused-agent-bo", "crashed"].map(view),
  );
  await host.kill();
  return { state, views };
}

/** The files that test/support/frozen-sessions.ts opens. `release` has the agents `desk` and `clerk`. */
export async function basicSamples(release: Release) {
  const file = join(tempFolder(), "sessions.db");
  const databaseUrl = await freshDatabase();
  const { state, views } = await fill(release, { file });
  await fill(release, { databaseUrl });
  return {
    "sessions.db": sqliteBytes(file, DROP_LEASES),
    "postgres.sql": await dumpPostgres(databaseUrl),
    "paused-state.json": `${JSON.stringify(state, null, 2)}\n`,
    "views.json": `${JSON.stringify(views, null, 2)}\n`,
  };
}
