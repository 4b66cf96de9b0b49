// What a deploy finds on each engine: an earlier release's storage, with runs in flight.

import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { postgresStore } from "@agentc/core/postgres";
import { DefaultLogger, Runtime, Worker } from "@temporalio/worker";
import pg from "pg";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { dbos, durableObjects, FROZEN_VERSION, temporal, workflows } from "../freeze/engine-platforms.js";
import { restorePostgres } from "../freeze/platforms.js";
import { type RunningHost, releaseOf } from "../freeze/processes.js";
import {
  agentOf,
  expectToCarryOn,
  fixtures,
  formatsWith,
  laterBasicFormats,
  listed,
  openSample,
  viewsOf,
} from "../freeze/samples.js";
import { SCENARIOS } from "../freeze/scenarios.js";
import { atRest } from "../freeze/session-maker.js";
import { itOpensFrozenSessions } from "../support/frozen-sessions.js";
import { checkout } from "../support/project.js";

Runtime.install({ logger: new DefaultLogger("ERROR") });

// With `unasked`, a run must come to rest with no caller. An object's alarm does that too, but by the clock of the
// machine that froze it.
const DEPLOYS = [
  { title: "Durable Objects", name: "durable-objects", platform: durableObjects, unasked: false },
  { title: "Cloudflare Workflows", name: "workflows", platform: workflows, unasked: false },
  { title: "Temporal", name: "temporal", platform: temporal, unasked: true },
  { title: "DBOS, under the same version", name: "dbos", platform: dbos(FROZEN_VERSION), unasked: true },
  { title: "DBOS, under a new version", name: "dbos", platform: dbos("deployed"), unasked: true },
];

describe.each(DEPLOYS)("$title", ({ name, platform, unasked }) => {
  describe.each(formatsWith(name))("%s", (format) => {
    const sample = openSample(join(fixtures, format, name));
    const sessions = sample.json("sessions.json");
    const ids = Object.keys(sessions);
    let host: RunningHost;

    beforeAll(async () => {
      host = await platform.restore(releaseOf(checkout, sample.agents), sample);
    });
    afterAll(() => host?.kill());

    it("lists its sessions", async () => {
      const status = (id) => (SCENARIOS[id].inFlight ? expect.any(String) : sessions[id].views[0].status);
      expect(await listed(host)).toEqual(Object.fromEntries(ids.map((id) => [id, status(id)])));
    });

    it.concurrent.each(ids)("carries %s on, and takes a new round", async (id) => {
      if (!SCENARIOS[id].inFlight) expect(await viewsOf(host, id)).toMatchObject(sessions[id].views);
      else if (unasked) await atRest(agentOf(host, id), id);
      await expectToCarryOn(host, id, sessions[id]);
    });
  });
});

it.each(formatsWith("temporal"))("replays the open Temporal workflows of %s", async (format) => {
  const frozen = openSample(join(fixtures, format, "temporal")).json("histories.json");
  const histories = Object.entries(frozen).map(([workflowId, history]) => ({ workflowId, history }));
  const workflowsPath = createRequire(import.meta.url).resolve("@agentc/core/temporal/workflow");
  const errors = [];
  for await (const { error } of Worker.runReplayHistories({ workflowsPath }, histories)) errors.push(error);
  expect(errors).toEqual(histories.map(() => undefined));
  expect(errors.length).toBeGreaterThan(0);
});

describe.each(laterBasicFormats)("the basic Postgres sample of %s", async (format) => {
  const connectionString = await restorePostgres(readFileSync(join(fixtures, format, "postgres.sql")));
  const pool = new pg.Pool({ connectionString });
  afterAll(() => pool.end());

  itOpensFrozenSessions(postgresStore(pool));
});
