// The arguments that a step computes from the host's values. Neither a client nor a parent's model sees them.

import type { CallStep } from "../../contract/flow.js";
import type { Program } from "../../contract/flow-program.js";
import type { JsonObject } from "../../contract/json.js";
import { roundOf, type State, type Thread } from "../../core/state.js";
import { memoised } from "../../support/memo.js";
import { derivedArguments, derivedNames } from "./derived-values.js";

/** For each program, by the inputs that are the host's, what has been found for each step. */
const analysesOf = memoised((_: Program) => new Map<string, (step: CallStep) => readonly string[]>());

/** Stands for every argument of a step whose inputs are one expression. */
const ALL = "";

/** The inputs of a flow's round that the host gave. */
function hostInputs(state: State, thread: Thread): readonly string[] {
  if (thread.kind !== "inline") return roundOf(state, thread).filled ?? [];
  const [id = ""] = state.index.waiting.in(thread.id);
  return state.calls.get(id)?.filled ?? [];
}

/** `byName` are the inputs of the flow that the call gets beside those that its step passes. */
export function hostArguments(
  state: State,
  thread: Thread,
  program: Program,
  step: CallStep,
  args: JsonObject,
  byName: readonly string[],
): readonly string[] {
  const given = hostInputs(state, thread);
  const analyses = analysesOf(program);
  let analysis = analyses.get(given.join());
  if (!analysis) {
    // An error's text is kept from a client too.
    const names = derivedNames(program.nodes, [...given, "error"]);
    analysis = memoised((one: CallStep) => derivedArguments(one, names, [ALL]));
    analyses.set(given.join(), analysis);
  }
  const found = analysis(step);
  return found.includes(ALL) ? Object.keys(args) : [...found, ...byName.filter((name) => given.includes(name))];
}
