import type { CallOptions } from "../api/agent.js";
import { AgentError, InputRequiredError } from "../api/errors.js";
import type { JsonObject } from "../contract/json.js";
import { isAtRest, openRequests } from "../core/pending.js";
import { reduce } from "../core/reduce.js";
import { isLive, type RoundOutcome, rootOf, STATE_FORMAT, type State } from "../core/state.js";
import type { Transaction } from "../core/transaction.js";
import { abortedEarly, type Driver, type Listener, tell } from "../driver/driver.js";
import { copy } from "../support/json.js";

export function inputRequired(state: State): InputRequiredError {
  const requests = copy(openRequests(state).map(({ request }) => request));
  const run = state.session.settings.stored
    ? { sessionId: rootOf(state).sessionId }
    : { state: { format: STATE_FORMAT, ...copy(state) } };
  return new InputRequiredError(requests, run);
}

/** One call of `forward` or `resume`: what it hears, what it waits for, and what its signal aborts. */
export class Caller {
  private readonly run: Driver;
  readonly signal: AbortSignal | undefined;
  private readonly listener: Listener | undefined;

  constructor(run: Driver, { signal, onEvent }: CallOptions<JsonObject, JsonObject>) {
    this.run = run;
    this.signal = signal;
    // Wrapped, since two callers may pass one function.
    this.listener = onEvent && ((event) => onEvent(event));
  }

  /** Only a caller that has been let in hears the session's events. */
  listen(): void {
    if (this.listener) this.run.listeners.add(this.listener);
  }

  leave(): void {
    if (this.listener) this.run.listeners.delete(this.listener);
  }

  /** Applies `admit`, which names one of the root's rounds, and waits until that round ends or pauses. */
  async follow(admit: (tx: Transaction) => number): Promise<RoundOutcome> {
    const { run, signal } = this;
    if (signal?.aborted) throw abortedEarly(signal);
    let followed: { uid: string; round: number } | undefined;
    const abortRound = (tx: Transaction): void => {
      const root = rootOf(tx.state);
      if (root.id === followed?.uid && root.round === followed.round && isLive(root)) {
        reduce(tx, { type: "abort", thread: root.id });
      }
    };
    const abort = (): void => {
      run.aborts++;
      let counted = true;
      const change = (tx: Transaction): void => {
        if (counted) run.aborts--;
        counted = false;
        abortRound(tx);
      };
      run.transact(change, { urgent: followed !== undefined }).catch((error: unknown) => run.stop(error));
    };
    const admitted = (tx: Transaction): void => {
      this.leave();
      followed = undefined;
      followed = { round: admit(tx), uid: tx.state.session.settings.root };
      this.listen();
      if (signal?.aborted) abortRound(tx);
    };
    const look = (state: State): RoundOutcome | undefined => {
      if (state.session.settings.root !== followed?.uid) throw new AgentError("aborted", "The session was deleted.");
      const outcome = state.outcomes[followed.round];
      if (!outcome && !isAtRest(state)) return undefined;
      this.leave();
      if (!outcome) throw inputRequired(state);
      return copy(outcome);
    };
    signal?.addEventListener("abort", abort);
    try {
      return await run.changeAndWait(admitted, look);
    } finally {
      signal?.removeEventListener("abort", abort);
    }
  }

  /** A round's output, announced by a `finish` event; or its error, thrown. */
  finish(outcome: RoundOutcome, agent: string): JsonObject {
    if (outcome.status !== "completed") {
      const cause = outcome.status === "terminated" ? this.signal?.reason : this.run.cause;
      throw new AgentError(outcome.error.code, outcome.error.message, cause === undefined ? undefined : { cause });
    }
    const { output, usage } = outcome;
    if (this.listener) tell(this.listener, { type: "finish", output, usage, agent, path: [agent] });
    return output;
  }
}
