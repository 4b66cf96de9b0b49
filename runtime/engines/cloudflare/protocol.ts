import type { MethodCall } from "../../remote/remote-agent.js";
import type { ListedSession, SessionFilter, SessionKey, SessionStore } from "../../stores/store.js";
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

/** One call of a method of an agent object, as it is sent to a Durable Object. */
export interface ObjectCall extends MethodCall {
  readonly agent: string;
  readonly method: Exclude<MethodCall["method"], "listSessions" | "deleteSessions">;
  /** Makes a `deleteSession` part of an expiry, which keeps a session that is in use again. */
  readonly idleBefore?: number;
  readonly listening?: boolean;
  readonly aborted?: boolean;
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
