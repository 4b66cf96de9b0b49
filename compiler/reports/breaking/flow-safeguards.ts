// The changes that break `safety` in a flow. Its calls are written by its author and not by a model.

import { namesRead, pathsRead } from "../../../runtime/contract/expression.js";
import { dottedName } from "../../../runtime/contract/names.js";
import { listOf, quote } from "../../diagnostics/wording.js";
import type { Agent, Callable } from "../../model/ir.js";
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
