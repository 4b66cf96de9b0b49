// An agent object whose calls run elsewhere. A transport carries them: RPC to a Durable Object, or HTTP to a handler.
// Browsers load this file, so it checks nothing against a definition.

import { eventStream } from "../agent/event-stream.js";
import type {
  Agent,
  ForwardOptions,
  GetSessionOptions,
  ListSessionsOptions,
  ResumeOptions,
  StartOptions,
  WatchOptions,
} from "../api/agent.js";
import { AgentError } from "../api/errors.js";
import type { AgentEvent } from "../api/events.js";
import type { JsonObject } from "../contract/json.js";
import { tell } from "../driver/driver.js";
import { closedError } from "../driver/driver-pool.js";
import { type Settled, unwrap } from "./settled.js";

/** An agent object whose input and output are known only as JSON. */
export type UntypedAgent = Agent<JsonObject, JsonObject>;

/** One call of a method of an agent object. */
export interface MethodCall {
  readonly method:
    | "forward"
    | "resume"
    | "start"
    | "startResume"
    | "watch"
    | "getSession"
    | "listSessions"
    | "deleteSession"
    | "deleteSessions"
    | "abort"
    | "recover";
  /** The input, or the session's id. */
  readonly subject?: unknown;
  readonly options: ForwardOptions & ResumeOptions & WatchOptions & GetSessionOptions & ListSessionsOptions & Observers;
}

/** Carries out a call, and gives its result. `closed` fires if the agent object is closed meanwhile. */
export type Transport = (call: MethodCall, closed: AbortSignal) => Promise<unknown>;

/** The options that stay with the caller. */
export interface Observers extends Pick<ForwardOptions, "signal" | "onEvent"> {
  /** For a watch, whose events go to `onEvent`: resolves when its reader wants more. */
  drained?: (() => Promise<void>) | undefined;
}

export interface Progress {
  readonly events: readonly AgentEvent[];
  /** Set once the call has ended. */
  readonly settled: Settled | undefined;
}

/** A call that has begun at the other end. */
export interface OpenCall {
  /** Waits for more events or the outcome. It may resolve with neither. */
  next(): Promise<Progress>;
  /** Asks for the run to be aborted. The outcome still comes through `next`. */
  abort(): void;
  /** Frees the connection, which stops no stored run. */
  release(): void;
}

/**
 * Opens a call, passes its events on, and gives its value or throws its error. It stops waiting when `closed` fires.
 * `unreachable` makes the error for a failure of the transport itself.
 */
export async function follow<Result>(
  open: () => Promise<OpenCall>,
  { signal, onEvent, drained }: Observers,
  closed: AbortSignal,
  unreachable: (cause: unknown) => AgentError,
): Promise<Result> {
  let call: OpenCall | undefined;
  let settled: Settled | undefined;
  const abort = (): void => call?.abort();
  let leave = (): void => undefined;
  signal?.addEventListener("abort", abort);
  const onClosed = (): void => leave();
  closed.addEventListener("abort", onClosed);
  try {
    call = await open();
    if (signal?.aborted) abort();
    while (!settled && !closed.aborted) {
      const next = call.next();
      const progress = await new Promise<Progress | undefined>((resolve, reject) => {
        leave = () => resolve(undefined);
        next.then(resolve, reject);
      });
      settled = progress?.settled;
      if (onEvent) for (const event of progress?.events ?? []) tell(onEvent, event);
      if (!settled) await drained?.();
    }
  } catch (error) {
    if (!closed.aborted) throw unreachable(error);
  } finally {
    signal?.removeEventListener("abort", abort);
    closed.removeEventListener("abort", onClosed);
    call?.release();
  }
  if (settled) return unwrap(settled, signal);
  throw closedWhileWaiting();
}

export function closedWhileWaiting(): AgentError {
  return new AgentError("closed", "The agent was closed. A stored run carries on, and resume() joins it.");
}

/** The methods that only read or delete, and so still work on a closed agent object. */
const AFTER_CLOSE: readonly MethodCall["method"][] = ["getSession", "listSessions", "deleteSession", "deleteSessions"];

/** Every member of an agent object but those that need its definition. */
export function remoteAgent(transport: Transport): Omit<UntypedAgent, "definition" | "rankModules"> {
  const open = new Set<AbortController>();
  let isClosed = false;

  async function send<Result>(
    method: MethodCall["method"],
    subject: unknown,
    options: MethodCall["options"] = {},
  ): Promise<Result> {
    if (isClosed && !AFTER_CLOSE.includes(method)) throw closedError();
    const closed = new AbortController();
    open.add(closed);
    try {
      return (await transport({ method, subject, options }, closed.signal)) as Result;
    } finally {
      open.delete(closed);
    }
  }

  return {
    forward: (input, options?: ForwardOptions) => send("forward", input, options),
    streamingForward: (input, options?: ForwardOptions) =>
      eventStream(options, (observed) => send("forward", input, observed)),
    resume: (options) => send("resume", undefined, options),
    streamingResume: (options) => eventStream(options, (observed) => send("resume", undefined, observed)),
    start: (input, options?: StartOptions) => send("start", input, options),
    startResume: (options) => send("startResume", undefined, options),
    watch: (id, options) => eventStream(options, (observed, drained) => send("watch", id, { ...observed, drained })),
    deleteSessions: (options) => send("deleteSessions", undefined, options),
    getSession: (id, options) => send("getSession", id, options),
    listSessions: (options) => send("listSessions", undefined, options),
    deleteSession: (id, options) => send("deleteSession", id, options),
    abort: (id, options) => send("abort", id, options),
    recover: (options) => send("recover", undefined, options),
    async close() {
      isClosed = true;
      for (const closed of open) closed.abort();
    },
  };
}
