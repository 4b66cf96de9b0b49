// The changes that break `safety` in a flow. Its calls are written by its author and not by a model.

import { namesRead, pathsRead } from "../../../runtime/contract/expression.js";
import { type StepNode, testOf } from "../../../runtime/contract/flow-program.js";
import { dottedName } from "../../../runtime/contract/names.js";
import { listOf, quote } from "../../diagnostics/wording.js";
import { type Agent, type Callable, type Project, treeOf } from "../../model/ir.js";
import { readsInput } from "../../model/reads.js";
import { allSteps, argumentsOf, calleeOf, callsByCallee, isCall } from "../../model/steps.js";
import { both, type Finding, finding } from "./change.js";
import type { Version } from "./function-changes.js";
import { weakensApproval } from "./safeguards.js";
import { implies } from "./strictness.js";

/** Whether an approval may let through a call that it held. Only a condition that is provably as strict does not. */
export function mayAskLess(old: Callable, now: Callable): boolean {
  const [was, is] = both([old, now], ({ approval }) =>
    typeof approval === "object" ? approval.when : approval === "required" || undefined,
  );
  return weakensApproval(old, now) && !(is === true || (was !== undefined && is !== undefined && implies(was, is)));
}

/** A finding for each argument that an entry filled, and that steps must now pass. `isInUse` is about the old steps. */
export function fillsLeftToSteps(old: Callable, now: Callable, flow: Agent, isInUse: boolean): Finding[] {
  const name = dottedName(now);
  const lost = Object.entries(old.inputs ?? {}).filter(
    ([argument]) => !Object.hasOwn(now.inputs ?? {}, argument) && Object.hasOwn(now.input.properties ?? {}, argument),
  );
  return lost.map(([argument, source]) => {
    const ids = new Set(allSteps(flow).map(({ step }) => step.id));
    const passed = (callsByCallee(flow).get(name) ?? []).map(({ step }) => argumentsOf(step)[argument] ?? null);
    const safety = passed.flatMap(namesRead).some((read) => (readsInput(source) ? ids.has(read) : read !== "context"));
    const message = `The function ${quote(name)} now takes ${quote(argument)} from its steps, and no longer from its entry.`;
    return finding(message, { sessions: isInUse, safety });
  });
}

/** A finding for each argument that the old steps pass, and that the entry now fills in their place. */
export function fillsTakenFromSteps(old: Callable, now: Callable, oldFlow: Agent): Finding[] {
  const name = dottedName(now);
  const calls = (oldFlow.flow && callsByCallee(oldFlow).get(name)) || [];
  return Object.keys(now.inputs ?? {})
    .filter((key) => !Object.hasOwn(old.inputs ?? {}, key) && calls.some(({ step }) => key in argumentsOf(step)))
    .map((key) =>
      finding(`The function ${quote(name)} now takes ${quote(key)} from its entry, and no longer from its steps.`, {
        sessions: true,
      }),
    );
}

/** A finding for each call that acts, that a person's answer could stop, and before which nobody can now be asked. */
export function lostQuestions({ agent: old }: Version, { agent: now, project }: Version): Finding[] {
  const [, ...below] = treeOf(project, now);
  if (below.some((agent) => allSteps(agent).some(isQuestion))) return [];
  const [oldCalls, guards, questions] = [callsByCallee(old), guardsOf(old), allSteps(now).filter(isQuestion)];
  const guardsLeft = guardsOf(now);
  const asksLess = questions.length < allSteps(old).filter(isQuestion).length;
  return [...callsByCallee(now)].flatMap(([callee, calls]) => {
    const entry = calleeOf(now, { callee });
    if (!entry || !actsUnasked(entry, project)) return [];
    if (entry.approval && !calleeOf(old, { callee })?.approval) return [];
    const [was, is] = [fewestGuards(oldCalls.get(callee) ?? [], guards), fewestGuards(calls, guardsLeft)];
    const isOpen = calls.some((call) => !questions.some((question) => mayPrecede(question, call)));
    const left = isOpen ? "no question" : "fewer questions";
    const message = `The function ${quote(callee)} is now called with ${left} before it, where an answer could stop it.`;
    return was > 0 && (isOpen || (asksLess && is < was)) ? [finding(message, { safety: true })] : [];
  });
}

/** Whether a function, or one below an agent, may have side effects with no approval. */
function actsUnasked({ target, idempotent, approval }: Callable, project: Project): boolean {
  if (idempotent || approval === "required") return false;
  const child = target.kind === "agent" && project.agents.get(target.agent);
  if (!child) return true;
  return treeOf(project, child).some(({ functions }) =>
    functions.some((entry) => entry.target.kind !== "agent" && actsUnasked(entry, project)),
  );
}

/** A finding if steps give an agent with a model a part of the context that they did not. */
export function contextForModels(before: Version, after: Version): Finding[] {
  const [known, shown] = both([before, after], ({ agent, project }) =>
    allSteps(agent)
      .filter(isCall)
      .flatMap(({ step }) => {
        const { target } = calleeOf(agent, step) ?? {};
        const hasModel = target?.kind === "agent" && !project.agents.get(target.agent)?.flow;
        return hasModel ? pathsRead(step.inputs).filter(([name]) => name === "context") : [];
      })
      .map((path) => path.join(".")),
  );
  const added = [...new Set(shown)].filter((path) => !known.some((whole) => `${path}.`.startsWith(`${whole}.`)));
  return added.length > 0 ? [finding(`A step now shows ${listOf(added)} to a model.`, { safety: true })] : [];
}

function isQuestion({ step }: StepNode): boolean {
  return step.kind === "ask";
}

function holds(outer: StepNode, inner: StepNode): boolean {
  return outer.number < inner.number && inner.number <= outer.last;
}

/** An `if` or a `switch` on the answer to a question. */
interface Guard {
  readonly node: StepNode;
  readonly endsRound: boolean;
}

function guardsOf(flow: Agent): Guard[] {
  const nodes = allSteps(flow);
  const answers = new Set(nodes.filter(isQuestion).map(({ step }) => step.id));
  return nodes.flatMap((node) => {
    const { step, number, last } = node;
    if (!namesRead(testOf(step)).some((name) => answers.has(name))) return [];
    const endsRound = nodes.slice(number, last + 1).some(({ step: { kind } }) => kind === "return" || kind === "fail");
    return [{ node, endsRound }];
  });
}

function canStop({ node, endsRound }: Guard, call: StepNode): boolean {
  // One in another branch of the same `if` is not on the way to the call.
  const isElsewhere =
    node.parent && holds(node.parent, call) && call.number > (node.parent.blocks.get(node.key)?.to ?? 0);
  return holds(node, call) || (endsRound && node.last < call.number && !isElsewhere);
}

/** How many guards the least guarded of these calls has. */
function fewestGuards(calls: readonly StepNode[], guards: readonly Guard[]): number {
  const counts = calls.map((call) => guards.filter((guard) => canStop(guard, call)).length);
  return counts.length > 0 ? Math.min(...counts) : 0;
}

/** A question comes first if it is written first and does not run beside the call, or is in the same loop. */
function mayPrecede(question: StepNode, call: StepNode): boolean {
  const shared: StepNode[] = [];
  for (let outer = question.parent; outer; outer = outer.parent) if (holds(outer, call)) shared.push(outer);
  if (shared.some(({ step }) => step.kind === "loop")) return true;
  return question.number < call.number && shared[0]?.step.kind !== "parallel";
}
