import type { AgentEvent } from "../api/events.js";
import { rootOf, type State } from "../core/state.js";
import type { LateListeners } from "../effects/context.js";
import { copy } from "../support/json.js";

export type Delta = Extract<AgentEvent, { type: "text-delta" | "reasoning-delta" }>;

/** The text and the reasoning that one attempt at a model call has sent so far. */
export type Draft = Record<Delta["type"], string>;

export function emptyDraft(): Draft {
  return { "reasoning-delta": "", "text-delta": "" };
}

export function isDelta(event: { type: string }): event is Delta {
  return event.type === "text-delta" || event.type === "reasoning-delta";
}

/** Whether an event voids the root's deltas so far. */
export function isRootRetry({ type, path }: AgentEvent): boolean {
  return type === "retry" && path.length === 1;
}

/** Tells a watcher to drop the deltas of a reply that was not kept. */
export const RETRACTION = { type: "retry", attempt: 0, delayMs: 0, error: "The reply was replaced." } as const;

export interface Watcher {
  /** Looks at a committed state. */
  see(state: State): void;
  /** Takes a transient event, which it must not change. */
  hear(event: AgentEvent): void;
  /** The driver has stopped. */
  lose(): void;
}

/** Tells a session's watchers in this process what happens, and keeps the reply in progress for those yet to come. */
export class Feed implements LateListeners {
  readonly watchers = new Set<Watcher>();
  draft: Draft | undefined;
  /** The latest `output-delta` of the same attempt. */
  output: AgentEvent | undefined;
  #catchUp: (() => void) | undefined;
  /** The root's effect that the draft belongs to. */
  #serial = 0;

  whenWatched(catchUp: () => void): void {
    if (this.watchers.size > 0) catchUp();
    else this.#catchUp = catchUp;
  }

  /** Adds a watcher, and brings the draft up to date. */
  add(watcher: Watcher): void {
    const catchUp = this.#catchUp;
    this.#catchUp = undefined;
    catchUp?.();
    this.watchers.add(watcher);
  }

  commit(state: State): void {
    const { serial, step } = rootOf(state);
    if (serial !== this.#serial || (step !== "model" && step !== "check")) this.#endAttempt();
    this.#serial = serial;
    for (const watcher of this.watchers) watcher.see(state);
  }

  emit(event: AgentEvent): void {
    if (isDelta(event)) {
      this.draft ??= emptyDraft();
      this.draft[event.type] += event.text;
    } else if (event.type === "output-delta") this.output = event;
    else if (isRootRetry(event)) this.#endAttempt();
    if (this.watchers.size === 0) return;
    // A handler may go on changing its data, or give some that is no JSON, of which a listener is warned.
    try {
      const kept = isDelta(event) ? event : copy(event);
      for (const watcher of this.watchers) watcher.hear(kept);
    } catch {}
  }

  #endAttempt(): void {
    this.draft = undefined;
    this.output = undefined;
    this.#catchUp = undefined;
  }
}
