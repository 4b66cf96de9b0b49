import type { Toolbox } from "../binding/toolbox.js";
import type { Outcome } from "../core/inputs.js";
import type { Call, CallOutcome, State } from "../core/state.js";
import { describeError } from "../errors.js";
import { copy } from "../objects.js";
import type { Site } from "./site.js";
import { throughMiddleware } from "./tool-call.js";

interface Suspended {
  readonly thread: string;
  readonly resume: (outcome: CallOutcome) => void;
  readonly done: () => Promise<Outcome>;
}

const STOPPED: CallOutcome = { error: "The run was stopped." };

async function unwrap(pending: CallOutcome | Promise<CallOutcome>): Promise<unknown> {
  const outcome = await pending;
  if ("error" in outcome) throw new Error(outcome.error);
  return copy(outcome.value);
}

/**
 * Middleware around calls of inline children. A child is a thread, which may pause and end in another process, so the
 * middleware is held at `next()` while it runs. Where it could not be held, it runs again with the child's result ready.
 */
export class ChildMiddleware {
  private readonly suspended = new Map<string, Suspended>();

  enter(site: Site, toolbox: Toolbox, call: Call): Promise<Outcome> {
    return new Promise((resolve) => {
      let child: Promise<CallOutcome> | undefined;
      const done: Promise<Outcome> = throughMiddleware(site, toolbox, call, (args) => {
        child ??= new Promise((resume) =>
          this.suspended.set(call.id, { thread: site.thread.id, resume, done: () => done }),
        );
        resolve({ type: "entered", arguments: args });
        return unwrap(child);
      })
        .catch((error: unknown): CallOutcome => ({ error: describeError(error) }))
        .then((outcome): Outcome => ({ type: "result", outcome }));
      done.then(resolve);
    });
  }

  async leave(site: Site, toolbox: Toolbox, call: Call): Promise<Outcome> {
    const outcome = call.childOutcome ?? STOPPED;
    const held = this.suspended.get(call.id);
    if (!held) return { type: "result", outcome: await throughMiddleware(site, toolbox, call, () => unwrap(outcome)) };
    this.suspended.delete(call.id);
    held.resume(outcome);
    return held.done();
  }

  /** Lets go of middleware whose call has ended without it, so that its own clean-up runs. */
  prune(state: State): void {
    for (const [id, held] of this.suspended) {
      if (state.threads[held.thread]?.calls.some((call) => call.id === id && call.phase !== "done")) continue;
      this.suspended.delete(id);
      held.resume(STOPPED);
    }
  }
}
