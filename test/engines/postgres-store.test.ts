import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { type AddressInfo, connect, createServer, type Socket } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { inspect } from "node:util";
import pg from "pg";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { type PostgresPool, postgresStore } from "../../runtime/stores/postgres.js";
import type { StoredRecord } from "../../runtime/stores/store.js";
import { COMMITTED, CONFLICT, commit, contents, key, range } from "../stores/commits.js";
import { describeStoreContract, failure } from "../stores/contract.js";
import { testSharedStore } from "../stores/processes.js";
import { freshDatabase, runSql, startPostgres } from "../support/postgres.js";
import { describeStorageCosts } from "../support/storage-costs.js";

function newPool(url: string, options: pg.PoolConfig = {}) {
  const pool = new pg.Pool({ connectionString: url, ...options });
  onTestFinished(() => pool.end());
  return pool;
}

const open = (url: string, options?: pg.PoolConfig) => postgresStore(newPool(url, options));

/** A loopback relay in front of the server, which can break its connections or swallow its replies. */
async function unreliableLink(databaseUrl: string) {
  const url = new URL(databaseUrl);
  const serverPort = Number(url.port);
  const sockets: Socket[] = [];
  const link = {
    url: "",
    state: "up" as "up" | "down" | "silent",
    cut() {
      for (const socket of sockets.splice(0)) socket.destroy();
    },
  };
  const relay = createServer((client) => {
    const server = connect(serverPort, "127.0.0.1");
    for (const socket of [client, server]) sockets.push(socket.on("error", () => {}));
    client.pipe(server);
    server.on("data", (bytes) => link.state === "up" && client.write(bytes)).on("end", () => client.end());
    if (link.state === "down") link.cut();
  }).listen(0, "127.0.0.1");
  onTestFinished(() => void relay.close());
  await once(relay, "listening");
  url.port = `${(relay.address() as AddressInfo).port}`;
  link.url = url.href;
  return link;
}

describeStoreContract("Postgres", async () => open(await freshDatabase()));
describeStorageCosts("Postgres", async () => open(await freshDatabase()), 100);

describe("several processes", () => testSharedStore(freshDatabase, open));

test("a session that is created while its namesake is being deleted still holds its id", async () => {
  const pool = newPool(await freshDatabase());
  const store = postgresStore(pool);
  await store.commit(key("a"), commit(1));
  const deleter = await pool.connect();
  await deleter.query("BEGIN; DELETE FROM agentc_sessions");
  const racing = store.commit(key("a"), commit(1, { uid: "u2" }));
  // Long enough for a commit that waits on the deletion to have begun waiting.
  await Promise.race([racing, sleep(1000)]);
  await deleter.query("COMMIT");
  deleter.release();
  if ((await racing).type === "conflict") await store.commit(key("a"), commit(1, { uid: "u2" }));
  expect(await store.commit(key("b"), commit(1, { childIds: ["a"] }))).toEqual({ type: "id-taken", id: "a" });
});

describe("setting up", () => {
  test("refuses a URL in place of a pool, without repeating it", () => {
    const url: unknown = "postgres://me:hunter2@127.0.0.1/db";
    expect(() => postgresStore(url as PostgresPool)).toThrow(failure(/^(?!.*hunter2).*Pool/, "invalid-options"));
  });

  test("twelve workers create the tables at once", async () => {
    const url = await freshDatabase();
    const results = await Promise.all(range(12).map((index) => open(url).commit(key(`${index}`), commit(1))));
    expect(results).toEqual(range(12).map(() => COMMITTED));
  });

  test("a role that may not create tables works once they exist", async () => {
    const url = await freshDatabase();
    const limited = new URL(url);
    limited.username = `role_${randomBytes(8).toString("hex")}`;
    await runSql(url, `CREATE ROLE ${limited.username} LOGIN PASSWORD '${limited.password}'`);
    await runSql(url, "REVOKE CREATE ON SCHEMA public FROM PUBLIC");
    const store = open(limited.href);
    await expect(store.read(key("a"))).rejects.toEqual(failure(/permission denied for schema public/));
    await open(url).read(key("a"));
    await runSql(url, `GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA public TO ${limited.username}`);
    expect(await store.commit(key("a"), commit(1, { records: [["r", "1"]], childIds: ["c"] }))).toEqual(COMMITTED);
    await store.renewLeases(["owner"], 1000);
    expect(await store.delete(key("a"))).toBe(true);
  });

  test("search_path chooses the schema", async () => {
    const url = await freshDatabase();
    await runSql(url, "CREATE SCHEMA agents");
    await open(url, { options: "-c search_path=agents" }).commit(key("a"), commit(1));
    expect(await runSql(url, "SELECT id FROM agents.agentc_sessions")).toEqual([{ id: "a" }]);
  });

  async function databaseIn(encoding: string) {
    const url = new URL(await freshDatabase());
    const name = `${url.pathname.slice(1)}_encoded`;
    await runSql(url.href, `CREATE DATABASE ${name} ENCODING '${encoding}' TEMPLATE template0`);
    return new URL(name, url).href;
  }

  test("refuses a database whose encoding cannot hold all text, and makes no table", async () => {
    const url = await databaseIn("WIN1252");
    await expect(open(url).list({ agent: "a" })).rejects.toThrow("encoding is WIN1252. Create one with");
    expect(await runSql(url, "SELECT 1 FROM pg_tables WHERE tablename LIKE 'agentc%'")).toEqual([]);
  });

  test("keeps any text in a database with no encoding", async () => {
    const store = open(await databaseIn("SQL_ASCII"));
    const session = { scope: "é", id: "😀" };
    const head = { uid: "u", version: 1, format: 2, agent: "a", status: "completed", active: false } as const;
    const records = [[`x/${"界".repeat(20)}`, '"😀"']] as const;
    await store.commit(session, { ...head, records, childIds: [] });
    expect(await store.read(session)).toEqual({ ...head, records });
  });

  test("refuses a newer schema and writes nothing", async () => {
    const url = await freshDatabase();
    await open(url).read(key("a"));
    await runSql(url, "UPDATE agentc_schema SET version = 2");
    await expect(open(url).commit(key("a"), commit(1))).rejects.toEqual(failure(/version 2/, "unsupported-format"));
    expect(await runSql(url, "SELECT id FROM agentc_sessions")).toEqual([]);
  });

  test("does not adopt another program's table of the same name", async () => {
    const url = await freshDatabase();
    await runSql(url, "CREATE TABLE agentc_records (note text)");
    await expect(open(url).read(key("a"))).rejects.toEqual(failure(/"agentc_records" already exists/));
    expect(await runSql(url, "SELECT to_regclass('agentc_schema') AS found")).toEqual([{ found: null }]);
  });

  test("a race ends in a conflict, not an error, where the default isolation is serializable", async () => {
    const store = open(await freshDatabase(), { options: "-c default_transaction_isolation=serializable" });
    for (const version of [1, 2, 3]) {
      const results = await Promise.all(range(8).map(() => store.commit(key("a"), commit(version))));
      expect(results.map(({ type }) => type).sort()).toEqual(["committed", ...Array(7).fill("conflict")]);
    }
  });
});

describe("failures", () => {
  test("a wrong password is named as the cause and never shown", async () => {
    const url = new URL(await freshDatabase());
    url.password = "hunter2";
    const error = await open(url.href)
      .read(key("a"))
      .catch((thrown) => thrown);
    expect(error).toEqual(failure(/password authentication failed/));
    expect(inspect(error, { depth: null, showHidden: true })).not.toContain("hunter2");
  });

  test("the loss of an idle connection goes unnoticed", async () => {
    const link = await unreliableLink(await freshDatabase());
    const pool = newPool(link.url);
    const store = postgresStore(pool);
    await store.commit(key("a"), commit(1));
    link.cut();
    await vi.waitUntil(() => pool.totalCount === 0, { timeout: 60_000 });
    expect(await store.commit(key("a"), commit(2))).toEqual(COMMITTED);
  });

  test("a server that is out of reach at first use is used once it is back", async () => {
    const link = await unreliableLink(await freshDatabase());
    const store = open(link.url);
    link.state = "down";
    await expect(store.commit(key("a"), commit(1))).rejects.toEqual(failure(/Connection terminated|ECONNRESET/));
    link.state = "up";
    expect(await store.commit(key("a"), commit(1))).toEqual(COMMITTED);
  });

  test("a commit whose reply is lost blocks nobody, and is an error rather than a conflict", async () => {
    const url = await freshDatabase();
    const link = await unreliableLink(url);
    const [store, other] = [open(link.url), open(url)];
    await store.commit(key("a"), commit(1));
    link.state = "silent";
    const unanswered = store.commit(key("a"), commit(2));
    await vi.waitUntil(async () => (await other.read(key("a")))?.version === 2, { timeout: 60_000 });
    expect(await other.commit(key("a"), commit(3))).toEqual(COMMITTED);
    link.cut();
    await expect(unanswered).rejects.toEqual(failure(/Connection terminated|ECONNRESET/));
    link.state = "up";
    expect(await store.commit(key("a"), commit(3))).toEqual(CONFLICT);
  });

  test("a silent connection times out and is replaced", async () => {
    const link = await unreliableLink(await freshDatabase());
    const pool = newPool(link.url);
    const store = postgresStore(pool);
    await store.commit(key("a"), commit(1));
    pool.options.query_timeout = 100;
    link.state = "silent";
    await expect(store.read(key("a"))).rejects.toEqual(failure(/timeout/));
    pool.options.query_timeout = undefined;
    link.state = "up";
    expect(await store.read(key("a"))).toMatchObject({ version: 1 });
  });

  test("a server that takes a connection and never answers times out too", async () => {
    const link = await unreliableLink(await freshDatabase());
    const pool = newPool(link.url);
    pool.options.query_timeout = 100;
    link.state = "silent";
    await expect(postgresStore(pool).read(key("a"))).rejects.toEqual(failure(/timeout/));
    link.cut();
  });

  test("a full disk fails only the commit that does not fit", async () => {
    const server = await startPostgres({ maxFileBytes: 20 * 1024 * 1024 });
    onTestFinished(server.stop);
    const store = open(server.url);
    const large = commit(1, { records: [["r", `"${randomBytes(24_000_000).toString("base64")}"`]] });
    await store.commit(key("small"), commit(1, { records: [["r", "1"]] }));
    await expect(store.commit(key("large"), large)).rejects.toEqual(failure(/could not extend file/));
    expect(await store.read(key("large"))).toBeUndefined();
    expect(await store.commit(key("small"), commit(2, { records: [["s", "2"]] }))).toEqual(COMMITTED);
    expect(contents(await store.read(key("small")))).toEqual({ r: "1", s: "2" });
  });
});

test.each(["before", "after"])("each call is one query that touches few pages, %s ANALYZE", async (when) => {
  const url = await freshDatabase();
  const pool = newPool(url);
  const records = range(20_000).map((index): StoredRecord => [`m${index}`, `"${"x".repeat(200)}"`]);
  await postgresStore(pool).commit(key("long"), commit(1, { records }));
  await runSql(
    url,
    `INSERT INTO agentc_sessions SELECT int4send(n), '', n, 'u', 1, 1, 'support', 'completed', false, now()
     FROM generate_series(1, 20000) AS n; ${when === "after" ? "ANALYZE" : ""}`,
  );

  const pages: number[] = [];
  let measuring = false;
  const store = postgresStore({
    on: (event, listener) => pool.on(event, listener),
    async query({ text, values }) {
      if (!measuring) return pool.query(text, values);
      const { rows } = await pool.query(`EXPLAIN (ANALYZE, BUFFERS, FORMAT JSON) ${text}`, values);
      const { Plan } = rows[0]["QUERY PLAN"][0];
      pages.push(Plan["Shared Hit Blocks"] + Plan["Shared Read Blocks"]);
      return { rows: [] };
    },
  });
  await store.revisions([]);
  measuring = true;
  await store.commit(key("long"), commit(2, { records: [["m7", "1"]], childIds: ["child"] }));
  await store.read(key("long"), { uid: "u1", version: 1 });
  await store.read(key("long"), undefined, { skip: ["m", "n"], names: ["m7", "m8"] });
  await store.list({ agent: "support", activeOnly: true, record: "m7" });
  await store.revisions([key("long")]);
  expect(pages).toHaveLength(5);
  expect(Math.max(...pages)).toBeLessThan(60);
});
