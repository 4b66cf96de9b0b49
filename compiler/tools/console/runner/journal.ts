// What the console keeps beside a session's own records: its title, mode and warnings, and each model call in full.

import { createHash } from "node:crypto";
import type { PromptMessage, ResponsePart } from "../../../../runtime/api/models.js";
import { type SqliteConnection, sqliteConnection } from "../../../../runtime/stores/sqlite-connection.js";
import type { ModelCall, ModelPrompt, SessionInfo, Span } from "../protocol.js";
import type { KeptWarning } from "./warnings.js";

/**
 * A part is a value and a link to the part before it, under the hash of both. Each prompt of a conversation begins with
 * the one before, so a message is stored once and not once for each later call.
 */
const SCHEMA = `
  PRAGMA busy_timeout = 10000;
  PRAGMA journal_mode = WAL;
  PRAGMA synchronous = NORMAL;
  PRAGMA secure_delete = ON;
  CREATE TABLE IF NOT EXISTS sessions (id TEXT PRIMARY KEY, info TEXT NOT NULL);
  CREATE TABLE IF NOT EXISTS parts (session TEXT, hash TEXT, parent TEXT, json TEXT, PRIMARY KEY (session, hash));
  CREATE TABLE IF NOT EXISTS calls (
    id INTEGER PRIMARY KEY AUTOINCREMENT, session TEXT, started INTEGER, span TEXT, head TEXT, messages TEXT, reply TEXT
  );
  CREATE INDEX IF NOT EXISTS calls_by_time ON calls (session, started);
  CREATE TABLE IF NOT EXISTS warnings (session TEXT, round INTEGER, json TEXT);
  CREATE INDEX IF NOT EXISTS warnings_by_round ON warnings (session, round);`;

const CHAIN = `
  WITH RECURSIVE chain (depth, parent, json) AS (
    SELECT 0, parent, json FROM parts WHERE session = ?1 AND hash = ?2
    UNION ALL SELECT depth + 1, p.parent, p.json FROM parts p JOIN chain ON p.session = ?1 AND p.hash = chain.parent
  ) SELECT json FROM chain ORDER BY depth DESC`;

/** Replaces the secrets in a text. */
export type Hide = (text: string) => string;

type CallSpan = Omit<Span, "id">;

/** JSON in which no string holds a secret, and bytes are base64. */
export function safeJson(value: unknown, hide: Hide): string {
  return JSON.stringify(value, function (this: Record<string, unknown>, key, part: unknown) {
    const given = this[key];
    if (given instanceof Uint8Array) return Buffer.from(given).toString("base64");
    return typeof part === "string" ? hide(part) : part;
  });
}

/** The runtime sends the same message objects in each turn, so a long conversation is not hashed over and over. */
const hashed = new WeakMap<object, { readonly parent: string; readonly hash: string }>();

function hashAfter(parent: string, value: object): string {
  const known = hashed.get(value);
  if (known?.parent === parent) return known.hash;
  const hash = createHash("sha256")
    .update(`${parent}${JSON.stringify(value)}`)
    .digest("base64url")
    .slice(0, 22);
  hashed.set(value, { parent, hash });
  return hash;
}

export class Journal {
  readonly #db: SqliteConnection;

  constructor(file: string) {
    this.#db = sqliteConnection(file);
    this.#db.exec(SCHEMA);
  }

  save(info: SessionInfo): void {
    this.#db.run("INSERT OR REPLACE INTO sessions VALUES (?, ?)", info.id, JSON.stringify(info));
  }

  session(id: string): SessionInfo | undefined {
    const [row] = this.#db.all("SELECT info FROM sessions WHERE id = ?", id);
    return row && JSON.parse(String(row.info));
  }

  remove(id: string): void {
    this.#db.transaction("write", () => {
      this.#db.run("DELETE FROM sessions WHERE id = ?", id);
      this.#db.run("DELETE FROM parts WHERE session = ?", id);
      this.#db.run("DELETE FROM calls WHERE session = ?", id);
      this.#db.run("DELETE FROM warnings WHERE session = ?", id);
    });
  }

  addWarning(session: string, round: number, warning: KeptWarning): void {
    this.#db.run("INSERT INTO warnings VALUES (?, ?, ?)", session, round, JSON.stringify(warning));
  }

  warnings(session: string, round: number): KeptWarning[] {
    return this.#db
      .all("SELECT json FROM warnings WHERE session = ? AND round = ? ORDER BY rowid", session, round)
      .map(({ json }) => JSON.parse(String(json)));
  }

  /** Stores a request, and returns the function that stores how the call ended. */
  begin(
    session: string,
    span: CallSpan,
    { prompt, tools, settings }: ModelPrompt,
    hide: Hide,
  ): (ending: Partial<CallSpan>, reply?: readonly ResponsePart[]) => void {
    // The system prompt may differ in each round, so it is kept out of the messages' chain.
    const start = prompt[0]?.role === "system" ? 1 : 0;
    const [row] = this.#db.transaction("write", () =>
      this.#db.all(
        "INSERT INTO calls (session, started, span, head, messages) VALUES (?, ?, ?, ?, ?) RETURNING id",
        session,
        span.startedAt,
        JSON.stringify(span),
        this.#store(session, [tools, settings, prompt.slice(0, start)], hide),
        this.#store(session, prompt.slice(start), hide),
      ),
    );
    return (ending, reply) => {
      const values = [safeJson({ ...span, ...ending }, hide), reply ? safeJson(reply, hide) : null, Number(row?.id)];
      this.#db.run("UPDATE calls SET span = ?, reply = ? WHERE id = ?", ...values);
    };
  }

  /** The model calls that began from one time up to but not including another. */
  spans(session: string, from: number, to: number): Span[] {
    return this.#db
      .all(
        "SELECT id, span FROM calls WHERE session = ? AND started >= ? AND started < ? ORDER BY id",
        session,
        from,
        to,
      )
      .map(({ id, span }) => ({ ...JSON.parse(String(span)), id: String(id) }));
  }

  call(session: string, id: string): ModelCall | undefined {
    const [row] = this.#db.all("SELECT head, messages, reply FROM calls WHERE session = ? AND id = ?", session, id);
    if (!row) return undefined;
    const [tools, settings, system] = this.#load<[ModelCall["tools"], ModelCall["settings"], PromptMessage[]]>(
      session,
      row.head,
    );
    const prompt = [...system, ...this.#load<PromptMessage[]>(session, row.messages)];
    return { prompt, tools, settings, reply: row.reply ? JSON.parse(String(row.reply)) : undefined };
  }

  close(): void {
    this.#db.close();
  }

  /** Stores a list as a chain of parts, and returns the hash of its last. */
  #store(session: string, values: readonly object[], hide: Hide): string {
    const hashes: string[] = [];
    for (const value of values) hashes.push(hashAfter(hashes.at(-1) ?? "", value));
    for (let index = values.length - 1; index >= 0; index--) {
      const part = [session, hashes[index] ?? "", hashes[index - 1] ?? null, safeJson(values[index], hide)];
      // A part that is there has all those before it too.
      if (this.#db.all("INSERT OR IGNORE INTO parts VALUES (?, ?, ?, ?) RETURNING 1", ...part).length === 0) break;
    }
    return hashes.at(-1) ?? "";
  }

  #load<List extends unknown[]>(session: string, last: unknown): List {
    return this.#db.all(CHAIN, session, String(last)).map(({ json }) => JSON.parse(String(json))) as List;
  }
}
