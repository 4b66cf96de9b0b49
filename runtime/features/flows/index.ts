// Flows: threads that run `steps` where an agent would call its model.

import { AgentError } from "../../api/errors.js";
import type { CallStep } from "../../contract/flow.js";
import { nodeAt, programOf } from "../../contract/flow-program.js";
import { FLOW_VERSION, isDeciding } from "../../core/flow-state.js";
import type { Advance, Outcome, Prepared } from "../../core/inputs.js";
import type { RoundConfig, Setup } from "../../core/state.js";
import { callsOf, configOf, setupOf } from "../../core/state.js";
import type { EffectContext } from "../../effects/context.js";
import { inputFor } from "../../effects/round-values.js";
import type { Toolbox } from "../../effects/tools/toolbox.js";
import type { Feature } from "../registry.js";
import { Branches, passKeys } from "./branches.js";
import type { FlowCaller } from "./calls.js";
import { callOf, openPlanned, planProposedCall } from "./calls.js";
import { programProblem, setupFor } from "./deploys.js";
import { Interpreter } from "./interpreter.js";
import { FlowSpans } from "./spans.js";
import { flowsView } from "./view.js";

/** Makes the change that takes a flow on. `before` runs first, and only the `decide` effect and a round's start have one. */
function advanceWith(
  context: EffectContext,
  toolbox: Toolbox,
  { flow: pinned }: Setup,
  before?: (caller: FlowCaller) => void,
): Advance {
  if (!pinned)
    throw new AgentError("definition-changed", `${context.thread.agent} was not a flow when this round began.`);
  const program = programOf(pinned.steps);
  const input = inputFor(context);
  return (tx, thread) => {
    if (!thread.flow || !isDeciding(thread)) return;
    const branches = new Branches(tx, thread, thread.flow, program, context.definition, input);
    const caller = { tx, thread, context, toolbox, branches, pinned };
    before?.(caller);
    new Interpreter(caller).run(before !== undefined);
  };
}

/** Pins the program for a new round, so that it finishes on the one that it began with. */
function prepare(context: EffectContext, toolbox: Toolbox): Prepared {
  const { state, thread } = context;
  const { options } = toolbox.agent;
  const setup = setupFor(toolbox);
  const previous = thread.config && setupOf(state, thread);
  const isSame = previous === setup || (previous && JSON.stringify(previous) === JSON.stringify(setup));
  const config: RoundConfig = {
    setup: isSame ? configOf(thread).setup : thread.round,
    maxTurns: 0,
    historyFrom: thread.messageCount,
    reasoningFrom: thread.messageCount,
    keepsInputs: false,
    ...(options.checkOutput && { hasCheckOutput: true }),
    hasOnComplete: options.onComplete !== undefined,
  };
  const begin = advanceWith(context, toolbox, setup, ({ branches }) => branches.add(nodeAt(branches.program, 0)));
  const advance: Advance = (tx, opened) => {
    opened.flow = { version: FLOW_VERSION, branches: [], calls: 0, threads: opened.flow?.threads ?? {} };
    opened.step = "decide";
    begin(tx, opened);
  };
  return { type: "prepared", config, opening: [], ...(!isSame && { setup }), advance };
}

/** Does what a transaction cannot: reads the values of finished passes, and runs the hooks of proposed calls. */
async function decide(context: EffectContext, toolbox: Toolbox): Promise<Outcome> {
  const { state, thread } = context;
  const needed = (thread.flow?.branches ?? []).flatMap((branch) => passKeys(thread, branch));
  const proposed = callsOf(state, thread).filter(({ phase }) => phase === "proposed");
  const [planned] = await Promise.all([
    Promise.all(proposed.map((call) => planProposedCall(context, toolbox, call))),
    context.load(needed.map((key) => `values/${key}`)),
  ]);
  const open = (caller: FlowCaller): void => {
    const { tx, branches } = caller;
    for (const call of planned) {
      const branch = branches.flow.branches.find((candidate) => candidate.call === call.toolCallId);
      if (!branch || callOf(tx.state, branch).phase !== "proposed") continue;
      openPlanned(caller, branch, branches.nodeOf(branch).step as CallStep, call);
    }
  };
  return { type: "decided", advance: advanceWith(context, toolbox, setupOf(state, thread), open) };
}

/** Runs the `steps` of a flow. */
export const flows: Feature = {
  ...flowsView,
  builtIns: {},
  flow: {
    prepare,
    decide,
    afterCall: (context, toolbox) => advanceWith(context, toolbox, setupOf(context.state, context.thread)),
    programProblem,
    spans: () => new FlowSpans(),
  },
};
