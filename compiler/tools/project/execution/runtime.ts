// The one door from `run` and `test` to the runtime. It is lazy, so that the compiler itself needs only the contract.
import type { JsonObject } from "../../../../runtime/contract/json.js";
import type { SessionStore } from "../../../../runtime/stores/store.js";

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

export type Validate = typeof import("../../../../runtime/schema/validate.js").validate;

export async function loadValidator(): Promise<Validate> {
  return (await import("../../../../runtime/schema/validate.js")).validate;
}

/** The input of a stored session's latest round, which `getSession` does not tell. */
export async function storedInput(store: SessionStore, agent: string, sessionId: string): Promise<JsonObject> {
  const { Replica } = await import("../../../../runtime/driver/replica.js");
  const { currentInput, rootOf } = await import("../../../../runtime/core/state.js");
  const replica = new Replica({ agent, scope: "", sessionId }, { store, key: { scope: "", id: sessionId } });
  await replica.refresh();
  const root = rootOf(replica.state);
  await replica.load([`inputs/${root.id}/${root.inputRound}`]);
  return currentInput(replica.state, root);
}
