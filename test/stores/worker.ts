// A process of its own over a store: worker <SQLite path or Postgres URL> <task> <name>. It prints lines of JSON.
import { once } from "node:events";
import pg from "pg";
import { postgresStore } from "../../runtime/stores/postgres.js";
import { sqliteStore } from "../../runtime/stores/sqlite.js";
import type { SessionStore } from "../../runtime/stores/store.js";
import { commit, key, markedKey, range, writeMarkedSessions } from "./commits.js";
import { earlierSqliteStore } from "./earlier-sqlite.js";

const [location = "", task = "", name = ""] = process.argv.slice(2);

/** Before a task's name, this runs it on the SQLite driver of the earlier release. */
const EARLIER = "earlier ";

function open(suffix = ""): SessionStore {
  if (task.startsWith(EARLIER)) return earlierSqliteStore(location);
  return location.startsWith("postgres:")
    ? postgresStore(new pg.Pool({ connectionString: location, allowExitOnIdle: true }))
    : sqliteStore(location + suffix);
}

function report(value: unknown) {
  console.log(JSON.stringify(value));
}

const tasks: Record<string, () => Promise<void>> = {
  /** Opens twenty new files. */
  async open() {
    for (const index of range(20)) await open(`${index}`).commit(key(name), commit(1));
  },

  /** Adds 25 records to one shared session, then reports which of 25 contested ids it won. */
  async race() {
    const store = open();
    for (let added = 0; added < 25; ) {
      const version = ((await store.read(key("shared")))?.version ?? 0) + 1;
      const result = await store.commit(key("shared"), commit(version, { records: [[`${name} ${added}`, "1"]] }));
      if (result.type === "committed") added++;
    }
    for (const index of range(25)) {
      const id = `contested ${index}`;
      const result = await (Number(name) % 2
        ? store.commit(key(id), commit(1))
        : store.commit(key(`${name} ${index}`), commit(1, { childIds: [id] })));
      if (result.type === "committed") report(index);
    }
  },

  /** Commits until it is killed, reporting each version. */
  async write() {
    const store = open();
    for (let version = 1; ; version++) {
      await store.commit(
        key("a"),
        commit(version, {
          records: [
            [`r${version}`, "1"],
            ["latest", `${version}`],
          ],
        }),
      );
      report(version);
    }
  },

  /** Writes the marked sessions, reports that, and keeps the file open until it is killed. */
  async mark() {
    const store = open();
    await writeMarkedSessions(store);
    report("written");
    setInterval(() => void store.list({ agent: "support" }), 5);
  },

  /** Commits 500 versions of a session of its own, each with a new record. */
  async append() {
    const store = open();
    for (const index of range(500)) {
      await store.commit(key(`${task} ${name}`), commit(index + 1, { records: [[`r${index}`, "1".repeat(3000)]] }));
    }
  },

  /** Deletes the first marked session, and reports how that ended. */
  async delete() {
    await open()
      .delete(markedKey(0))
      .then(report, ({ name, code, message }) => report({ name, code, message }));
  },

  /** Commits 8 MB between two small commits of the same tick, then carries on without it. */
  async overflow() {
    const store = open();
    const write = (id: string, size: number) =>
      store.commit(key(id), commit(1, { records: [["r", `"${"x".repeat(size)}"`]] })).then(
        ({ type }) => report(type),
        ({ name, code, message }) => report({ name, code, message }),
      );
    await Promise.all([write("before", 1), write("large", 8_000_000), write("after", 1)]);
    await write("later", 1);
  },

  /** Reports memory use before and after 100,000 commits and reads. */
  async churn() {
    const store = open();
    for (const [first, last] of [
      [1, 300],
      [301, 1300],
    ] as const) {
      await Promise.all(
        range(100).map(async (index) => {
          for (let version = first; version <= last; version++) {
            await store.commit(key(`${index}`), commit(version, { records: [["r", `${version}`]] }));
            await store.read(key(`${index}`));
          }
        }),
      );
      globalThis.gc?.();
      report(process.memoryUsage());
    }
  },
};

async function main() {
  report("ready");
  await once(process.stdin.resume(), "end");
  await tasks[task.replace(EARLIER, "")]?.();
}

void main();
