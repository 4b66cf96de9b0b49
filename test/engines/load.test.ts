import { fork } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { postgresStore } from "@agentc/core/postgres";
import { sqliteStore } from "@agentc/core/sqlite";
import { buildSync } from "esbuild";
import fc from "fast-check";
import pg from "pg";
import { expect, it, onTestFinished } from "vitest";
import { freshDatabase } from "../support/postgres.js";
import { createProject } from "../support/project.js";
import { shopOptions } from "./load/shop.js";

const acts = (name) => ({ name, description: "Acts.", signature: "order -> receipt", inputs: { order: "order" } });
const source = (file) => readFileSync(new URL(`load/${file}`, import.meta.url));
const project = createProject({
  "agents/shop.yaml": {
    name: "shop",
    signature: "order -> summary",
    functions: [
      { name: "price", description: "Prices.", signature: "->", idempotent: true },
      acts("charge"),
      { agent: "shipper", inputs: { order: "order" } },
    ],
  },
  "agents/shipper.yaml": {
    name: "shipper",
    description: "Ships.",
    signature: "order -> receipt",
    functions: [acts("ship")],
  },
  "worker.ts": source("worker.ts"),
  "shop.ts": source("shop.ts"),
  "ledger.txt": "",
});
const { createShop } = await import(/* @vite-ignore */ project.build());

const orders = Array.from({ length: 1000 }, (_, n) => `order${n}`);

async function expectEachDoneOnce(shop, ledgerLines) {
  const sessions = await Promise.all(orders.map((order) => shop.getSession(order)));
  expect(sessions.map(({ output }) => output?.summary)).toEqual(
    orders.map((order) => `charge ${order}, ship ${order}`),
  );
  const calls = ledgerLines.map((line) => line.replace(/ \S+$/, ""));
  expect(calls.sort()).toEqual(orders.flatMap((order) => [`charge ${order}`, `ship ${order}`]).sort());
}

it("runs 1,000 sessions at once in one process on SQLite", async () => {
  const ledger = [];
  const store = sqliteStore(project.at("sessions.db"));
  onTestFinished(() => store.close());
  const shop = createShop({ ...shopOptions((line) => ledger.push(line)), store });
  await Promise.all(orders.map((order) => shop.forward({ order }, { sessionId: order })));
  await expectEachDoneOnce(shop, ledger);
});

it("runs 1,000 sessions at once on Postgres, with two workers that are killed at random", async () => {
  const url = await freshDatabase();
  const pool = new pg.Pool({ connectionString: url });
  const shop = createShop({ ...shopOptions(() => {}), store: postgresStore(pool) });
  const outfile = project.at("worker.js");
  project.link("pg");
  buildSync({ entryPoints: [project.at("worker.ts")], outfile, bundle: true, format: "esm", packages: "external" });

  const crashes = [];
  const start = (index) => {
    const sessions = orders.filter((_, n) => n % 2 === index);
    const SETTINGS = JSON.stringify({ url, ledger: project.at("ledger.txt"), sessions });
    return fork(outfile, { env: { ...process.env, SETTINGS }, execArgv: [] }).on(
      "exit",
      (code) => code && crashes.push(code),
    );
  };
  const kill = (worker) => worker.kill("SIGKILL") && once(worker, "exit");
  const workers = [start(0), start(1)];
  onTestFinished(() => Promise.all([...workers.map(kill), pool.end()]));

  const ledger = () => project.read("ledger.txt").split("\n").slice(0, -1);
  // By progress and not by time, so that each kill lands among running calls on any machine.
  const kills = fc.sample(fc.tuple(fc.nat(1), fc.integer({ min: 50, max: 300 })), { seed: 20261231, numRuns: 6 });
  let calls = 0;
  for (const [index, more] of kills) {
    calls += more;
    while (ledger().length < calls && crashes.length === 0) await sleep(5);
    await kill(workers[index]);
    workers[index] = start(index);
  }
  const completed = async () => (await shop.listSessions()).filter(({ status }) => status === "completed").length;
  await expect.poll(completed, { timeout: 240_000, interval: 500 }).toBe(orders.length);
  expect(crashes).toEqual([]);
  await expectEachDoneOnce(shop, ledger());
}, 400_000);
