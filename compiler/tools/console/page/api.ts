// Talking to the console's server: requests, and hooks that keep what was read up to date.

import { useEffect, useRef, useState } from "preact/hooks";
import { sleep } from "../../../../runtime/support/async.js";
import { describeError } from "../../../../runtime/support/unknown.js";
import { followNotices, type PageNotice } from "./streams.js";

const LONGEST_REST_MS = 1500;

/** A path or a link in which each inserted value is one encoded segment. */
export function route(pieces: TemplateStringsArray, ...values: (string | number)[]): string {
  return String.raw(pieces, ...values.map(encodeURIComponent));
}

async function request<Result>(path: string, init: RequestInit): Promise<Result> {
  const response = await fetch(path, init).catch((error: unknown) => {
    if (init.signal?.aborted) throw error;
    throw new Error("The console's server cannot be reached. Is agentc dev still running?");
  });
  const body = await response.json();
  if (!response.ok) throw new Error(body.error.message);
  return body;
}

/** Ends the reads that wait for a stalled runner. They would use up the connections that a restart needs. */
let stall = new AbortController();

export function get<Result>(path: string): Promise<Result> {
  return request(path, path.startsWith("/run/") ? { signal: stall.signal } : {});
}

export function send<Result>(path: string, body: object = {}, method = "POST"): Promise<Result> {
  return request(path, { method, headers: { "content-type": "application/json" }, body: JSON.stringify(body) });
}

/** A hidden tab leaves the streams to those in view. */
export function useIsVisible(): boolean {
  const [isVisible, setVisible] = useState(!document.hidden);
  useEffect(() => {
    const update = (): void => setVisible(!document.hidden);
    document.addEventListener("visibilitychange", update);
    return () => document.removeEventListener("visibilitychange", update);
  }, []);
  return isVisible;
}

const listeners = new Set<(notice: PageNotice) => void>();

export function useNotices(listener: (notice: PageNotice) => void): void {
  const latest = useRef(listener);
  latest.current = listener;
  useEffect(() => {
    const relay = (notice: PageNotice): void => latest.current(notice);
    listeners.add(relay);
    return () => listeners.delete(relay);
  }, []);
}

/** Hands the server's notices to every `useNotices` while the page is in view. */
export function useConnection(): void {
  const isVisible = useIsVisible();
  useEffect(() => {
    if (!isVisible) return undefined;
    const leaving = new AbortController();
    followNotices((notice) => {
      if (notice.type === "state" && notice.state.runner === "stalled") stall.abort();
      else if (notice.type === "state" && stall.signal.aborted) stall = new AbortController();
      for (const listener of listeners) listener(notice);
    }, leaving.signal);
    return () => leaving.abort();
  }, [isVisible]);
}

export interface Resource<Value> {
  /** Undefined until the first read has ended. It stays while the next is on its way. */
  readonly value: Value | undefined;
  readonly error: string | undefined;
  refresh(): void;
}

export interface ResourceOptions {
  /** It is read again when this changes, and not at all while this is empty. */
  readonly version?: string | number;
  readonly isStaleAfter?: (notice: PageNotice) => boolean;
}

/** What `read` gives for `key`. Reads never overlap, and a slow one is repeated less often, so a busy run stays fast. */
export function useResource<Value>(
  key: string,
  read: (key: string, before: Value | undefined) => Promise<Value>,
  { version = "-", isStaleAfter }: ResourceOptions = {},
): Resource<Value> {
  const [held, setHeld] = useState<{ key: string; value?: Value | undefined; error?: string }>({ key });
  const latest = useRef({ read, version, refresh: (): void => undefined });
  Object.assign(latest.current, { read, version });
  useEffect(() => {
    let [isWanted, isReading, isStale] = [true, false, false];
    let value: Value | undefined;
    const readWhileStale = async (): Promise<void> => {
      for (isReading = true; isStale && isWanted; ) {
        isStale = false;
        const began = performance.now();
        try {
          value = await latest.current.read(key, value);
          if (isWanted) setHeld({ key, value });
        } catch (error) {
          const isCalledOff = error instanceof DOMException && error.name === "AbortError";
          if (isWanted && !isCalledOff) setHeld({ key, value, error: describeError(error) });
        }
        if (isStale) await sleep(Math.min(4 * (performance.now() - began), LONGEST_REST_MS));
      }
      isReading = false;
    };
    latest.current.refresh = () => {
      isStale = latest.current.version !== "";
      if (!isReading) void readWhileStale();
    };
    return () => {
      isWanted = false;
    };
  }, [key]);
  useEffect(() => latest.current.refresh(), [key, version]);
  useNotices((notice) => {
    if (notice.type === "connected" || isStaleAfter?.(notice)) latest.current.refresh();
  });
  const { value, error } = held.key === key ? held : { value: undefined, error: undefined };
  return { value, error, refresh: () => latest.current.refresh() };
}

export function useJson<Value>(path: string, options?: ResourceOptions): Resource<Value> {
  return useResource<Value>(path, get, options);
}

export interface Action {
  readonly isBusy: boolean;
  readonly error: string | undefined;
  /** Ignored while an earlier one is going, so a double click acts once. */
  run(work: () => Promise<unknown>): void;
}

export function useAction(): Action {
  const [state, setState] = useState<{ isBusy: boolean; error: string | undefined }>({
    isBusy: false,
    error: undefined,
  });
  const isRunning = useRef(false);
  const end = (error: string | undefined): void => {
    isRunning.current = false;
    setState({ isBusy: false, error });
  };
  return {
    ...state,
    run(work) {
      if (isRunning.current) return;
      isRunning.current = true;
      setState({ isBusy: true, error: undefined });
      work().then(
        () => end(undefined),
        (error: unknown) => end(describeError(error)),
      );
    },
  };
}
