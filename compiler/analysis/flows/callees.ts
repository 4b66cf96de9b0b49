// Resolves what a flow's `agent` and `function` steps name. Each callee is an entry of the flow's function list.

import { dottedName, wireName } from "../../../runtime/contract/names.js";
import { didYouMean, listOf, quote, suggest } from "../../diagnostics/wording.js";
import type { Target } from "../../model/ir.js";
import type { Place } from "../../syntax/place.js";
import { type AnalysisContext, memberForAgent, moduleMembers, sharedMember } from "../functions/entries.js";
import type { FunctionList } from "../functions/function-list.js";
import type { Member } from "../functions/members.js";
import type { WrittenStep } from "./outline.js";

export interface Callees {
  /** The flow's `functions`, and after them the agents and shared functions that only its steps name. */
  readonly list: FunctionList;
  /** A step that is missing names something unknown, which has been reported. */
  readonly byStep: ReadonlyMap<WrittenStep, Member>;
}

export function resolveCallees(
  steps: readonly WrittenStep[],
  listed: FunctionList,
  analysis: AnalysisContext,
): Callees {
  const resolver = new Resolver(listed, analysis);
  const byStep = new Map<WrittenStep, Member>();
  let { isIncomplete } = listed;
  for (const step of steps) {
    const { agent, function: name } = step.data;
    const member =
      agent === undefined
        ? name !== undefined && resolver.function(name, step.place.at("function"))
        : resolver.agent(agent, step.place);
    if (member) byStep.set(step, member);
    // The agent that could not be resolved may declare context, so unknown context fields must not be reported.
    else isIncomplete ||= agent !== undefined || !step.kind;
  }
  return { list: { ...listed, members: resolver.members, isIncomplete }, byStep };
}

/** What makes two entries the same callee. */
function calleeKey(target: Target): unknown {
  return target.kind === "agent" ? target.agent : target.kind === "source" ? target.tool : target;
}

class Resolver {
  readonly members: Member[] = [];
  readonly #byTarget = new Map<unknown, Member>();
  readonly #wireNames = new Set<string>();
  readonly #byName: ReadonlyMap<string, Member>;
  readonly #listed: FunctionList;
  readonly #analysis: AnalysisContext;

  constructor(listed: FunctionList, analysis: AnalysisContext) {
    this.#listed = listed;
    this.#analysis = analysis;
    this.#byName = new Map(listed.members.map((member) => [dottedName(member.callable), member]));
    for (const member of listed.members) this.#add(member);
  }

  agent(name: string, step: Place): Member | undefined {
    const child = this.#analysis.agents.resolve(name, step.at("agent"));
    return child && this.#entryFor(memberForAgent(child, {}, step));
  }

  function(name: string, at: Place): Member | undefined {
    const { modules, agents, reporter } = this.#analysis;
    const exact = this.#byName.get(name);
    if (exact) return exact;
    if (name.includes(".") && modules.get(name.slice(0, name.indexOf(".")))) {
      const shared = sharedMember(name, at, this.#analysis);
      return shared && this.#entryFor(shared);
    }
    const matches = this.#listed.members.filter(({ callable }) => callable.name === name);
    if (matches.length === 1 || this.#listed.isIncomplete) return matches[0];
    const hint = (): string => {
      if (matches.length > 1)
        return `Write ${listOf(
          matches.map(({ callable }) => dottedName(callable)),
          "or",
        )}.`;
      if (agents.get(name)) return `It is an agent. Write ${quote(`agent: ${name}`)}.`;
      const shared = modules.all().flatMap((module) => moduleMembers(module, at, this.#analysis).members);
      const names = [...this.#byName.keys(), ...shared.map(({ callable }) => dottedName(callable))];
      const qualified = names.find((known) => known.endsWith(`.${name}`)) ?? name;
      return didYouMean(qualified, names) ?? suggest(name, this.#byName.keys(), "Declare it under `functions`.");
    };
    const problem = matches.length > 1 ? "several functions named" : "no function";
    reporter.report("unknown-function", at, `This flow has ${problem} ${quote(name)}.`, { hint });
    return undefined;
  }

  /** The flow's own entry for a callee comes first, so that no way of naming it gets round its `approval`. */
  #entryFor(member: Member): Member {
    const known = this.#byTarget.get(calleeKey(member.callable.target));
    if (known) return known;
    // A step must not run what `without` removed, since it would lack that entry's `approval` and `inputs`.
    const identity = calleeKey(member.callable.target);
    const removal = this.#listed.removed.find((old) => calleeKey(old.member.callable.target) === identity);
    if (removal) {
      const message = `This step runs ${quote(dottedName(member.callable))}, which \`without\` removes.`;
      this.#analysis.reporter.report("unknown-function", member.place, message, {
        hint: "Keep the function, list it again under `functions`, or replace `steps`.",
        related: [[removal.place, "removed here"]],
      });
    }
    // No model sees these names, so one that is taken is changed and not reported.
    let { callable } = member;
    for (let count = 2; this.#wireNames.has(wireName(callable)); count++) {
      callable = { ...callable, name: `${member.callable.name}-${count}` };
    }
    return this.#add({ ...member, callable });
  }

  #add(member: Member): Member {
    const identity = calleeKey(member.callable.target);
    if (!this.#byTarget.has(identity)) this.#byTarget.set(identity, member);
    this.#wireNames.add(wireName(member.callable));
    this.members.push(member);
    return member;
  }
}
