import { warnOnConsole } from "../../driver/driver.js";
import { filterClauses } from "../../stores/sqlite-tables.js";
import type { ListedSession, SessionFilter, SessionKey } from "../../stores/store.js";
import { describeError } from "../../support/unknown.js";
import { directoryObjects } from "./addresses.js";
import type { Database } from "./database.js";
import type { ObjectNamespace } from "./platform.js";
import { type Listing, stubOf } from "./protocol.js";

// Cloudflare cannot list objects, so each one reports its sessions to a directory. No run waits on one or needs it.

export function putListings(db: Database, listings: readonly Listing[]): void {
  db.create();
  for (const { scope, id, head } of listings) {
    if (head) {
      const values = [head.agent, head.status, Number(head.active), head.updatedAt];
      db.run("INSERT OR REPLACE INTO agentc_listings VALUES (?, ?, ?, ?, ?, ?)", scope, id, ...values);
    } else db.run("DELETE FROM agentc_listings WHERE scope = ? AND id = ?", scope, id);
  }
}

export function findListings(db: Database, filter: SessionFilter): ListedSession[] {
  const [clauses, ...values] = filterClauses(filter);
  const sql = `SELECT scope, id, status, CAST(updated_at AS INTEGER) AS updatedAt FROM agentc_listings ${clauses}`;
  return db.rows(sql, ...values);
}

const SELECT_HEAD =
  "SELECT agent, status, active, updated_at AS updatedAt FROM agentc_sessions WHERE scope = ? AND id = ?";

export function headOf(db: Database, { scope, id }: SessionKey): Listing["head"] {
  const [head] = db.rows<NonNullable<Listing["head"]>>(SELECT_HEAD, scope, id);
  return head && { ...head, active: Boolean(head.active) };
}

const MARK = "INSERT INTO agentc_unlisted VALUES (?, ?, 0) ON CONFLICT DO UPDATE SET change = change + 1";

/** What an object still has to tell its directory. It is stored, so that a crash cannot leave a listing wrong for good. */
export class Outbox {
  private readonly db: Database;
  private readonly objects: ObjectNamespace;
  private sending: Promise<void> = Promise.resolve();

  constructor(db: Database, objects: ObjectNamespace) {
    this.db = db;
    this.objects = objects;
  }

  get isEmpty(): boolean {
    return this.db.rows("SELECT 1 FROM agentc_unlisted LIMIT 1").length === 0;
  }

  add({ scope, id }: SessionKey): void {
    this.db.create();
    this.db.run(MARK, scope, id);
  }

  /** Never rejects: what could not be sent stays for the next try. */
  flush(): Promise<void> {
    this.sending = this.sending
      .then(() => this.send())
      .catch((error: unknown) => warnOnConsole(`listSessions is out of date for now: ${describeError(error)}`));
    return this.sending;
  }

  private async send(): Promise<void> {
    const marks = this.db.rows<SessionKey & { change: number }>("SELECT * FROM agentc_unlisted");
    if (!marks[0]) return;
    const listings = marks.map(({ scope, id }) => ({ scope, id, head: headOf(this.db, { scope, id }) }));
    // All of an object's sessions have one scope.
    for (const id of directoryObjects(this.objects, marks[0].scope))
      await stubOf(this.objects, id).putListings(listings);
    for (const { scope, id, change } of marks) {
      this.db.run("DELETE FROM agentc_unlisted WHERE scope = ? AND id = ? AND change = ?", scope, id, change);
    }
  }
}
