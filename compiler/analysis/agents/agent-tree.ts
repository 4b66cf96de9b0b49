import { withoutFields } from "../../../runtime/contract/model-view.js";
import { dottedName } from "../../../runtime/contract/names.js";
import type { Heir, Reporter } from "../../diagnostics/reporter.js";
import { quote } from "../../diagnostics/wording.js";
import type { Agent, AgentSettings, Callable, PersistentChild } from "../../model/ir.js";
import { MAX_AGENT_DEPTH } from "../../model/limits.js";
import { modelView } from "../../model/model-view.js";
import { defined, unlessEmpty } from "../../model/objects.js";
import { compareText } from "../../model/paths.js";
import { selfContained } from "../../model/references.js";
import { type FlowDraft, lowerFlow } from "../flows/flow.js";
import type { FunctionList } from "../functions/function-list.js";
import type { Member } from "../functions/members.js";
import type { AgentHeader } from "./agent-file.js";
import { lowerPrompt, type Texts } from "./prompt.js";
import { decideDiscovery, warnOfLargeTools } from "./tool-list.js";
import {
  approvalOf,
  type Caller,
  callerOf,
  contextSchema,
  filledInputs,
  forwardedTools,
  type TreeContext,
  treeContext,
} from "./wiring.js";

/** An agent with everything resolved that does not depend on its descendants. */
export interface AgentOutline {
  readonly header: AgentHeader;
  readonly settings: AgentSettings;
  readonly texts: Texts;
  readonly list: FunctionList;
  readonly flow: FlowDraft | undefined;
}

interface Linked {
  readonly agent: Agent;
  readonly context: TreeContext;
  /** Agents on the longest path down from this one. */
  readonly height: number;
}

/** Stands for the context of a child that could not be resolved. */
const LOST_CONTEXT: TreeContext = { fields: new Map(), isIncomplete: true };

/** Links agents to their children, from the leaves up, since context and descendants flow upward. Reports cycles. */
export class AgentTree {
  readonly #linked = new Map<AgentOutline, Linked>();
  readonly #path: { outline: AgentOutline; through: Member }[] = [];
  readonly #outlineOf: (name: string) => AgentOutline | undefined;
  readonly #reporter: Reporter;
  readonly #join: (outline: AgentOutline, ...children: (Linked | undefined)[]) => Linked;
  #isTooDeep = false;

  constructor(outlineOf: (name: string) => AgentOutline | undefined, reporter: Reporter) {
    this.#outlineOf = outlineOf;
    this.#reporter = reporter;
    this.#join = reporter.memo.cached((outline, ...found) =>
      reporter.checking(outline.header.file.heir, () => this.#withChildren(outline, found)),
    );
  }

  /** Forgets the links of one run, before the next. */
  clear(): void {
    this.#linked.clear();
    this.#path.length = 0;
    this.#isTooDeep = false;
  }

  agent(outline: AgentOutline): Agent {
    return this.#link(outline).agent;
  }

  #link(outline: AgentOutline): Linked {
    return this.#linked.get(outline) ?? this.#reporter.checking(outline.header.file.heir, () => this.#linkNew(outline));
  }

  #linkNew(outline: AgentOutline): Linked {
    const { list } = outline;
    const references = [...list.members, ...list.persistent].filter(({ callable }) => callable.target.kind === "agent");
    const linked = this.#join(outline, ...references.map((member) => this.#child(outline, member)));
    this.#linked.set(outline, linked);
    return linked;
  }

  /** Finishes an agent, given its linked children. `found` has a gap for each one that could not be linked. */
  #withChildren(outline: AgentOutline, found: readonly (Linked | undefined)[]): Linked {
    const { header, list } = outline;
    const children = found.filter((child) => child !== undefined);
    const below = found.map((child) => child?.context ?? LOST_CONTEXT);
    const context = treeContext(header, list.isIncomplete ? [...below, LOST_CONTEXT] : below, this.#reporter);
    const descendants = new Set(children.flatMap(({ agent }) => [agent.name, ...agent.descendants]));
    return {
      agent: this.#finish(
        outline,
        callerOf(header, context, outline.texts.vars, this.#reporter),
        [...descendants].sort(compareText),
      ),
      context,
      height: children.reduce((most, child) => Math.max(most, child.height), 0) + 1,
    };
  }

  #childOutline({ callable: { target } }: Member): AgentOutline | undefined {
    return target.kind === "agent" ? this.#outlineOf(target.agent) : undefined;
  }

  #child(parent: AgentOutline, through: Member): Linked | undefined {
    const outline = this.#childOutline(through);
    if (!outline || this.#isTooDeep) return undefined;
    this.#path.push({ outline: parent, through });
    const start = this.#path.findIndex((link) => link.outline === outline);
    if (start >= 0) this.#reportCycle(this.#path.slice(start), through);
    else if (this.#path.length + (this.#linked.get(outline)?.height ?? 1) > MAX_AGENT_DEPTH) {
      this.#isTooDeep = true;
      this.#reporter.report(
        "limit-exceeded",
        through.place,
        `Agents are nested more than ${MAX_AGENT_DEPTH} deep here.`,
        {
          hint: "Give one coordinator several children, instead of a chain.",
        },
      );
    }
    const child = start >= 0 || this.#isTooDeep ? undefined : this.#link(outline);
    this.#path.pop();
    return child;
  }

  #reportCycle(links: readonly { outline: AgentOutline; through: Member }[], last: Member): void {
    const names = links.map(({ outline }) => outline.header.name);
    const { header, list } = links.at(-1)?.outline ?? {};
    const isInherited = header?.file.heir?.ancestors.includes(last.place.source.path) && list?.members.includes(last);
    this.#reporter.report(
      "agent-cycle",
      last.place,
      `These agents form a cycle: ${[...names, names[0]].join(" -> ")}.`,
      {
        hint: isInherited
          ? `Leave this one out of the agent that inherits it, with \`without: [${dottedName(last.callable)}]\`.`
          : "Remove one of these references. A child answers its parent by finishing, not by calling it.",
        related: links
          .slice(0, -1)
          .map(({ through }, index) => [through.place, `${names[index]} uses ${names[index + 1]}`]),
      },
    );
  }

  #wiring(member: Member, caller: Caller): Pick<Callable, "inputs" | "forwardTools"> {
    const child = this.#childOutline(member);
    return {
      inputs: filledInputs(member, caller, this.#reporter),
      forwardTools: child && forwardedTools(member, child.list, this.#reporter),
    };
  }

  #finish(
    { header, list, texts, settings: own, flow: draft }: AgentOutline,
    caller: Caller,
    descendants: string[],
  ): Agent {
    const functions = list.members.map(
      (member): Callable =>
        member.fills.length > 0 || member.forwardTools || member.condition
          ? this.#reporter.checking(asBorrower(header), () => ({
              ...member.callable,
              ...this.#wiring(member, caller),
              approval: approvalOf(member, caller, this.#reporter),
            }))
          : member.callable,
    );
    const persistentAgents = list.persistent.map((member): PersistentChild => {
      const { agent, mode, awaitable, callable } = member;
      const { name, description, input, target } = callable;
      const output = target.kind === "agent" ? target.output : {};
      return defined({ name, description, agent, mode, awaitable, input, output, ...this.#wiring(member, caller) });
    });
    const groups = unlessEmpty(
      list.groups.map((group) => group.definition).filter((group) => Object.keys(group).length > 1),
    );
    const prompt = lowerPrompt(texts, own, caller, this.#reporter);
    const settings = {
      ...own,
      ...defined({ systemPrompt: prompt?.parts, context: contextSchema(caller.context), groups }),
    };
    const functionsOf = (name: string): FunctionList | undefined => this.#outlineOf(name)?.list;
    const flow = draft && lowerFlow(draft, header, caller.scopes, functionsOf, this.#reporter);
    const view = flow ? undefined : modelView({ settings, functions, persistentAgents });
    const discovery = view
      ? decideDiscovery(view, header.file, this.#reporter)
      : { isOn: false, reason: "a flow has no model" };
    if (view) warnOfLargeTools(view, list.members, this.#reporter);
    return {
      name: header.name,
      file: header.file.path,
      parent: header.file.data.extends,
      settings: discovery.isOn ? { ...settings, discovery: true } : settings,
      flow,
      promptText: prompt?.text,
      visibleOutput: selfContained(withoutFields(own.output, own.internal)),
      types: header.types,
      functions,
      persistentAgents,
      descendants,
      discoveryReason: discovery.reason,
    };
  }
}

/** A module's `inputs` and conditions are checked for each agent that uses them, as inherited lines are for an heir. */
function asBorrower({ name, file: { path, place, heir } }: AgentHeader): Heir {
  return heir ?? { file: path, ancestors: [], note: [place.at("name"), `found for ${quote(name)}`], isOrphan: false };
}
