import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { buildSync } from "esbuild";
import { expect, onTestFinished, test, vi } from "vitest";
import type { SessionStore } from "../../runtime/stores/store.js";
import { COMMITTED, commit, contents, key, range } from "./commits.js";

export function temporaryFolder() {
  const folder = mkdtempSync(join(tmpdir(), "agentc-store-"));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

/** Starts `count` processes of worker.ts, and lets them begin the task at the same moment. */
export async function startWorkers(location: string, task: string, { count = 1, maxFileBytes = 0 } = {}) {
  const here = (path: string) => fileURLToPath(new URL(path, import.meta.url));
  const outfile = join(temporaryFolder(), "worker.cjs");
  buildSync({ entryPoints: [here("worker.ts")], outfile, bundle: true, platform: "node", packages: "external" });
  const limit = maxFileBytes ? ["sh", "-c", `ulimit -f ${maxFileBytes / 512} && exec "$@"`, "sh"] : [];

  const workers = await Promise.all(
    range(count).map(async (index) => {
      const [file = "", ...args] = [...limit, process.execPath, "--expose-gc", outfile, location, task, `${index}`];
      const env = { ...process.env, NODE_PATH: here("../../node_modules") };
      const child = spawn(file, args, { env, stdio: ["pipe", "pipe", "inherit"] });
      onTestFinished(() => void child.kill("SIGKILL"));
      const closed = once(child, "close");
      const lines = createInterface(child.stdout);
      await Promise.race([once(lines, "line"), closed]);
      const reports: unknown[] = [];
      lines.on("line", (line) => reports.push(JSON.parse(line)));
      return { child, closed, reports };
    }),
  );
  for (const { child } of workers) child.stdin.end();
  return workers;
}

/** Runs workers to a clean exit, and returns all that they reported. */
export async function runWorkers(...args: Parameters<typeof startWorkers>) {
  const workers = await startWorkers(...args);
  for (const { closed } of workers) expect(await closed).toEqual([0, null]);
  return workers.flatMap(({ reports }) => reports);
}

/** What a store that processes share must do. `create` names a place where nothing is stored yet. */
export function testSharedStore(create: () => string | Promise<string>, open: (location: string) => SessionStore) {
  test("processes that start together lose no update, and one wins each id", async () => {
    const location = await create();
    const won = await runWorkers(location, "race", { count: 4 });
    expect(won.sort((x, y) => Number(x) - Number(y))).toEqual(range(25));
    const shared = await open(location).read(key("shared"));
    expect(shared?.version).toBe(100);
    expect(shared?.records).toHaveLength(100);
  });

  test("kill -9 loses no acknowledged commit and leaves no partial one", async () => {
    const location = await create();
    for (const { child, closed, reports } of await startWorkers(location, "write")) {
      await vi.waitUntil(() => reports.length > 30, { timeout: 60_000 });
      child.kill("SIGKILL");
      await closed;
      const store = open(location);
      const session = await store.read(key("a"));
      const version = session?.version ?? 0;
      expect(version).toBeGreaterThanOrEqual(reports.length);
      expect(session?.records).toHaveLength(version + 1);
      expect(contents(session)?.latest).toBe(`${version}`);
      expect(await store.commit(key("b"), commit(1))).toEqual(COMMITTED);
    }
  });
}
