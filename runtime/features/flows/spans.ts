// Spans for a flow's steps, under which those of their calls and children nest.

import type { Program, StepNode } from "../../contract/flow-program.js";
import { programOf } from "../../contract/flow-program.js";
import type { Branch } from "../../core/flow-state.js";
import type { State, Thread, TraceLink } from "../../core/state.js";
import { setupOf } from "../../core/state.js";
import type { StepSpans } from "../registry.js";
import type { Span } from "../tracing/spans.js";
import { startSpan } from "../tracing/spans.js";
import { BranchTree } from "./branches.js";

/** The open spans of the steps that this process has made calls in. */
export class FlowSpans implements StepSpans {
  /** By thread, and then by step and pass. */
  private readonly threads = new Map<string, { program: Program; spans: Map<string, Span> }>();

  parentOf(state: State, thread: Thread, callId: string): TraceLink | undefined {
    const { flow, id, agent } = thread;
    const { steps = [] } = setupOf(state, thread).flow ?? {};
    const branch = flow?.branches.find(({ call }) => call === callId);
    if (!flow || !branch) return undefined;
    const entry = this.threads.get(id) ?? { program: programOf(steps), spans: new Map<string, Span>() };
    this.threads.set(id, entry);
    let link = thread.trace;
    for (const [key, { name }] of openSteps(new BranchTree(entry.program, flow), branch)) {
      const attributes = { "gen_ai.operation.name": undefined, "gen_ai.agent.name": agent, "agentc.step.id": name };
      const span = entry.spans.get(key) ?? startSpan("step", name, link, attributes);
      if (span) entry.spans.set(key, span);
      link = span?.link ?? link;
    }
    return link;
  }

  update(id: string, thread: Thread | undefined): void {
    const entry = this.threads.get(id);
    if (!entry) return;
    const tree = thread?.status === "running" && thread.flow && new BranchTree(entry.program, thread.flow);
    const open = new Map(tree ? tree.flow.branches.flatMap((branch) => openSteps(tree, branch)) : []);
    for (const [key, span] of [...entry.spans].reverse()) {
      if (open.has(key)) continue;
      span.end({}, thread?.error?.code);
      entry.spans.delete(key);
    }
    if (entry.spans.size === 0) this.threads.delete(id);
  }

  endAll(): void {
    for (const id of this.threads.keys()) this.update(id, undefined);
  }
}

/** The steps that a branch is in, from the outermost in, each under a key that differs from pass to pass. */
function openSteps(tree: BranchTree, branch: Branch): [string, StepNode][] {
  const own = { node: tree.nodeOf(branch), branch };
  return [own, ...tree.around(branch, own.node)]
    .reverse()
    .map((open) => [[open.node.number, ...tree.passesOf(open.branch, open.node)].join(), open.node]);
}
