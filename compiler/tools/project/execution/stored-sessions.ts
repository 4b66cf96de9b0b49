// The sessions that a project's commands have stored, found without a model, a key or a handler.

import fs from "node:fs";
import path from "node:path";
import { DEFINITION_FORMAT } from "../../../../runtime/contract/definition.js";
import type { JsonObject } from "../../../../runtime/contract/json.js";
import type { Agent, Session, SessionSummary } from "../../../../runtime/index.js";
import type { SessionStore } from "../../../../runtime/stores/store.js";
import { quote } from "../../../diagnostics/wording.js";
import { agentNames, type Project } from "../../../model/ir.js";
import { Problem } from "../../terminal/report.js";
import { namedAgent } from "../load.js";
import { loadCode } from "./bundle.js";
import { checkedBindings } from "./host-options.js";
import { loadCore, loadSqlite } from "./runtime.js";

export interface SessionSearch {
  /** Only this SQLite file. Default: those in `.agentc/`, and the stores that the bindings give. */
  readonly db?: string | undefined;
  readonly agent?: string | undefined;
  /** Default: every scope for a list, and none for one session. */
  readonly scope?: string | undefined;
}

export interface ListedSummary extends SessionSummary {
  readonly agent: string;
  readonly scope?: string;
  /** The SQLite file, or the module that binds the store. */
  readonly store: string;
}

/** Where `run` and `serve` keep their sessions. */
const DEFAULT_FILES = ["sessions.db", "serve.db"].map((name) => `.agentc/${name}`);

export class StoredSessions {
  /** Each with the name that people know it by. */
  readonly #stores = new Map<SessionStore, string>();
  readonly #opened: { close(): unknown }[] = [];
  readonly #agents: readonly string[];
  readonly #scope: string | undefined;

  private constructor(agents: readonly string[], scope: string | undefined) {
    this.#agents = agents;
    this.#scope = scope;
  }

  static async open(root: string, project: Project, { db, agent, scope }: SessionSearch): Promise<StoredSessions> {
    const agents = agent === undefined ? agentNames(project) : [namedAgent(project, agent).name];
    const sessions = new StoredSessions(agents, scope);
    if (db !== undefined && !fs.existsSync(db)) throw new Problem("invalid-options", `There is no file ${db}.`);
    for (const name of db === undefined ? DEFAULT_FILES : [db]) {
      const file = path.resolve(db === undefined ? root : ".", name);
      if (!fs.existsSync(file)) continue;
      const store = (await loadSqlite()).sqliteStore(file);
      sessions.#opened.push(store);
      sessions.#stores.set(store, name);
    }
    if (db !== undefined || project.bindings === undefined) return sessions;
    // The bindings name their files from the root, as they do under `run`.
    process.chdir(root);
    const { bindings } = await loadCode(root, project, [], project.bindings);
    for (const { store } of checkedBindings(bindings, project).values())
      if (store) sessions.#stores.set(store, project.bindings);
    return sessions;
  }

  /** The latest first. */
  async list(limit: number): Promise<ListedSummary[]> {
    const found: ListedSummary[] = [];
    for (const [store, name] of this.#stores) {
      for (const agent of this.#agents) {
        for (const { id, scope, status, updatedAt } of await store.list({ agent, scope: this.#scope, limit })) {
          const time = new Date(updatedAt).toISOString();
          found.push({ sessionId: id, agent, status, updatedAt: time, ...(scope && { scope }), store: name });
        }
      }
    }
    return found.sort((a, b) => Date.parse(b.updatedAt) - Date.parse(a.updatedAt)).slice(0, limit);
  }

  async get(id: string): Promise<Session> {
    const session = await (await this.#ownerOf(id)).getSession(id, this.#inScope);
    if (session) return session;
    throw notFound(id);
  }

  /** Deletes none unless all of them exist. */
  async delete(ids: readonly string[]): Promise<void> {
    const owners = await Promise.all(ids.map((id) => this.#ownerOf(id)));
    await Promise.all(ids.map((id, index) => owners[index]?.deleteSession(id, this.#inScope)));
  }

  async close(): Promise<void> {
    await Promise.all(this.#opened.map((store) => store.close()));
  }

  get #inScope(): { scope?: string } {
    return this.#scope ? { scope: this.#scope } : {};
  }

  /** An agent object that can read the session. Reading needs only the agent's name, so its YAML may be gone. */
  async #ownerOf(id: string): Promise<Agent<JsonObject, JsonObject>> {
    const scope = this.#scope ?? "";
    const holders: { store: SessionStore; name: string; agent: string }[] = [];
    for (const [store, name] of this.#stores) {
      const key = { scope, id: (await store.parentOf({ scope, id })) ?? id };
      const head = await store.read(key, undefined, { skip: [""], names: [] });
      if (head) holders.push({ store, name, agent: head.agent });
    }
    const [holder, other] = holders;
    if (!holder) throw notFound(id);
    if (other) {
      const message = `Both ${holder.name} and ${other.name} have a session ${quote(id)}. Choose a file with --db.`;
      throw new Problem("invalid-options", message);
    }
    const definition = { format: DEFINITION_FORMAT, name: holder.agent, input: {}, output: {} };
    return (await loadCore()).createAgent(definition, { store: holder.store });
  }
}

function notFound(id: string): Problem {
  const advice = "`agentc sessions` lists them, and one that has a scope needs --scope.";
  return new Problem("session-not-found", `There is no session ${quote(id)}. ${advice}`);
}
