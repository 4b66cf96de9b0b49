import { retry, withDeadline } from "../support/async.js";
import { errorCode } from "../support/unknown.js";
import { checkSchemaVersion, storeFailed } from "./failures.js";
import { CREATE_TABLES, INSPECT, READ_SCHEMA_VERSION, SCHEMA_VERSION } from "./postgres-sql.js";

/** The part of `pg`'s `Pool` that the store uses. */
export interface PostgresPool {
  query(query: { text: string; values: unknown[] }): Promise<{ rows: unknown[] }>;
  on(event: "error", listener: (error: Error) => void): unknown;
  readonly options?: { readonly query_timeout?: number | undefined };
}

export type Query = <Row>(text: string, ...values: unknown[]) => Promise<Row[]>;

/** Without a timeout, `pg` waits for ever on a connection that has gone silent. */
const DEFAULT_QUERY_TIMEOUT_MS = 60_000;

/** Unique violation, serialization failure and deadlock: a rival won, and the statement was undone. */
const LOST_RACE = new Set(["23505", "40001", "40P01"]);

const MAX_ATTEMPTS = 10;

const guardedPools = new WeakSet<PostgresPool>();

/** Queries that first make sure of the tables, run again after a lost race, and fail as `store-failed`. */
export function connect(pool: PostgresPool): Query {
  if (!guardedPools.has(pool)) {
    guardedPools.add(pool);
    // The pool drops an idle connection that breaks, but with no listener its event would end the process.
    pool.on("error", () => {});
  }

  async function send<Row>(text: string, ...values: unknown[]): Promise<Row[]> {
    const query = { text, values, query_timeout: pool.options?.query_timeout ?? DEFAULT_QUERY_TIMEOUT_MS };
    const ms = query.query_timeout;
    // `pg`'s timeout drops a silent connection, but starts only once the pool has one. As there, 0 is no limit.
    const result = await (ms ? withDeadline(pool.query(query), ms, () => timedOut(ms)) : pool.query(query));
    return result.rows as Row[];
  }

  let ready: Promise<void> | undefined;
  return <Row>(text: string, ...values: unknown[]): Promise<Row[]> =>
    retry(async () => {
      ready ??= ensureTables(send).catch((error: unknown) => {
        ready = undefined;
        throw error;
      });
      await ready;
      return send<Row>(text, ...values);
    }, delayAfterLostRace).catch((error: unknown) => {
      throw storeFailed("Postgres store", error);
    });
}

function timedOut(ms: number): never {
  throw new Error(`no answer within the timeout of ${ms} ms`);
}

function delayAfterLostRace(error: unknown, attempt: number): number | undefined {
  return attempt < MAX_ATTEMPTS && LOST_RACE.has(errorCode(error) ?? "") ? Math.random() * 2 ** attempt : undefined;
}

async function ensureTables(send: Query): Promise<void> {
  const hasTables = async (): Promise<boolean> => {
    const [found] = await send<{ hasTables: boolean; encoding: string }>(INSPECT);
    // SQL_ASCII stores any bytes as they are. Postgres would refuse most text in any other encoding.
    if (found?.encoding === "UTF8" || found?.encoding === "SQL_ASCII") return found.hasTables;
    throw new Error(
      `the database's encoding is ${found?.encoding}. Create one with ENCODING 'UTF8' TEMPLATE template0`,
    );
  };
  // Looking first lets a role that may not create tables use those that exist.
  if (!(await hasTables())) {
    try {
      await send(CREATE_TABLES);
    } catch (error) {
      // Of workers that start together, all but one fail on the first table, once that one has committed.
      if (!(await hasTables())) throw error;
    }
  }
  const [row] = await send<{ version: number }>(READ_SCHEMA_VERSION);
  checkSchemaVersion(row?.version, SCHEMA_VERSION);
}
