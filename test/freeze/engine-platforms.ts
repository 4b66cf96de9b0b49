import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { defaultPayloadConverter } from "@temporalio/client";
import { historyToJSON } from "@temporalio/common/lib/proto-utils";
import { FOR_WORKERD, Workerd } from "../engines/cloudflare/workerd.js";
import { freshDatabase } from "../support/postgres.js";
import { startTemporal } from "../support/temporal.js";
import { dumpPostgres, type Platform, restorePostgres, sqliteBytes } from "./platforms.js";
import { hostAt, type Release, stopAfterFile } from "./processes.js";
import { IN_PROCESS, ON_ENGINE } from "./scenarios.js";

/** A host with a worker, which `stopWorkers` replaces with one that only calls. */
async function workerThenCaller(release: Release, entry: string, settings: object) {
  const host = await release.start(entry, { ...settings, freezing: true });
  return { host, stopWorkers: () => host.kill().then(() => release.start(entry, { ...settings, callerOnly: true })) };
}

/** The application version whose workflows a DBOS sample holds. */
export const FROZEN_VERSION = "frozen";

/** A sample is the whole database: the store, and DBOS's own tables. It is restored under `applicationVersion`. */
export function dbos(applicationVersion = FROZEN_VERSION): Platform {
  return {
    sessions: ON_ENGINE,
    async create(release) {
      const databaseUrl = await freshDatabase();
      return {
        ...(await workerThenCaller(release, "dbos", { databaseUrl, applicationVersion: FROZEN_VERSION })),
        save: async () => ({ "postgres.sql": await dumpPostgres(databaseUrl) }),
      };
    },
    async restore(release, sample) {
      const databaseUrl = await restorePostgres(sample.read("postgres.sql"));
      return release.start("dbos", { databaseUrl, applicationVersion });
    },
  };
}

const taskQueue = "sample";

const argumentsOf = ({ input }) => input.payloads.map((payload) => defaultPayloadConverter.fromPayload(payload));

/** A workflow's type and launch, with the steps that it still owes in place of those that it began with. */
function owedBy({ events }) {
  const started = events[0].workflowExecutionStartedEventAttributes;
  const [launch] = argumentsOf(started);
  const ended = events.map((event) => String(event.activityTaskCompletedEventAttributes?.scheduledEventId));
  const open = events
    .filter((event) => event.activityTaskScheduledEventAttributes && !ended.includes(String(event.eventId)))
    .map((event) => argumentsOf(event.activityTaskScheduledEventAttributes)[1]);
  const hasBegun = events.some((event) => event.workflowTaskCompletedEventAttributes);
  return { hasBegun, type: started.workflowType.name, launch: hasBegun ? { ...launch, steps: open } : launch };
}

/**
 * A server takes no history from outside. So a sample holds each open workflow's history, to replay, and for each job a
 * launch with the activities that were open, to start on a new server.
 */
export const temporal: Platform = {
  sessions: ON_ENGINE,
  async create(release) {
    // Low enough that the longer runs have gone on in child workflows.
    const { address, client, stop } = await startTemporal({ "limit.historyCount.suggestContinueAsNew": 20 });
    stopAfterFile(stop);
    const databaseUrl = await freshDatabase();
    async function save() {
      const histories = {};
      const jobs = {};
      for await (const { workflowId } of client.workflow.list({ query: 'ExecutionStatus = "Running"' })) {
        const history = await client.workflow.getHandle(workflowId).fetchHistory();
        const { hasBegun, type, launch } = owedBy(history);
        if (hasBegun) histories[workflowId] = JSON.parse(historyToJSON(history));
        const { job, steps } = launch;
        jobs[job.id] = { type, launch: { ...launch, steps: [...(jobs[job.id]?.launch.steps ?? []), ...steps] } };
      }
      return {
        "postgres.sql": await dumpPostgres(databaseUrl),
        "histories.json": JSON.stringify(histories, null, 1),
        "jobs.json": JSON.stringify(jobs, null, 1),
      };
    }
    return { ...(await workerThenCaller(release, "temporal", { address, databaseUrl, taskQueue })), save };
  },
  async restore(release, sample) {
    const { address, client, stop } = await startTemporal();
    stopAfterFile(stop);
    const databaseUrl = await restorePostgres(sample.read("postgres.sql"));
    for (const [workflowId, { type, launch }] of Object.entries(sample.json("jobs.json")))
      await client.workflow.start(type, { taskQueue, workflowId, args: [launch] });
    return release.start("temporal", { address, databaseUrl, taskQueue });
  },
};

/** A sample is every database that workerd has persisted, by its path, with a character for each byte. */
function cloudflare(withWorkflows: boolean): Platform {
  async function start(release: Release, workerd: Workerd, freezing: boolean) {
    await workerd.start(readFileSync(await release.bundle("cloudflare", FOR_WORKERD), "utf8"), {
      compatibility_date: "2026-04-01",
      vars: { FREEZING: String(freezing) },
      durable_objects: { bindings: [{ name: "SESSIONS", class_name: "Sessions" }] },
      migrations: [{ new_sqlite_classes: ["Sessions"] }],
      workflows: withWorkflows ? [{ name: "steps", binding: "STEPS", class_name: "Steps" }] : [],
    });
    return hostAt(workerd.url, () => workerd.kill());
  }

  return {
    sessions: withWorkflows ? ON_ENGINE : IN_PROCESS,
    async create(release) {
      const workerd = new Workerd();
      const host = await start(release, workerd, true);
      const stopWorkers = () => fetch(new URL("stop-workers", host.url)).then(() => host);
      async function save() {
        const state = join(workerd.folder, "state");
        const databases = readdirSync(state, { recursive: true })
          .filter((path) => path.endsWith(".sqlite"))
          .map((path) => [path, sqliteBytes(join(state, path)).toString("latin1")]);
        return { "state.json": JSON.stringify(Object.fromEntries(databases)) };
      }
      return { host, save, ...(withWorkflows && { stopWorkers }) };
    },
    restore(release, sample) {
      const workerd = new Workerd();
      for (const [path, bytes] of Object.entries(sample.json("state.json"))) {
        const file = join(workerd.folder, "state", path);
        mkdirSync(dirname(file), { recursive: true });
        writeFileSync(file, bytes, "latin1");
      }
      return start(release, workerd, false);
    },
  };
}

export const durableObjects = cloudflare(false);

export const workflows = cloudflare(true);
