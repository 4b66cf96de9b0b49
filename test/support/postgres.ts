import { execFileSync, spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { chownSync, existsSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import pg from "pg";
import type { TestProject } from "vitest/node";

declare module "vitest" {
  interface ProvidedContext {
    postgresUrl: string;
  }
}

/** The global setup of the `engines` project: one server for all its tests. */
export default async function setup(project: TestProject) {
  const server = await startPostgres();
  project.provide("postgresUrl", server.url);
  return server.stop;
}

/** The URL of a new, empty database on the shared server, as its superuser. */
export async function freshDatabase() {
  // Imported here because a global setup may not load vitest.
  const { inject } = await import("vitest");
  const url = new URL(inject("postgresUrl"));
  const name = `test_${randomUUID().replaceAll("-", "")}`;
  await runSql(url.href, `CREATE DATABASE ${name}`);
  url.pathname = name;
  return url.href;
}

/** Runs SQL on a connection of its own, and returns the rows. */
export async function runSql(url: string, sql: string) {
  const client = new pg.Client({ connectionString: url });
  await client.connect();
  try {
    return (await client.query(sql)).rows;
  } finally {
    await client.end();
  }
}

/** Starts a server on a free loopback port. With `maxFileBytes`, the system lets none of its files grow past that. */
export async function startPostgres({ maxFileBytes }: { maxFileBytes?: number } = {}) {
  const binaries = findBinaries();
  const folder = mkdtempSync(join(tmpdir(), "agentc-postgres-"));
  const data = join(folder, "data");
  const password = randomUUID();
  const port = await freePort();
  const url = `postgres://postgres:${password}@127.0.0.1:${port}/postgres`;

  // Postgres refuses to run as root.
  const isRoot = process.getuid?.() === 0;
  const command = (...words: string[]) => {
    const [file = "", ...args] = isRoot ? ["runuser", "-u", "postgres", "--", ...words] : words;
    return [file, args] as const;
  };
  const run = (program: string, ...args: string[]) =>
    execFileSync(...command(join(binaries, program), "-D", data, ...args), { cwd: folder, stdio: "pipe" });

  try {
    const passwordFile = join(folder, "password");
    writeFileSync(passwordFile, password);
    if (isRoot) {
      const uid = Number(execFileSync("id", ["-u", "postgres"], { encoding: "utf8" }));
      for (const path of [folder, passwordFile]) chownSync(path, uid, -1);
    }
    run("initdb", "-U", "postgres", "-A", "scram-sha-256", "--pwfile", passwordFile, "-E", "UTF8", "--no-locale", "-N");
  } catch (error) {
    rmSync(folder, { recursive: true, force: true });
    throw error;
  }

  const settings = [`port=${port}`, "listen_addresses=127.0.0.1", "unix_socket_directories=", "max_connections=300"];
  const limit = maxFileBytes ? ["sh", "-c", `ulimit -f ${maxFileBytes / 512} && exec "$@"`, "sh"] : [];
  const server = spawn(
    ...command(...limit, join(binaries, "postgres"), "-D", data, ...settings.flatMap((setting) => ["-c", setting])),
    { cwd: folder, stdio: ["ignore", "ignore", "pipe"] },
  );
  const exited = once(server, "exit");
  const isRunning = () => server.exitCode === null && server.signalCode === null;
  let log = "";
  server.stderr.setEncoding("utf8").on("data", (text) => {
    log = (log + text).slice(-4000);
  });

  async function stop() {
    if (isRunning()) run("pg_ctl", "stop", "-m", "immediate");
    await exited;
    rmSync(folder, { recursive: true, force: true });
  }

  for (const deadline = Date.now() + 60_000; ; await sleep(50)) {
    try {
      await runSql(url, "SELECT 1");
      return { url, stop };
    } catch (cause) {
      if (isRunning() && Date.now() < deadline) continue;
      await stop();
      throw new Error(`Postgres did not start:\n${log}`, { cause });
    }
  }
}

function findBinaries() {
  const path = (process.env.PATH ?? "").split(delimiter);
  const holds = (folder: string, ...programs: string[]) => programs.every((name) => existsSync(join(folder, name)));
  const configured = path
    .filter((folder) => holds(folder, "pg_config"))
    .map((folder) => execFileSync(join(folder, "pg_config"), ["--bindir"], { encoding: "utf8" }).trim());
  const debian = "/usr/lib/postgresql";
  const versions = existsSync(debian) ? readdirSync(debian).sort((a, b) => Number(b) - Number(a)) : [];
  const found = [...path, ...configured, ...versions.map((version) => join(debian, version, "bin"))].find((folder) =>
    holds(folder, "initdb", "postgres", "pg_ctl"),
  );
  if (found) return found;
  throw new Error(
    `The engine tests need a Postgres server. initdb, postgres and pg_ctl are not on PATH, in pg_config's folder or under ${debian}. Install it, for example with: apt-get install postgresql`,
  );
}

export async function freePort() {
  const probe = createServer().listen(0, "127.0.0.1");
  await once(probe, "listening");
  const { port } = probe.address() as AddressInfo;
  await once(probe.close(), "close");
  return port;
}
