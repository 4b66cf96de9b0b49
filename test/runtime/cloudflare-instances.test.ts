// Cloudflare's limits on creating a Workflow instance, with a stand-in for the binding that enforces them.

import { expect, it, onTestFinished } from "vitest";
import { Database } from "../../runtime/engines/cloudflare/database.js";
import { Instances } from "../../runtime/engines/cloudflare/instances.js";
import { sqliteConnection } from "../../runtime/stores/sqlite-connection.js";

const job = { id: "job-1", agent: "orders", scope: "", session: "s" };
const steps = Array.from({ length: 20_000 }, (_, index) => ({
  id: `0123456789abcdef012345.${index}`,
  kind: "tool",
  label: "orders/注文: lookUp",
}));

function platform() {
  const sqlite = sqliteConnection(":memory:");
  onTestFinished(() => sqlite.close());
  const db = new Database({
    sql: { exec: (sql, ...values) => ({ toArray: () => sqlite.all(sql, ...values) }) },
    transactionSync: (work) => work(),
  });
  db.create();
  const created = new Map();
  const state = { room: Number.POSITIVE_INFINITY };
  const workflow = {
    async createBatch([{ id, params }]) {
      if (Buffer.byteLength(JSON.stringify(params)) > 2 ** 20) throw new Error("The payload is too large.");
      if (!/^\w[\w-]{0,99}$/.test(id)) throw new Error("The id is invalid.");
      if (created.has(id)) return;
      if (created.size >= state.room) throw new Error("Too many instances are being created.");
      created.set(id, params);
    },
    get: async (id) => ({ status: async () => ({ status: id === job.id ? "complete" : "running" }) }),
  };
  const tasks = () => [...created.values()].flatMap((params) => params.steps);
  return { state, tasks, start: () => new Instances(db, workflow, "0".repeat(64)) };
}

it("divides more tasks than an instance's parameters hold, and counts every part as the job's", async () => {
  const { start, tasks } = platform();
  const instances = start();
  await instances.launch({ job, steps });
  expect(tasks()).toEqual(steps);
  expect(await instances.status(job.id)).toBe("running");
});

it("gives each task to one instance when a launch is cut short and repeated with those that are left", async () => {
  const { start, state, tasks } = platform();
  state.room = 1;
  await expect(start().launch({ job, steps })).rejects.toThrow("Too many instances");
  state.room = Number.POSITIVE_INFINITY;
  await start().launch({ job, steps: steps.slice(100) });
  expect(tasks()).toEqual(steps);
});
