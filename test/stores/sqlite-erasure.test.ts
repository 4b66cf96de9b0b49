import { execFileSync } from "node:child_process";
import { copyFileSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { describe, expect, test, vi } from "vitest";
import { sqliteEraser } from "../../runtime/stores/sqlite-eraser.js";
import { frozen, frozenDesk } from "../support/frozen-sessions.js";
import { commit, key, MARKED_SESSIONS, markedKey, markOf, range, writeMarkedSessions } from "./commits.js";
import { failure } from "./contract.js";
import { runWorkers, startWorkers } from "./processes.js";
import { connect, newFile, open } from "./sqlite-files.js";

/** Whether the file or one beside it holds this text. Reading them in this process would drop its locks on them. */
function isOnDisk(file: string, text: string) {
  const cwd = dirname(file);
  return execFileSync("cat", readdirSync(cwd), { cwd, maxBuffer: 2 ** 30 }).includes(text);
}

async function markedFile() {
  const file = newFile();
  const store = open(file);
  await writeMarkedSessions(store);
  return { file, store };
}

/** SQLite adds one to this with each rewrite. */
const rewritesOf = (file: string) => Number(connect(file).all("PRAGMA schema_version")[0].schema_version);

describe("a delete erases", () => {
  test.each([
    ["this release, with the file still open", "mark", false],
    ["the earlier release, with the file still open", "earlier mark", false],
    ["the earlier release, killed since", "earlier mark", true],
  ])("every trace of a session written by %s, and nothing of the others", async (_, task, isKilled) => {
    const file = newFile();
    const [{ child, closed, reports }] = await startWorkers(file, task);
    await vi.waitUntil(() => reports.length > 0, { timeout: 60_000 });
    if (isKilled && child.kill("SIGKILL")) await closed;
    const store = open(file);
    const sessions = await Promise.all(range(MARKED_SESSIONS).map((index) => store.read(markedKey(index))));
    for (const index of range(MARKED_SESSIONS)) {
      expect(await store.read(markedKey(index))).toEqual(sessions[index]);
      expect(isOnDisk(file, markOf(index))).toBe(true);
      expect(await store.delete(markedKey(index))).toBe(true);
      expect(isOnDisk(file, markOf(index))).toBe(false);
    }
    expect(child.exitCode).toBeNull();
  });

  test("while processes of both releases write, and they lose nothing", async () => {
    const { file, store } = await markedFile();
    const writers = await Promise.all([startWorkers(file, "earlier append"), startWorkers(file, "append")]);
    for (const index of range(20)) {
      await store.delete(markedKey(index));
      expect(isOnDisk(file, markOf(index))).toBe(false);
    }
    for (const { closed } of writers.flat()) expect(await closed).toEqual([0, null]);
    for (const id of ["earlier append 0", "append 0"]) expect((await store.read(key(id)))?.records).toHaveLength(500);
    expect(range(20).filter((index) => isOnDisk(file, markOf(index)))).toEqual([]);
    expect(connect(file).all("PRAGMA integrity_check")).toEqual([{ integrity_check: "ok" }]);
  });

  test("a released file's session through a compiled agent", async () => {
    const file = newFile();
    copyFileSync(frozen("sessions.db"), file);
    const { agent } = frozenDesk(open(file));
    expect(isOnDisk(file, "Grüße 👋")).toBe(true);
    for (const id of ["finished", "paused", "crashed"]) await agent.deleteSession(id, { scope: "acme" });
    expect(["Grüße 👋", "acme", "anna", "finished"].filter((text) => isOnDisk(file, text))).toEqual([]);
  });

  test("only after a reader of the old pages has finished, and lets commits through meanwhile", async () => {
    const { file, store } = await markedFile();
    const reader = connect(file);
    const before = rewritesOf(file);
    reader.exec("BEGIN; SELECT count(*) FROM agentc_records");
    const settled = vi.fn();
    const deleting = store.delete(markedKey(0)).finally(settled);
    await vi.waitUntil(() => rewritesOf(file) > before, { timeout: 60_000 });
    await store.commit(key("other"), commit(1));
    expect(settled).not.toHaveBeenCalled();
    reader.exec("COMMIT");
    expect(await deleting).toBe(true);
    expect(isOnDisk(file, markOf(0))).toBe(false);
    expect(rewritesOf(file)).toBe(before + 1);
  });

  test("before the store closes", async () => {
    const { file, store } = await markedFile();
    const deleting = store.delete(markedKey(0));
    store.close();
    expect(isOnDisk(file, markOf(0))).toBe(false);
    expect(await deleting).toBe(true);
  });

  test("with one rewrite for deletes made together, and none for an unknown id", async () => {
    const { file, store } = await markedFile();
    const before = rewritesOf(file);
    expect(await store.delete(key("unknown"))).toBe(false);
    await Promise.all(range(MARKED_SESSIONS).map((index) => store.delete(markedKey(index))));
    expect(rewritesOf(file)).toBe(before + 1);
    expect(isOnDisk(file, "secret")).toBe(false);
  });
});

describe("an erasure that fails", () => {
  async function deleteOnFullDisk(file: string) {
    connect(file).exec("PRAGMA wal_checkpoint(TRUNCATE)");
    const reports = await runWorkers(file, "delete", { maxFileBytes: 512 * 1024 });
    expect(reports).toEqual([failure(/full.*is deleted, but its text may still be in the file/)]);
    expect(isOnDisk(file, markOf(0))).toBe(true);
  }

  test("on a full disk is finished by deleting again", async () => {
    const { file, store } = await markedFile();
    await deleteOnFullDisk(file);
    const { id, scope } = markedKey(0);
    expect(await frozenDesk(store).agent.deleteSession(id, { scope })).toBe(false);
    expect(isOnDisk(file, markOf(0))).toBe(false);
  });

  test("is finished by the next opening", async () => {
    const { file } = await markedFile();
    await deleteOnFullDisk(file);
    open(file);
    await expect.poll(() => isOnDisk(file, markOf(0)), { timeout: 60_000 }).toBe(false);
  });

  test("on a damaged page says so, and leaves the other sessions working", async () => {
    const [original, file] = [newFile(), newFile()];
    const writer = open(original);
    for (const id of ["kept", "gone"]) await writer.commit(key(id), commit(1));
    await writer.commit(key("hurt"), commit(1, { records: [["r", "1".repeat(50_000)]] }));
    writer.close();
    const page = statSync(original).size - 5 * 4096;
    writeFileSync(file, readFileSync(original).fill(0, page, page + 4096));
    const store = open(file);
    await expect(store.delete(key("gone"))).rejects.toEqual(failure(/malformed.*may still be in the file/));
    expect(await store.commit(key("kept"), commit(2))).toEqual({ type: "committed" });
  });

  test("on a reader that never finishes stays due", async () => {
    const { file } = await markedFile();
    connect(file).exec("BEGIN; SELECT count(*) FROM agentc_records");
    const eraser = sqliteEraser(connect(file), 30);
    eraser.markDue();
    await expect(eraser.erase()).rejects.toThrow(/middle of a transaction/);
    expect(eraser.isDue()).toBe(true);
  });
});

test("a lease does not run out during a rewrite, and has the same time left after it", async ({ onTestFinished }) => {
  const { file, store } = await markedFile();
  vi.useFakeTimers({ toFake: ["Date"] });
  onTestFinished(() => void vi.useRealTimers());
  const pass = (ms: number) => vi.setSystemTime(Date.now() + ms);
  const db = connect(file);
  const live = () => db.all("SELECT owner FROM agentc_leases WHERE expires_at > ?", Date.now()).map((row) => row.owner);
  await store.renewLeases(["live"], 10);
  await store.renewLeases(["dead"], 0);
  let liveAfterRewrite: unknown;
  const exec = (sql: string) => {
    db.exec(sql);
    if (sql !== "VACUUM") return;
    pass(20);
    liveAfterRewrite = live();
  };
  const eraser = sqliteEraser({ ...db, exec }, 0);
  eraser.markDue();
  await eraser.erase();
  expect(liveAfterRewrite).toEqual(["live"]);
  pass(9);
  expect(live()).toEqual(["live"]);
  pass(1);
  expect(live()).toEqual([]);
});
