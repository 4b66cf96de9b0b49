// Where a flow's round stands. features/flows/ interprets it; the reducer only finds the calls and records that it names.

import type { Step } from "../contract/flow.js";
import type { JsonSchema } from "../contract/json.js";
import type { Thread } from "./state.js";

/** Rises when a program or a branch may hold something that an earlier release would misread. */
export const FLOW_VERSION = "1";

export interface Signature {
  readonly input: JsonSchema;
  readonly result: JsonSchema;
  /** The arguments that its entry fills, which no step passes. */
  readonly filled?: readonly string[];
}

/** What a round of a flow runs, whatever is deployed meanwhile. */
export interface PinnedFlow {
  readonly steps: readonly Step[];
  /** The functions and agents that they call, as the build checked them. */
  readonly callees: Record<string, Signature>;
  readonly output: JsonSchema;
  /** The fields of the context that are sure to be there. */
  readonly context?: readonly string[];
  readonly internal?: readonly string[];
}

export interface FlowState {
  version: string;
  /** The main branch first. Empty between rounds, unless the last one can be carried on. */
  branches: Branch[];
  /** How many calls the round has made. */
  calls: number;
  /** The branch whose agent has failed in an outage, while the flow waits for calls beside it that must not be cut off. */
  outage?: number | undefined;
  /** Whether the round has been resumed meanwhile, as after a pause, so that the outage may be long over. */
  isResumed?: boolean | undefined;
  /** The children that keep their history, by `thread/agent`. */
  threads: Record<string, string>;
}

/** The branches that an `each` or a `parallel` has started. */
export interface Fork {
  started: number;
  open: number;
  /** Whether the value of each pass is kept. */
  collects?: true;
}

/** One line of steps that run in order: the main one, a pass of an `each`, or a member of a `parallel`. */
export interface Branch {
  readonly id: number;
  parent?: number;
  /** For a pass of an `each`, its index in the list. */
  pass?: number;
  /** The number of its current step. */
  step: number;
  /**
   * - `begin`: the step has yet to start. `again`: it has been announced, and starts anew.
   * - `call` and `fork`: it waits for its call, or for its branches.
   * - `resume`: its child failed in an outage, and goes on.
   * - `ended`: its end has been announced. It rests there only after a failure with an empty `onError`.
   */
  phase: "begin" | "again" | "call" | "fork" | "resume" | "ended";
  call?: string | undefined;
  /** How often that call has been retried. */
  attempt?: number | undefined;
  fork?: Fork | undefined;
  /** The values that it holds, each named by the number of its step. */
  values: string[];
  /** The current pass of each loop that it is in, by the loop's number. */
  loops: Record<number, number>;
  /** Its steps that have had a `step-start` and no `step-finish`, the outermost first. */
  announced?: { id: string; passes: number[] }[];
  /** Whether its current pass has counted against `limits.steps`. */
  hasCounted?: true | undefined;
}

/** The key in `values` of something that a branch holds. */
export function valueKey(thread: Thread, branch: Branch, name: string): string {
  return `${thread.id}/${branch.id}-${name}`;
}

/** Whether a flow is between its first step and its output. */
export function isDeciding({ step }: Thread): boolean {
  return step === "calls" || step === "decide";
}
