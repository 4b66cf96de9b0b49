import { waitUntil } from "cloudflare:workers";
import { checkId, checkOptions, checkScope, LONGEST_CHILD_ID } from "../../agent/checks.js";
import { eventStream } from "../../agent/event-stream.js";
import { recoveryAborted } from "../../agent/recovery.js";
import { checkedInput, scopeOfRun } from "../../agent/rounds.js";
import { keyOf, summaryOf } from "../../agent/sessions.js";
import type { Agent, CallOptions, ForwardOptions, ResumeOptions, ScopeOptions } from "../../api/agent.js";
import { AgentError } from "../../api/errors.js";
import type { RecoveredSession } from "../../api/sessions.js";
import type { JsonObject } from "../../contract/json.js";
import { tell } from "../../driver/driver.js";
import { closedError } from "../../driver/session-manager.js";
import { BINDINGS, bindingsOf, checkedContext } from "../../effects/bindings.js";
import { validate } from "../../schema/validate.js";
import { fromStore } from "../../stores/failures.js";
import type { ListedSession, SessionFilter } from "../../stores/store.js";
import { unlessAborted } from "../../support/async.js";
import { describeError } from "../../support/unknown.js";
import { directoryObjects, sessionObject, temporaryObject } from "./addresses.js";
import type { ObjectNamespace } from "./platform.js";
import { type MethodCall, type Progress, pack, type RemoteCall, release, stubOf, unpack, unwrap } from "./protocol.js";

type Observers = Pick<CallOptions<JsonObject, JsonObject>, "signal" | "onEvent">;

function unreachable(cause: unknown): AgentError {
  const advice = "A run with a sessionId carries on by itself, and resume() joins it.";
  return new AgentError("engine-failed", `The Durable Object failed: ${describeError(cause)} ${advice}`, { cause });
}

/** Makes a call in an object, and passes its events on until it ends or `closed` fires. */
async function follow<Result>(
  start: () => Promise<RemoteCall>,
  { signal, onEvent }: Observers,
  closed: AbortSignal,
): Promise<Result> {
  let remote: RemoteCall | undefined;
  let progress: Progress | undefined;
  // The signal may be that of a request which is ending. If the abort is lost, so is the call that waits below.
  const abort = (): void => remote && waitUntil(remote.abort().catch(() => undefined));
  let leave = (): void => undefined;
  const left = new Promise<undefined>((resolve) => {
    leave = () => resolve(undefined);
  });
  signal?.addEventListener("abort", abort);
  closed.addEventListener("abort", leave);
  try {
    remote = await start();
    if (signal?.aborted) abort();
    while (!progress?.settled) {
      const packed = await Promise.race([left, remote.next()]);
      if (packed === undefined) break;
      progress = await unpack<Progress>(packed);
      if (onEvent) for (const event of progress.events) tell(onEvent, event);
    }
  } catch (error) {
    throw unreachable(error);
  } finally {
    signal?.removeEventListener("abort", abort);
    closed.removeEventListener("abort", leave);
    release(remote);
  }
  if (progress?.settled) return unwrap(progress.settled, signal);
  throw new AgentError("closed", "The agent was closed. A stored run carries on, and resume() joins it.");
}

/**
 * The same agent, run by the `AgentObject` class that `objects` is bound to. `agent` gives the types and the definition;
 * the models and handlers that run are the object's. Make it inside the request that uses it.
 */
export function durableAgent<Input, Output, Context>(
  agent: Agent<Input, Output, Context>,
  objects: ObjectNamespace,
): Agent<Input, Output, Context> {
  const { definition } = agent;
  if (typeof objects?.idFromName !== "function") {
    throw new AgentError(
      "invalid-options",
      "durableAgent needs the binding of a Durable Object, such as env.SESSIONS.",
    );
  }
  const open = new Set<AbortController>();
  let isClosed = false;

  async function send<Result>(
    object: string,
    call: Omit<MethodCall, "agent">,
    observers: Observers = {},
  ): Promise<Result> {
    if (isClosed && call.method !== "getSession" && call.method !== "deleteSession") throw closedError();
    const { signal, onEvent } = observers;
    const message: MethodCall = { ...call, agent: definition.name, listening: !!onEvent, aborted: !!signal?.aborted };
    const closed = new AbortController();
    open.add(closed);
    const start = async (): Promise<RemoteCall> => stubOf(objects, object).startCall(pack(message));
    return follow<Result>(start, observers, closed.signal).finally(() => open.delete(closed));
  }

  /** What JSON would garble is checked here. The object checks everything again. */
  function round(method: "forward" | "resume", subject: unknown, given: ForwardOptions): Promise<JsonObject> {
    checkOptions(method, given);
    const { signal, onEvent, context, ...rest } = given;
    const scope = scopeOfRun(given);
    const id = rest.sessionId === undefined ? undefined : checkId("sessionId", rest.sessionId, LONGEST_CHILD_ID);
    const options = { ...rest, context: context === undefined ? undefined : checkedContext(definition, context) };
    const object = id === undefined ? temporaryObject(objects) : sessionObject(objects, { scope, id });
    return send(object, { method, subject, options }, { signal, onEvent });
  }

  async function onSession<Result>(
    method: Parameters<typeof keyOf>[0],
    id: string,
    options?: ScopeOptions,
  ): Promise<Result> {
    const key = keyOf(method, id, options);
    return send(sessionObject(objects, key), { method, subject: id, options: key.scope ? { scope: key.scope } : {} });
  }

  async function list(filter: Omit<SessionFilter, "agent">): Promise<ListedSession[]> {
    const find = (id: string): Promise<ListedSession[]> =>
      fromStore(() => stubOf(objects, id).findListings({ ...filter, agent: definition.name }));
    return (await Promise.all(directoryObjects(objects, filter.scope).map(find))).flat();
  }

  const forward = async (input: unknown, options: ForwardOptions = {}): Promise<JsonObject> =>
    round("forward", checkedInput(definition, input), options);

  async function resume(options: ResumeOptions = {}): Promise<JsonObject> {
    const replies = validate({}, { answers: options.answers, decisions: options.decisions }, "caller");
    if (replies.ok) return round("resume", undefined, options);
    throw new AgentError("invalid-answer", `A reply was refused, and nothing has changed: ${replies.problems}.`);
  }

  const client: Agent<JsonObject, JsonObject> = {
    definition,
    forward,
    streamingForward: (input, options?: ForwardOptions) => eventStream(options, (observed) => forward(input, observed)),
    resume,
    streamingResume: (options) => eventStream(options, resume),
    getSession: (id, options) => onSession("getSession", id, options),
    async listSessions(options) {
      checkOptions("listSessions", options);
      return (await list({ scope: checkScope(options) })).map(summaryOf);
    },
    deleteSession: (id, options) => onSession("deleteSession", id, options),
    abort: (id, options) => onSession("abort", id, options),
    async recover(options) {
      checkOptions("recover", options);
      const scope = checkScope(options) || undefined;
      const { signal } = options ?? {};
      if (signal?.aborted) throw recoveryAborted(signal);
      const active = await list({ scope, activeOnly: true });
      const recoveries = [...new Set(active.map((key) => sessionObject(objects, key)))].map((object) =>
        send<RecoveredSession[]>(object, { method: "recover", options: scope ? { scope } : {} }),
      );
      return (await unlessAborted(Promise.all(recoveries), signal, () => recoveryAborted(signal))).flat();
    },
    rankModules: (text) => agent.rankModules(text),
    async close(options) {
      checkOptions("close", options);
      isClosed = true;
      for (const closed of open) closed.abort();
    },
  };
  return Object.defineProperty(client as unknown as Agent<Input, Output, Context>, BINDINGS, {
    value: bindingsOf(agent),
  });
}
