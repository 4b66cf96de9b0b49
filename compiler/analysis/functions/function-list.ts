import { quote } from "../../diagnostics/wording.js";
import { type ItemDeclaration, isList, itemsOf } from "../../syntax/declarations.js";
import type { Place } from "../../syntax/place.js";
import { isFromModule, isGroup } from "../../syntax/schemas/sources.js";
import type { AgentHeader } from "../agents/agent-file.js";
import { checkProviderTool } from "../tool-sources/ai-sdk.js";
import {
  type AnalysisContext,
  childMember,
  entryMembers,
  groupMembers,
  groupOf,
  inNamespace,
  moduleMembers,
} from "./entries.js";
import { groupingFixes } from "./function-fixes.js";
import { checkNames, claimNamespace, type Group, knownNames, type Member, type Members } from "./members.js";
import { applyRemovals, keptPersistent, type Removed } from "./removals.js";

export interface PersistentMember extends Member {
  readonly agent: string;
  readonly mode: "blocking" | "non-blocking";
  readonly awaitable: true | undefined;
}

/** All that an agent can call, with names settled and checked. */
export interface FunctionList extends Members {
  readonly groups: readonly Group[];
  readonly persistent: readonly PersistentMember[];
  readonly removed: readonly Removed[];
}

interface Expansion extends Members {
  readonly group?: Group | undefined;
}

/** An item of `functions`, and what it stands for. */
interface Item extends Expansion {
  readonly index: number;
  readonly place: Place;
  readonly isGroup: boolean;
  readonly isFromModule: boolean;
}

export function functionListOf(header: AgentHeader, analysis: AnalysisContext): FunctionList {
  const { data, place, removals = [] } = header.file;
  const written = (data.functions ?? []).flatMap((item, index): Item[] => {
    if (!item) return [];
    const at = place.at("functions").at(index);
    const { members, isIncomplete, group } = expand(item, at, header, analysis);
    return [
      { members, isIncomplete, group, index, place: at, isGroup: isGroup(item), isFromModule: isFromModule(item) },
    ];
  });
  const persistent = persistentMembers(header, analysis);
  const { items, removed } = applyRemovals(
    written,
    persistent,
    removals,
    place.at("functions").isDamaged,
    analysis.reporter,
  );
  checkUnmixed(
    items.filter((item) => item.isGroup || !item.place.at("module").isDamaged),
    analysis,
  );
  const declared = new Map<string, Group>();
  const groups = new Map<string, Group>();
  const expansions = items.map((item): Expansion => {
    const { group } = item;
    if (group && item.isGroup && !claimNamespace(group, declared, analysis.reporter))
      return { members: [], isIncomplete: true };
    if (group) groups.set(group.definition.namespace, group);
    return item;
  });
  const members = checkNames(
    expansions.flatMap((expansion) => expansion.members),
    analysis.reporter,
  );
  for (const member of members) checkProviderTool(member, analysis.reporter);
  return {
    members,
    groups: [...groups.values()],
    persistent: keptPersistent(persistent, removals),
    removed,
    isIncomplete:
      expansions.some(({ isIncomplete }) => isIncomplete) ||
      persistent.length < (data.persistentAgents?.length ?? 0) ||
      place.at("functions").isDamaged,
  };
}

function checkUnmixed(items: readonly Item[], { reporter }: AnalysisContext): void {
  const [first] = items;
  const odd = first && items.find((item) => item.isGroup !== first.isGroup);
  if (!first || !odd || items.every((item) => item.isFromModule)) return;
  const [kind, firstKind] = odd.isGroup ? ["a group", "a flat entry"] : ["a flat entry", "a group"];
  reporter.report("mixed-functions", odd.place, `This is ${kind}, but the list starts with ${firstKind}.`, {
    hint: "Move the flat entries into a group, or flatten the groups: an entry takes `namespace`, and `function: module.name` reuses a module.",
    related: [[first.place, firstKind]],
    fixes: groupingFixes(
      items.filter((item) => !item.isGroup).map(({ place }) => place),
      items.map(({ group }) => group?.definition.namespace),
    ),
  });
}

function expand(item: ItemDeclaration, place: Place, header: AgentHeader, analysis: AnalysisContext): Expansion {
  if (item.module !== undefined) return expandModule(item.module, item, place, analysis);
  if (isGroup(item)) return { ...groupMembers(item, place, header, analysis), group: groupOf(item, place) };
  const found = entryMembers(item, place, header, analysis);
  if (!found) return { members: [], isIncomplete: true };
  const { namespace } = item;
  if (namespace !== undefined) {
    return {
      members: found.map((member) => inNamespace(member, namespace, place.at("namespace"))),
      isIncomplete: false,
    };
  }
  // A function that keeps its module's namespace keeps what the module says about it, too.
  const module = item.function === undefined ? undefined : analysis.modules.get(item.function.split(".")[0] ?? "");
  return { members: found, isIncomplete: false, group: module && groupOf(module.file.data, module.file.place) };
}

function expandModule(name: string, item: ItemDeclaration, place: Place, analysis: AnalysisContext): Expansion {
  const reference = place.at("module");
  const module = analysis.modules.resolve(name, reference);
  if (!module) return { members: [], isIncomplete: true };
  const { members, isIncomplete } = moduleMembers(module, reference, analysis);
  const names = members.map(({ callable }) => callable.name);
  const listed = (key: "only" | "without" | "approval"): ReadonlySet<string | undefined> | undefined => {
    const list = item[key];
    if (!isList(list)) return undefined;
    if (isIncomplete) return new Set(list);
    return knownNames(list, place.at(key), names, `The module ${quote(name)}`, analysis.reporter);
  };
  const [only, without, approved] = [listed("only"), listed("without"), listed("approval")];
  const chosen = members
    .filter(({ callable }) => (only?.has(callable.name) ?? true) && !without?.has(callable.name))
    .map(
      (member): Member =>
        item.approval === "required" || approved?.has(member.callable.name)
          ? { ...member, callable: { ...member.callable, approval: "required" }, condition: undefined }
          : member,
    );
  const group = groupOf(module.file.data, module.file.place);
  return {
    members: chosen,
    isIncomplete,
    group: group && { ...group, place: reference },
  };
}

function persistentMembers({ file: { data, place } }: AgentHeader, analysis: AnalysisContext): PersistentMember[] {
  const byName = new Map<string, PersistentMember>();
  for (const [entry, at] of itemsOf(data.persistentAgents, place.at("persistentAgents"))) {
    const { agent, mode = "blocking", awaitable } = entry;
    const member = agent === undefined ? undefined : childMember(agent, entry, at, analysis);
    if (agent === undefined || !member) continue;
    const { name } = member.callable;
    const earlier = byName.get(name);
    if (earlier) {
      analysis.reporter.report(
        "name-collision",
        member.place,
        `There are two persistent agents named ${quote(name)}.`,
        {
          hint: "List an agent once. The model can spawn it under as many names as it needs.",
          related: [[earlier.place, "the other one"]],
        },
      );
    } else byName.set(name, { ...member, agent, mode, awaitable: awaitable || undefined });
  }
  return [...byName.values()];
}
