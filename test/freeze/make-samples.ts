// What freeze.mjs runs. Each sample is made, and then opened by the release that made it, before it is kept.

import { cpSync, existsSync, mkdirSync, writeFileSync } from "node:fs";
import { homedir, hostname, tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { gzipSync } from "node:zlib";
import { expect, inject, test } from "vitest";
import { tempFolder, checkout as thisCheckout } from "../support/project.js";
import { basicSamples } from "./basic-samples.js";
import { dbos, durableObjects, temporal, workflows } from "./engine-platforms.js";
import { type Platform, sqlite } from "./platforms.js";
import { releaseOf } from "./processes.js";
import { agentFiles, carryOn, fixtures, listed, openSample, viewsOf } from "./samples.js";
import { SCENARIOS } from "./scenarios.js";
import { SessionMaker } from "./session-maker.js";

const { checkout, folder, samples } = inject("freeze");
const agentsFolder = join(folder, "scenario-agents");

/** By the name of the sample's folder. */
const PLATFORMS = { sqlite, "durable-objects": durableObjects, workflows, temporal, dbos: dbos() };

/** Time for the commits and launches that follow a call which nobody waits for. */
const SETTLE_MS = 1000;

function expectPortable(name: string, content: Buffer) {
  for (const local of [checkout, thisCheckout, `${tmpdir()}/`, `${homedir()}/`, `@${hostname()}`])
    expect(content.includes(local), `${name} holds ${local}`).toBe(false);
}

function pack(target: string, files: Record<string, Buffer | string>) {
  mkdirSync(target, { recursive: true });
  for (const [name, content] of Object.entries(files)) {
    expectPortable(name, Buffer.from(content));
    writeFileSync(join(target, `${name}.gz`), gzipSync(content, { level: 9 }));
  }
}

async function freeze(name: string, platform: Platform) {
  if (!existsSync(agentsFolder))
    cpSync(fileURLToPath(new URL("agents", import.meta.url)), agentsFolder, { recursive: true });
  const release = releaseOf(checkout, agentFiles(agentsFolder));
  const site = await platform.create(release);
  let { host } = site;
  const makers = new Map(
    platform.sessions.map((id) => [id, new SessionMaker(host, SCENARIOS[id].agent ?? "lead", id)]),
  );
  const sessions = {};
  for (const [id, maker] of makers) await SCENARIOS[id].make(maker);
  await sleep(SETTLE_MS);
  for (const id of makers.keys()) sessions[id] = { calls: (await host.journal.read(id)).calls };
  if (site.stopWorkers) {
    host = await site.stopWorkers();
    for (const [id, maker] of makers) await SCENARIOS[id].enqueue?.(maker.on(host));
    await sleep(SETTLE_MS);
  }
  for (const id of makers.keys()) {
    sessions[id].views = await viewsOf(host, id);
    const isRunning = sessions[id].views.some(({ status }) => status === "running");
    expect(isRunning, `${id} is in flight`).toBe(SCENARIOS[id].inFlight ?? false);
  }
  expect(Object.keys(await listed(host)).sort()).toEqual(platform.sessions.toSorted());
  await host.kill();

  const draft = join(tempFolder(), name);
  cpSync(agentsFolder, join(draft, "../scenario-agents"), { recursive: true });
  pack(draft, await site.save());
  const reopened = await platform.restore(release, openSample(draft));
  await Promise.all(
    platform.sessions.map(async (id) => {
      sessions[id].prompts = await carryOn(reopened, id, sessions[id]);
    }),
  );
  await reopened.kill();
  pack(draft, { "sessions.json": JSON.stringify(sessions, null, 1) });
  cpSync(draft, join(folder, name), { recursive: true });
}

async function freezeBasic() {
  const agents = join(fixtures, "sessions-v1/agents");
  const files = await basicSamples(releaseOf(checkout, agentFiles(agents)));
  for (const [name, content] of Object.entries(files)) expectPortable(name, Buffer.from(content));
  cpSync(agents, join(folder, "agents"), { recursive: true });
  for (const [name, content] of Object.entries(files)) writeFileSync(join(folder, name), content);
}

const all = ["basic", ...Object.keys(PLATFORMS)];

test.each(samples.length > 0 ? samples : all)("freezes %s", async (name) => {
  expect(all).toContain(name);
  const isFrozen = existsSync(join(folder, name === "basic" ? "sessions.db" : name));
  expect(isFrozen, "A frozen sample is never made again").toBe(false);
  await (name === "basic" ? freezeBasic() : freeze(name, PLATFORMS[name]));
});
