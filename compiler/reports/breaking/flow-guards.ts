// Finds the calls with side effects that may now be made where a question, an approval or a condition stopped them.

import { dottedName } from "../../../runtime/contract/names.js";
import { quote } from "../../diagnostics/wording.js";
import { groupedBy } from "../../model/groups.js";
import { treeOf } from "../../model/ir.js";
import { CallPaths, type Effect, type Source } from "./call-paths.js";
import { both, type Finding, finding } from "./change.js";
import { Conditions } from "./conditions.js";
import { TooComplex } from "./decisions.js";
import type { Version } from "./function-changes.js";
import { codeOf } from "./safeguards.js";

/** What makes a source of one version that of the other, from the surest sign to the least sure. */
const LIKENESSES: readonly ((source: Source) => unknown[] | undefined)[] = [
  ({ owner, id, kind, text }) => [owner, id, kind, text],
  ({ kind, text }) => [kind, text],
  ({ id, kind }) => (id === undefined ? undefined : [id, kind]),
  ({ kind }) => [kind],
  ({ owner, id }) => (id === undefined ? undefined : [owner, id]),
];

export function lostGuards(before: Version, after: Version): Finding[] {
  const losses = lossesOf(before, after);
  if (before.agent.flow && after.agent.flow && treeOf(after.project, after.agent).length > 1) {
    // A round that is under way keeps its steps, but calls the agents of the new version.
    const underWay = { ...after, agent: { ...after.agent, flow: before.agent.flow } };
    for (const [key, message] of lossesOf(before, underWay))
      if (!losses.has(key)) losses.set(key, `${message} That holds for rounds that began on the old steps.`);
  }
  if (losses.size === 0) return [];
  // An agent below reports those of its own.
  for (const agent of treeOf(after.project, after.agent).slice(1)) {
    const old = before.project.agents.get(agent.name);
    for (const key of old ? lossesOf({ ...before, agent: old }, { ...after, agent }).keys() : []) losses.delete(key);
  }
  return [...losses.values()].map((message) => finding(message, { safety: true }));
}

const titleOf = ({ owner, entry }: Effect): string => `${owner} ${dottedName(entry)}`;

/** A message for each function that is less guarded, by its agent and name. */
function lossesOf(before: Version, after: Version): Map<string, string> {
  const tree = treeOf(before.project, before.agent);
  const mayAct = tree.some(({ functions }) => functions.some((one) => one.target.kind !== "agent" && !one.idempotent));
  if (!mayAct || !tree.some(({ flow }) => flow)) return new Map();
  const [was, is] = both([before, after], ({ agent, project }) =>
    JSON.stringify(
      treeOf(project, agent).map(({ flow, settings, functions, persistentAgents }) => [
        [flow?.steps, settings.input, settings.context, persistentAgents],
        functions.map((entry) => [codeOf(entry), entry.inputs, entry.approval]),
      ]),
    ),
  );
  try {
    return was === is ? new Map() : compared(before, after);
  } catch (error) {
    if (!(error instanceof TooComplex)) throw error;
    return new Map([["", "The conditions in the steps are too many to compare. Review those before each call."]]);
  }
}

function compared(before: Version, after: Version): Map<string, string> {
  const logic = new Conditions();
  const old = new CallPaths(before, logic, (index) => ({ name: `old ${index}` }));
  const { sources } = new CallPaths(after, new Conditions(), (index) => ({ name: `new ${index}` }));
  const partners = matched(old.sources, sources);
  const now = new CallPaths(after, logic, (index) => {
    const partner = partners.get(index);
    if (partner === undefined) return { name: `new ${index}` };
    return { name: `old ${partner}`, wasApproved: old.sources[partner]?.approved };
  });
  // A function is known by its code, or by its name if that code is new.
  const keysOf = (effect: Effect): string[] => [codeOf(effect.entry), titleOf(effect)];
  const earlier = groupedBy(old.effects, keysOf);
  const later = groupedBy(now.effects, (effect) =>
    keysOf(effect)
      .filter((key) => earlier.has(key))
      .slice(0, 1),
  );
  const losses = new Map<string, string>();
  for (const [key, news] of later) {
    const olds = earlier.get(key) ?? [];
    const allowed = logic.forNewAnswers(logic.any(olds.map(({ reached }) => reached)));
    const freed = news.filter(({ reached, held }) => !logic.isWithin(logic.and(reached, logic.not(held)), allowed));
    const wasAsked = logic.isPersonal(allowed);
    // Where no person had a say, one more call beside the old ones is no weakening of their conditions.
    if (!wasAsked && news.length - freed.length >= olds.length) continue;
    for (const effect of freed) {
      const owner = effect.owner === after.agent.name ? "" : ` of ${quote(effect.owner)}`;
      const loss =
        wasAsked && !logic.isPersonal(effect.reached)
          ? "is now called with no question before it, where an answer could stop it."
          : "may now be called where it was not. Review the questions and conditions before it.";
      losses.set(titleOf(effect), `The function ${quote(dottedName(effect.entry))}${owner} ${loss}`);
    }
  }
  return losses;
}

/** For each new source that has an old counterpart, the index of that. Those that look alike are paired in order. */
function matched(olds: readonly Source[], news: readonly Source[]): Map<number, number> {
  const partners = new Map<number, number>();
  for (const likeness of LIKENESSES) {
    const keysOf = (source: Source): string[] => [JSON.stringify(likeness(source))].filter(Boolean);
    const taken = new Set(partners.values());
    const free = groupedBy(olds.entries(), ([index, source]) => (taken.has(index) ? [] : keysOf(source)));
    for (const [index, source] of news.entries()) {
      const [partner] = (!partners.has(index) && free.get(keysOf(source)[0] ?? "")?.shift()) || [];
      if (partner !== undefined) partners.set(index, partner);
    }
  }
  return partners;
}
