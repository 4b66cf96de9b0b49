// Every import of the runtime by a command. They are lazy, so that the compiler itself needs only the contract.
// It stays out of the commands' bundle, since a script that is made from V8's code cache has no `import()`.
import type { JsonObject } from "../../../../runtime/contract/json.js";
import type { State } from "../../../../runtime/core/state.js";
import type { SessionKey, SessionStore } from "../../../../runtime/stores/store.js";

export function importModule<Exports>(url: string): Promise<Exports> {
  return import(/* @vite-ignore */ url);
}

export async function loadCore(): Promise<typeof import("../../../../runtime/index.js")> {
  return await import("../../../../runtime/index.js");
}

export async function loadTestingKit(): Promise<typeof import("../../../../runtime/testing/index.js")> {
  return await import("../../../../runtime/testing/index.js");
}

export async function loadSqlite(): Promise<typeof import("../../../../runtime/stores/sqlite.js")> {
  return await import("../../../../runtime/stores/sqlite.js");
}

export type LookUp = typeof import("../../../../runtime/effects/tools/toolbox.js").lookUp;

/** How the runtime finds a handler or a predicate in the host's options. */
export async function loadLookUp(): Promise<LookUp> {
  return (await import("../../../../runtime/effects/tools/toolbox.js")).lookUp;
}

/** What reads a session's records, where `getSession` does not tell enough. */
export interface SessionReader
  extends Pick<typeof import("../../../../runtime/core/transcript.js"), "entryAt" | "messageOf">,
    Pick<typeof import("../../../../runtime/core/state.js"), "rootOf">,
    Pick<typeof import("../../../../runtime/driver/event-log.js"), "outcomeOf"> {
  wholeState(store: SessionStore, key: SessionKey): Promise<State | undefined>;
}

export async function loadSessionReader(): Promise<SessionReader> {
  const { entryAt, messageOf } = await import("../../../../runtime/core/transcript.js");
  const { rootOf } = await import("../../../../runtime/core/state.js");
  const { outcomeOf } = await import("../../../../runtime/driver/event-log.js");
  const { SessionRecords } = await import("../../../../runtime/session/records.js");
  const wholeState: SessionReader["wholeState"] = async (store, key) => {
    const stored = await store.read(key);
    return stored && SessionRecords.fromWhole(stored.records, stored.format).state;
  };
  return { entryAt, messageOf, rootOf, outcomeOf, wholeState };
}

/** The input of a stored session's latest round, which `getSession` does not tell. */
export async function storedInput(store: SessionStore, agent: string, sessionId: string): Promise<JsonObject> {
  const { Replica } = await import("../../../../runtime/driver/replica.js");
  const { currentInput, rootOf } = await import("../../../../runtime/core/state.js");
  const { StoreLink } = await import("../../../../runtime/driver/store-link.js");
  const ref = { agent, scope: "", sessionId };
  const replica = new Replica(ref, new StoreLink(ref, store));
  await replica.refresh();
  const root = rootOf(replica.state);
  await replica.load([`inputs/${root.id}/${root.inputRound}`]);
  return currentInput(replica.state, root);
}
