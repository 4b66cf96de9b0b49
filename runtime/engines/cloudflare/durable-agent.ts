import { waitUntil } from "cloudflare:workers";
import { checkId, checkOptions, checkScope, LONGEST_CHILD_ID } from "../../agent/checks.js";
import { deleteSessions, listSessions } from "../../agent/listing.js";
import { recoveryAborted } from "../../agent/recovery.js";
import { checkedInput, scopeOfRun, withSessionId } from "../../agent/request.js";
import { keyOf } from "../../agent/sessions.js";
import type {
  Agent,
  DeleteSessionsOptions,
  ForwardOptions,
  RecoverOptions,
  ResumeOptions,
  WatchOptions,
} from "../../api/agent.js";
import { AgentError } from "../../api/errors.js";
import type { ToolTypes } from "../../api/events.js";
import type { RecoveredSession } from "../../api/sessions.js";
import type { JsonObject } from "../../contract/json.js";
import { BINDINGS, bindingsOf, checkedContext } from "../../effects/bindings.js";
import { reconnecting } from "../../remote/reconnect.js";
import { follow, type Observers, type OpenCall, remoteAgent } from "../../remote/remote-agent.js";
import { validate } from "../../schema/validate.js";
import { fromStore } from "../../stores/failures.js";
import type { ListedSession, SessionFilter, SessionKey } from "../../stores/store.js";
import { unlessAborted } from "../../support/async.js";
import { describeError, errorCode } from "../../support/unknown.js";
import { directoryObjects, sessionObject, temporaryObject } from "./addresses.js";
import type { ObjectNamespace } from "./platform.js";
import { type ObjectCall, pack, type RemoteCall, release, stubOf, unpack } from "./protocol.js";

const RECONNECT_MS = [50, 250, 1000, 3000];

function unreachable(cause: unknown): AgentError {
  const advice = "A run with a sessionId carries on by itself, and resume() joins it.";
  return new AgentError("engine-failed", `The Durable Object failed: ${describeError(cause)} ${advice}`, { cause });
}

/** Makes a call in an object, and passes its events on until it ends or `closed` fires. */
function callObject<Result>(
  start: () => Promise<RemoteCall>,
  observers: Observers,
  closed: AbortSignal,
): Promise<Result> {
  const open = async (): Promise<OpenCall> => {
    const remote = await start();
    return {
      next: async () => unpack(await remote.next()),
      // The signal may be that of a request which is ending. If the abort is lost, so is the call that waits for it.
      abort: () => waitUntil(remote.abort().catch(() => undefined)),
      release: () => release(remote),
    };
  };
  return follow(open, observers, closed, unreachable);
}

/**
 * The same agent, run by the `AgentObject` class that `objects` is bound to. `agent` gives the types and the definition;
 * the models and handlers that run are the object's. Make it inside the request that uses it.
 */
export function durableAgent<Input, Output, Context, Tools extends ToolTypes>(
  agent: Agent<Input, Output, Context, Tools>,
  objects: ObjectNamespace,
): Agent<Input, Output, Context, Tools> {
  const { definition } = agent;
  if (typeof objects?.idFromName !== "function") {
    throw new AgentError(
      "invalid-options",
      "durableAgent needs the binding of a Durable Object, such as env.SESSIONS.",
    );
  }

  function send<Result>(
    object: string,
    call: Omit<ObjectCall, "agent">,
    closed: AbortSignal,
    observers: Observers = {},
  ): Promise<Result> {
    const { signal, onEvent } = observers;
    const message: ObjectCall = { ...call, agent: definition.name, listening: !!onEvent, aborted: !!signal?.aborted };
    return callObject(async () => stubOf(objects, object).startCall(pack(message)), observers, closed);
  }

  /** What JSON would garble is checked here. The object checks everything again. */
  function round(
    method: "forward" | "resume" | "start" | "startResume",
    subject: unknown,
    given: ForwardOptions,
    closed: AbortSignal,
  ): Promise<JsonObject> {
    checkOptions(method, given);
    const { signal, onEvent, context, ...rest } = given;
    const scope = scopeOfRun(given);
    const id = rest.sessionId === undefined ? undefined : checkId("sessionId", rest.sessionId, LONGEST_CHILD_ID);
    const options = { ...rest, context: context === undefined ? undefined : checkedContext(definition, context) };
    const object = id === undefined ? temporaryObject(objects) : sessionObject(objects, { scope, id });
    return send(object, { method, subject, options }, closed, { signal, onEvent });
  }

  function resume(method: "resume" | "startResume", options: ResumeOptions, closed: AbortSignal): Promise<JsonObject> {
    const replies = validate({}, { answers: options.answers, decisions: options.decisions }, "caller");
    if (replies.ok) return round(method, undefined, options, closed);
    throw new AgentError("invalid-answer", `A reply was refused, and nothing has changed: ${replies.problems}.`);
  }

  /** An object that restarts carries its run on, so a watch that loses it goes on from its last stored event. */
  function watch(id: string, given: WatchOptions & Observers, closed: AbortSignal): Promise<void> {
    const { signal, onEvent, drained, ...options } = given;
    const object = sessionObject(objects, keyOf("watch", id, options));
    const connect = (after: number | undefined, pass: Observers["onEvent"]): Promise<void> => {
      const call = { method: "watch", subject: id, options: { ...options, after: after ?? options.after } } as const;
      return send(object, call, closed, { signal, onEvent: pass, drained });
    };
    const isLost = (error: unknown): boolean => errorCode(error) === "engine-failed";
    return reconnecting(connect, { agent: definition.name, onEvent, delaysMs: RECONNECT_MS, isLost });
  }

  async function list(filter: Omit<SessionFilter, "agent">): Promise<ListedSession[]> {
    const find = (id: string): Promise<ListedSession[]> =>
      fromStore(() => stubOf(objects, id).findListings({ ...filter, agent: definition.name }));
    return (await Promise.all(directoryObjects(objects, filter.scope).map(find))).flat();
  }

  async function recover(options: RecoverOptions, closed: AbortSignal): Promise<RecoveredSession[]> {
    checkOptions("recover", options);
    const scope = checkScope(options) || undefined;
    const { signal } = options;
    if (signal?.aborted) throw recoveryAborted(signal);
    const active = await list({ scope, activeOnly: true });
    const recoveries = [...new Set(active.map((key) => sessionObject(objects, key)))].map((object) =>
      send<RecoveredSession[]>(object, { method: "recover", options: scope ? { scope } : {} }, closed),
    );
    return (await unlessAborted(Promise.all(recoveries), signal, () => recoveryAborted(signal))).flat();
  }

  const remote = remoteAgent(async ({ method, subject, options }, closed) => {
    switch (method) {
      case "forward":
        return round(method, checkedInput(definition, subject), options, closed);
      case "start":
        return round(method, checkedInput(definition, subject), withSessionId(options), closed);
      case "resume":
      case "startResume":
        return resume(method, options, closed);
      case "watch":
        return watch(subject as string, options, closed);
      case "listSessions":
        return listSessions(list, options);
      case "deleteSessions": {
        const remove = (key: SessionKey, idleBefore: number): Promise<boolean> => {
          const call = { subject: key.id, options: { scope: key.scope }, idleBefore };
          return send(sessionObject(objects, key), { method: "deleteSession", ...call }, closed);
        };
        return deleteSessions(list, remove, options as DeleteSessionsOptions);
      }
      case "recover":
        return recover(options, closed);
      default: {
        const key = keyOf(method, subject as string, options);
        return send(sessionObject(objects, key), { method, subject, options }, closed);
      }
    }
  });
  const client: Agent<JsonObject, JsonObject> = {
    ...remote,
    definition,
    rankModules: (text) => agent.rankModules(text),
    async close(options) {
      checkOptions("close", options);
      await remote.close();
    },
  };
  return Object.defineProperty(client as unknown as Agent<Input, Output, Context, Tools>, BINDINGS, {
    value: bindingsOf(agent),
  });
}
