import { AgentError, type ErrorCode, InputRequiredError } from "../../api/errors.js";
import type { AgentEvent } from "../../api/events.js";
import type { Failure, InputRequest, RunState } from "../../api/sessions.js";
import type { ListedSession, SessionFilter, SessionKey, SessionStore } from "../../stores/store.js";
import { describeError, propertiesOf } from "../../support/unknown.js";
import type { Launch } from "../jobs/job.js";
import type { ObjectNamespace } from "./platform.js";

/** JSON text. One RPC message holds 32 MiB, so long text travels as a stream. */
export type Packed = string | object;

const LONGEST_MESSAGE = 4_000_000;

export function pack(value: object): Packed {
  const json = JSON.stringify(value);
  return json.length > LONGEST_MESSAGE ? (new Response(json).body as object) : json;
}

export async function unpack<Value>(packed: Packed): Promise<Value> {
  return typeof packed === "string" ? JSON.parse(packed) : (new Response(packed as ReadableStream).json() as Value);
}

/** RPC keeps only an error's message. */
interface SentError extends Failure {
  readonly cause?: { readonly name: string; readonly message: string };
  readonly paused?: { requests: InputRequest[]; run: { sessionId: string } | { state: RunState } };
}

export type Settled = { readonly value?: unknown } | { readonly error: SentError };

export async function settle(work: () => Promise<unknown>, fallback: ErrorCode): Promise<Settled> {
  try {
    return { value: await work() };
  } catch (error) {
    if (!(error instanceof AgentError)) return { error: { code: fallback, message: describeError(error) } };
    const { code, message, cause, retryable, calls } = error;
    if (error instanceof InputRequiredError) {
      const run = error.state ? { state: error.state } : { sessionId: String(error.sessionId) };
      return { error: { code, message, paused: { requests: error.requests, run } } };
    }
    if (cause === undefined) return { error: { code, message, retryable, calls } };
    return {
      error: {
        code,
        message,
        retryable,
        calls,
        cause: { name: String(propertiesOf(cause).name ?? "Error"), message: describeError(cause) },
      },
    };
  }
}

/** The value, or the error thrown again with its class. */
export function unwrap<Value>(settled: Settled, signal?: AbortSignal): Value {
  if (!("error" in settled)) return settled.value as Value;
  const { code, message, cause, paused } = settled.error;
  if (paused) throw new InputRequiredError(paused.requests, paused.run);
  const copied = cause && Object.assign(new Error(cause.message), { name: cause.name });
  throw new AgentError(code, message, {
    ...settled.error,
    cause: code === "aborted" && signal?.aborted ? signal.reason : copied,
  });
}

/** One call of a method of an agent object. */
export interface MethodCall {
  readonly agent: string;
  readonly method: "forward" | "resume" | "getSession" | "deleteSession" | "abort" | "recover";
  /** The input, or the session's id. */
  readonly subject?: unknown;
  readonly options: { readonly sessionId?: string | undefined; readonly scope?: string };
  readonly listening?: boolean;
  readonly aborted?: boolean;
}

export interface Progress {
  readonly events: readonly AgentEvent[];
  readonly settled: Settled | undefined;
}

export interface RemoteCall {
  /** Waits a while for news, and gives a `Progress`. */
  next(): Promise<Packed>;
  abort(): Promise<void>;
}

export interface RemoteStore {
  /** Takes a method's arguments, and gives a `Settled`. */
  invoke(method: keyof SessionStore, args: Packed): Promise<Packed>;
}

/** What a directory knows of a session. One that was deleted has no head. */
export interface Listing extends SessionKey {
  readonly head: (Omit<ListedSession, keyof SessionKey> & { agent: string; active: boolean }) | undefined;
}

/** What an `AgentObject` answers over RPC. */
export interface ObjectMethods {
  startCall(call: Packed): Promise<RemoteCall>;
  openStore(): Promise<RemoteStore>;
  launchInstance(id: string, launch: Launch): Promise<void>;
  putListings(listings: readonly Listing[]): Promise<void>;
  findListings(filter: SessionFilter): Promise<ListedSession[]>;
}

/** A stub belongs to one request and stays broken after a failure, so each use gets its own. */
export function stubOf(objects: ObjectNamespace, id: string): ObjectMethods {
  return objects.get(objects.idFromString(id)) as ObjectMethods;
}

/** Lets go of something that RPC returned, which otherwise keeps its object awake until the request ends. */
export function release(stub: object | undefined): void {
  (stub as Partial<Disposable> | undefined)?.[Symbol.dispose]?.();
}
