// Erases deleted text from a SQLite file, by rewriting the file from its live rows and then emptying its log.
//
// `PRAGMA secure_delete` would be cheaper, but it is not enough. It misses the copies that a row leaves behind when SQLite
// moves it to another page, and all that a connection without the setting has overwritten.
import { randomInt } from "node:crypto";
import { retry, sleep } from "../support/async.js";
import { BUSY, isBusy, type SqliteConnection } from "./sqlite-connection.js";

export interface Eraser {
  /**
   * Records that the file holds deleted text. Call it in the transaction that deletes, so that an erasure that fails or
   * is killed is still due afterwards, in any process.
   */
  markDue(): void;
  isDue(): boolean;
  /** Resolves once the text of every delete so far is gone. Calls that overlap share one rewrite. */
  erase(): Promise<void>;
  /** Makes a last attempt, now, whose outcome is that of every unsettled and later `erase`. Call it before closing. */
  finish(): void;
}

/** The pause before each attempt. It gives other writers their turn between the rewrites of a loop of deletes. */
const PAUSE_MS = 10;

/** A generous bound on a rewrite's time: about five times what a slow disk takes. */
const REWRITE_MS_PER_MEGABYTE = 50;

/** `lockWaitMs` is how long an erasure waits for other processes' transactions. */
export function sqliteEraser(db: SqliteConnection, lockWaitMs: number): Eraser {
  const leases = leaseFreezer(db);
  let rewrittenMark = 0;
  let erasing: Promise<void> | undefined;
  let lastAttempt: Promise<void> | undefined;

  /** Zero if no erasure is due. Each delete sets a new random value, so that a rewrite clears only the mark it saw. */
  function readMark(): number {
    return Number(db.all("PRAGMA user_version")[0]?.user_version);
  }

  /** Does all of its work before it returns. After a failure, the next attempt does not repeat a finished rewrite. */
  async function attempt(): Promise<void> {
    const mark = readMark();
    if (mark !== 0) {
      if (mark !== rewrittenMark) {
        leases.freeze();
        db.exec("VACUUM");
        rewrittenMark = mark;
      }
      emptyLog(db);
      db.transaction("write", () => {
        if (readMark() === mark) db.exec("PRAGMA user_version = 0");
        leases.thaw();
      });
    }
    leases.forget();
  }

  async function eraseWhenUnlocked(): Promise<void> {
    await sleep(PAUSE_MS);
    const deadline = performance.now() + lockWaitMs;
    await retry(
      () => lastAttempt ?? attempt(),
      (error) => (isBusy(error) && !lastAttempt && performance.now() < deadline ? PAUSE_MS : undefined),
    );
  }

  return {
    markDue: () => db.exec(`PRAGMA user_version = ${randomInt(1, 2 ** 31)}`),
    isDue: () => readMark() !== 0,
    erase() {
      erasing ??= eraseWhenUnlocked().finally(() => {
        erasing = undefined;
      });
      return erasing;
    },
    finish() {
      lastAttempt = attempt();
      // No call may be waiting for the outcome. The mark then leaves a failed erasure to the next opening.
      lastAttempt.catch(() => undefined);
    },
  };
}

/** Copies the log into the file and cuts it to nothing. SQLite reports a lock here in a row, not as an error. */
function emptyLog(db: SqliteConnection): void {
  if (db.all("PRAGMA wal_checkpoint(TRUNCATE)")[0]?.busy === 0) return;
  throw Object.assign(new Error("another connection is in the middle of a transaction"), { code: BUSY });
}

interface LeaseFreezer {
  /** Extends the leases that could run out during a rewrite. */
  freeze(): void;
  /** Gives each one that has not been renewed since the time that it had left. Call it inside a transaction. */
  thaw(): void;
  forget(): void;
}

/** Nobody can renew a lease during a rewrite, and a lease that ran out would let another worker take over a live run. */
function leaseFreezer(db: SqliteConnection): LeaseFreezer {
  const timeLeft = new Map<string, number>();
  let frozenUntil = 0;
  return {
    freeze() {
      frozenUntil = db.transaction("write", () => {
        const [size] = db.all("SELECT page_count * page_size AS bytes FROM pragma_page_count, pragma_page_size");
        const now = Date.now();
        const until = now + Math.ceil((Number(size?.bytes) / 1e6) * REWRITE_MS_PER_MEGABYTE);
        const atRisk = "expires_at > ? AND expires_at < ?";
        for (const row of db.all(`SELECT owner, expires_at FROM agentc_leases WHERE ${atRisk}`, now, until)) {
          if (row.expires_at !== frozenUntil) timeLeft.set(String(row.owner), Number(row.expires_at) - now);
        }
        db.run(`UPDATE agentc_leases SET expires_at = ? WHERE ${atRisk}`, until, now, until);
        return until;
      });
    },
    thaw() {
      const sql = "UPDATE agentc_leases SET expires_at = ? WHERE owner = ? AND expires_at = ?";
      for (const [owner, ms] of timeLeft) db.run(sql, Date.now() + ms, owner, frozenUntil);
    },
    forget: () => timeLeft.clear(),
  };
}
