// The methods that only sessions and paused runs need.

import type { Agent, GetSessionOptions, ResumeOptions, WatchOptions } from "../api/agent.js";
import type { WatchEvent } from "../api/events.js";
import type { Limits } from "../api/options.js";
import type { Session } from "../api/sessions.js";
import type { JsonObject } from "../contract/json.js";
import type { DriverPool } from "../driver/driver-pool.js";
import { managerOf } from "../driver/session-manager.js";
import { fromStore } from "../stores/failures.js";
import type { ListStored } from "./listing.js";
import { deleteSessions, listSessions } from "./listing.js";
import { recover } from "./recovery.js";
import type { RoundRequest } from "./request.js";
import { forwardInSession, resume } from "./rounds.js";
import { abortSession, deleteSession, getSession, removeSession } from "./sessions.js";
import { watch } from "./watch.js";

type Plain = Agent<JsonObject, JsonObject>;

export interface SessionMethods
  extends Pick<Plain, "listSessions" | "deleteSessions" | "deleteSession" | "abort" | "recover"> {
  forward(request: RoundRequest, isDetached: boolean): Promise<JsonObject>;
  resume(options?: ResumeOptions, method?: "startResume"): Promise<JsonObject>;
  watch(id: string, options?: WatchOptions): AsyncIterableIterator<WatchEvent>;
  getSession(id: string, options?: GetSessionOptions): Promise<Session | undefined>;
}

export function sessionMethods(pool: DriverPool, limits: Limits): SessionMethods {
  const manager = managerOf(pool);
  const { name: agent } = pool.bindings.root.definition;
  const list: ListStored = (filter) => fromStore(() => manager.store.list({ ...filter, agent }));
  return {
    forward: (request, isDetached) => forwardInSession(manager, limits, request, isDetached),
    resume: (options, method) => resume(manager, options, method),
    watch: (id, options) => watch(manager, id, options),
    getSession: (id, options) => getSession(manager, id, options),
    listSessions: (options) => listSessions(list, options),
    deleteSessions: (options) => deleteSessions(list, (key, before) => removeSession(manager, key, before), options),
    deleteSession: (id, options) => deleteSession(manager, id, options),
    abort: (id, options) => abortSession(manager, id, options),
    recover: (options) => recover(manager, options),
  };
}
