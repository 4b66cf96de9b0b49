// Finds code that one agent of a tree ran behind safeguards, and that another now runs without them.

import { dottedName } from "../../../runtime/contract/names.js";
import { quote } from "../../diagnostics/wording.js";
import { groupedBy } from "../../model/groups.js";
import { type Agent, type Callable, treeOf } from "../../model/ir.js";
import { callsByCallee } from "../../model/steps.js";
import type { Finding } from "./change.js";
import type { Version } from "./function-changes.js";
import { codeOf, lostSafeguards } from "./safeguards.js";

/** The entries that an agent calls and whose code other agents can have too. The host gives each agent its own functions. */
function sharedEntries(agent: Agent): Callable[] {
  const called = agent.flow && callsByCallee(agent);
  return agent.functions.filter((entry) => {
    const { target } = entry;
    const isOwn = target.kind === "host" && !target.declared.handler && target.declared.module === undefined;
    return !isOwn && (called?.has(dottedName(entry)) ?? true);
  });
}

export function movedFunctions(before: Version, after: Version): Finding[] {
  const entriesIn = ({ agent, project }: Version): { owner: string; entry: Callable }[] =>
    treeOf(project, agent).flatMap((one) => sharedEntries(one).map((entry) => ({ owner: one.name, entry })));
  const earlier = groupedBy(entriesIn(before), ({ entry }) => [codeOf(entry)]);
  return entriesIn(after).flatMap(({ owner, entry }) => {
    const olds = earlier.get(codeOf(entry)) ?? [];
    // An agent that had it already reports its own changes.
    if (olds.some((old) => old.owner === owner)) return [];
    const subject = `The function ${quote(dottedName(entry))} of ${quote(owner)}`;
    const losses = olds.map((old) =>
      lostSafeguards(`${subject}, which runs the same code as one of ${quote(old.owner)} did,`, old.entry, entry),
    );
    return losses.every((lost) => lost.length > 0) ? (losses[0] ?? []) : [];
  });
}
