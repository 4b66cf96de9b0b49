// Keeps a session up to date in the page: its rounds, a page at a time, and the events of the one that is running.

import { useEffect, useRef, useState } from "preact/hooks";
import type { WatchEvent } from "../../../../../runtime/api/events.js";
import type { ChatRound, SessionView } from "../../protocol.js";
import { get, type Resource, type ResourceOptions, route, useIsVisible, useResource } from "../api.js";
import { followRound } from "../streams.js";
import { Transcript } from "./transcript.js";

const PAGE = 20;
/** A refresh reads the latest round, and the one before in case that has only just ended. */
const REFRESHED = 2;
const RESTREAM_MS = 150;
const PAINT_MS = 40;

interface Paged {
  readonly rounds: readonly { readonly round: number }[];
}

export interface PagedResource<Value> extends Resource<Value> {
  /** Undefined once the first round is there. */
  readonly loadEarlier: (() => void) | undefined;
}

/** Something with rounds, of which only the latest are read again. Null if it does not exist. */
export function useRounds<Value extends Paged>(path: string, options: ResourceOptions): PagedResource<Value | null> {
  const wantsEarlier = useRef(false);
  const read = async (_key: string, before: Value | null | undefined): Promise<Value | null> => {
    const latest = await get<Value | null>(`${path}?limit=${before ? REFRESHED : PAGE}`);
    if (!latest) return null;
    const first = latest.rounds[0]?.round ?? 1;
    const kept = before?.rounds.filter(({ round }) => round < first) ?? [];
    let rounds = kept.at(-1)?.round === first - 1 ? [...kept, ...latest.rounds] : latest.rounds;
    if (wantsEarlier.current) {
      wantsEarlier.current = false;
      rounds = [...(await get<Value>(`${path}?limit=${PAGE}&before=${rounds[0]?.round}`)).rounds, ...rounds];
    }
    return { ...latest, rounds };
  };
  const resource = useResource(path, read, options);
  const loadEarlier = (): void => {
    wantsEarlier.current = true;
    resource.refresh();
  };
  return { ...resource, loadEarlier: (resource.value?.rounds[0]?.round ?? 1) > 1 ? loadEarlier : undefined };
}

export interface LiveSession extends PagedResource<SessionView | null> {
  transcriptOf(round: ChatRound): Transcript;
}

export function hasBusyChild(view: SessionView | null | undefined): boolean {
  return view?.children.some(({ status }) => status === "running") ?? false;
}

const stored = new WeakMap<ChatRound, Transcript>();

export function useSession(id: string, runnerId: string): LiveSession {
  const session = useRounds<SessionView>(route`/run/sessions/${id}`, {
    version: runnerId,
    isStaleAfter: (notice) => notice.type === "session" && notice.id === id,
  });
  const { value: view, refresh } = session;
  // Streamed events include those that are never stored, such as warnings, so they stay after their round.
  const streamed = useRef(new Map<number, Transcript>());
  const [, setPaints] = useState(0);
  const [attempt, setAttempt] = useState(0);
  const isVisible = useIsVisible();
  const running = view?.status === "running" && runnerId && isVisible ? view.rounds.at(-1)?.round : undefined;

  useEffect(() => {
    if (running === undefined) return undefined;
    const transcript = new Transcript();
    let isPaintDue = false;
    let restream: number | undefined;
    const onEvent = (event: WatchEvent): void => {
      transcript.add(event);
      if (transcript.seq >= (streamed.current.get(running)?.seq ?? 0)) streamed.current.set(running, transcript);
      if (/^(input-required|tool-call|tool-result)$/.test(event.type)) refresh();
      if (isPaintDue) return;
      isPaintDue = true;
      setTimeout(() => {
        isPaintDue = false;
        setPaints((count) => count + 1);
      }, PAINT_MS);
    };
    const leaving = new AbortController();
    void followRound(route`/run/sessions/${id}/events?round=${running}`, onEvent, leaving.signal).then(() => {
      if (leaving.signal.aborted) return;
      refresh();
      restream = window.setTimeout(() => setAttempt(attempt + 1), RESTREAM_MS);
    });
    return () => {
      leaving.abort();
      clearTimeout(restream);
    };
  }, [id, running, runnerId, attempt]);

  const isChildBusy = hasBusyChild(view);
  // A persistent child may work on after its round, when no stream is open.
  useEffect(() => {
    const timer = isChildBusy && isVisible ? setInterval(refresh, 1000) : undefined;
    return () => clearInterval(timer);
  }, [isChildBusy, isVisible]);

  const transcriptOf = (round: ChatRound): Transcript => {
    const read = stored.get(round) ?? new Transcript(round.events);
    stored.set(round, read);
    const live = streamed.current.get(round.round);
    return live && live.seq >= read.seq ? live : read;
  };
  return { ...session, transcriptOf };
}
