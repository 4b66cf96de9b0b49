import { dottedName } from "../../../runtime/contract/names.js";
import { modelCandidates } from "../../../runtime/contract/tiers.js";
import { shorten } from "../../../runtime/support/text.js";
import { listOf, quote } from "../../diagnostics/wording.js";
import type { Agent, Callable, Project } from "../../model/ir.js";
import { callsByCallee } from "../../model/steps.js";
import { exportOf, TOOL_SOURCE_KINDS } from "../../model/tool-sources.js";
import { differing, type Finding, finding, paired, schemaFinding } from "./change.js";
import { fillsLeftToSteps, fillsTakenFromSteps, mayAskLess } from "./flow-safeguards.js";
import {
  becameRepeatable,
  bypasses,
  codeOf,
  type Entry,
  isSameApproval,
  lostFills,
  lostOwnApproval,
  lostSafeguards,
  revealed,
  revealedResults,
  weakensApproval,
} from "./safeguards.js";
import { schemaChanges } from "./schema-changes.js";

const ENTRY_KEYS = ["description", "idempotent", "timeoutMs", "forwardTools"] as const;

const LONGEST_VAR_SHOWN = 80;

const KEEP_ENTRY = " The old steps call it: keep it under `functions` until paused rounds have finished.";

/** What changed among one agent's functions and persistent children. */
export function functionChanges(before: Version, after: Version): Finding[] {
  const [hadToGive, mustGive] = [rootOptions(before), rootOptions(after)];
  /** A finding that names the options which hosts must give or drop. One that the rest of the tree has too does not count. */
  const rebound = (
    message: string,
    old: readonly string[],
    now: readonly string[],
    sessions: boolean,
    safety = false,
  ): Finding => {
    const gained = [...new Set(now)].filter((option) => !hadToGive.has(option));
    const lost = [...new Set(old)].filter((option) => !mustGive.has(option));
    const duties = [gained.length > 0 && `give ${listOf(gained)}`, lost.length > 0 && `drop ${listOf(lost)}`].filter(
      Boolean,
    );
    const advice = duties.length > 0 ? ` Hosts must ${duties.join(", and ")}.` : "";
    return finding(message + advice, { bindings: duties.length > 0, sessions, safety });
  };

  // A paused flow calls only what its own steps name, where a model may call anything.
  const [oldCalls, newCalls] = [before, after].map(({ agent }) => agent.flow && callsByCallee(agent));
  const functions = paired(before.agent.functions, after.agent.functions, dottedName).flatMap(([name, old, now]) => {
    const subject = `The function ${quote(name)}`;
    const was = old ? functionOptions(old, before.project) : [];
    const is = now ? functionOptions(now, after.project) : [];
    const [isInUse, isCalled] = [oldCalls?.has(name) ?? true, newCalls?.has(name) ?? true];
    if (!now) {
      const advice = isInUse && oldCalls && newCalls ? KEEP_ENTRY : "";
      return [rebound(`${subject} was removed.${advice}`, was, is, isInUse)];
    }
    if (!old)
      return [
        rebound(`${subject} was added.`, was, is, false),
        ...(isCalled ? bypasses(subject, now, before.agent) : []),
      ];
    if (kindOf(old) !== kindOf(now)) {
      const message = `${subject} was ${kindOf(old)}, and is now ${kindOf(now)}.`;
      return [rebound(message, was, is, isInUse), ...(isCalled ? lostSafeguards(subject, old, now) : [])];
    }
    const found = [
      ...signatureChanges(name, old, now, isInUse, newCalls !== undefined),
      ...(newCalls
        ? flowEntryChanges(subject, old, now, [before.agent, after.agent], isInUse)
        : settingChanges(subject, old, now, ENTRY_KEYS)),
    ];
    if (!isSameApproval(old, now)) {
      const predicates = (options: string[]): string[] => options.filter((option) => option.startsWith("approvals."));
      const message = `The approval of ${quote(name)} ${approvalChange(old, now)}.`;
      const isWeaker = newCalls ? (isInUse || isCalled) && mayAskLess(old, now) : weakensApproval(old, now);
      found.push(rebound(message, predicates(was), predicates(is), false, isWeaker));
    }
    // Under a name that it had already, it may run the code of another entry, or be called in its place.
    if (isCalled && (codeOf(old) !== codeOf(now) || !isInUse)) {
      const others = before.agent.functions.filter(
        (entry) => entry !== old && (oldCalls?.has(dottedName(entry)) ?? true),
      );
      found.push(...bypasses(subject, now, { ...before.agent, functions: others }));
    }
    if (requestOf(old) !== requestOf(now) && sourceOf(old) === sourceOf(now))
      found.push(finding(`${subject} was ${quote(requestOf(old))}, and is now ${quote(requestOf(now))}.`));
    if (sourceOf(old) !== sourceOf(now)) {
      const [oldOption, newOption] = [handlerOption(old), handlerOption(now)];
      // Where a `handler` takes over, the host's own function is still accepted, and replaces it.
      const isStillAccepted = !newOption && moduleOf(old) === moduleOf(now);
      const message = `${subject} came from ${sourceOf(old)}, and now comes from ${sourceOf(now)}.`;
      found.push(
        rebound(message, oldOption && !isStillAccepted ? [oldOption] : [], newOption ? [newOption] : [], false),
      );
    }
    return found;
  });

  const children = paired(before.agent.persistentAgents, after.agent.persistentAgents, ({ name }) => name).flatMap(
    ([name, old, now]) => {
      const subject = `The persistent agent ${quote(name)}`;
      if (old && now && old.agent === now.agent)
        return settingChanges(subject, old, now, ["description", "mode", "awaitable", "forwardTools"]);
      const event = old && now ? `now stands for ${quote(now.agent)}` : `was ${old ? "removed" : "added"}`;
      const was = old ? childOptions(old.agent, before.project) : [];
      return [
        rebound(`${subject} ${event}.`, was, now ? childOptions(now.agent, after.project) : [], old !== undefined),
        ...(now ? (old ? lostSafeguards(subject, old, now) : bypasses(subject, now, before.agent)) : []),
      ];
    },
  );
  return [...functions, ...children];
}

function approvalChange(old: Callable, now: Callable): string {
  const [was, is] = [old.approval, now.approval];
  if (typeof was !== "object" || typeof is !== "object" || was.text !== is.text) {
    return `changed from ${approvalName(old)} to ${approvalName(now)}`;
  }
  const shown = (text = ""): string => quote(shorten(text, LONGEST_VAR_SHOWN));
  const changed = [...is.vars].filter(([name, text]) => was.vars.get(name) !== text);
  const parts = changed.map(
    ([name, text]) => `${quote(name)}, which changed from ${shown(was.vars.get(name))} to ${shown(text)}`,
  );
  return `reads ${parts.join(", and ") || "a name that now stands for another value"}`;
}

function approvalName({ approval }: Callable): string {
  return typeof approval === "object" ? quote(`when: ${approval.text}`) : (approval ?? "none");
}

function kindOf({ target }: Callable): string {
  if (target.kind === "agent") return `the agent ${quote(target.agent)}`;
  if (target.kind === "source") return TOOL_SOURCE_KINDS[target.source.kind].toolNoun;
  return { host: "a host function", sandbox: "the code runtime" }[target.kind];
}

/** Where an operation of an API is sent. Empty for any other function. */
function requestOf({ target }: Callable): string {
  const request = target.kind === "source" ? target.tool.declared.request : undefined;
  return request ? `${request.method} ${request.server ?? ""}${request.path}` : "";
}

function moduleOf({ target }: Callable): string | undefined {
  return target.kind === "host" ? target.declared.module : undefined;
}

function sourceOf(callable: Callable): string {
  const { target } = callable;
  if (target.kind === "source" && exportOf(target)) return quote(target.source.name);
  if (target.kind === "source") return `the tool ${quote(target.tool.name)} of ${quote(target.source.name)}`;
  const handler = target.kind === "host" ? target.declared.handler : undefined;
  return quote(handler ? `${handler.file}#${handler.export}` : (handlerOption(callable) ?? ""));
}

/** The changes to a function's arguments and results. `isInUse` says that a paused round may call it. */
function signatureChanges(name: string, old: Callable, now: Callable, isInUse: boolean, isOfFlow: boolean): Finding[] {
  const isHostsCode = handlerOption(old) !== undefined && handlerOption(now) !== undefined;
  const hasPredicate = old.approval === "conditional" && now.approval === "conditional";
  const args = schemaChanges(old.input, now.input)
    // A child's input is reported with the child, unless a predicate here reads it.
    .filter(({ widens }) => old.target.kind !== "agent" || (hasPredicate && widens))
    .map((change) =>
      schemaFinding(
        "argument",
        change,
        { bindings: change.widens && (isHostsCode || hasPredicate), sessions: change.narrows && isInUse },
        name,
      ),
    );
  const [before, after] = [old, now].map(({ target }) =>
    target.kind === "source" && exportOf(target) ? (target.tool.declared.outputSchema ?? {}) : undefined,
  );
  if (before && after) {
    const harms = (change: { narrows?: boolean }) => ({ bindings: isHostsCode && change.narrows === true });
    return [
      ...args,
      ...schemaChanges(before, after).map((change) => schemaFinding("result", change, harms(change), name)),
    ];
  }
  if (old.target.kind !== "host" || now.target.kind !== "host") return args;
  // The runtime drops the fields of a result that it does not know.
  const results = schemaChanges(old.target.declared.output, now.target.declared.output).map((change) =>
    schemaFinding("result", change, { bindings: isHostsCode && change.narrows && !change.isRemoval }, name),
  );
  const shown =
    revealedResults(old, now).length > 0 && !isOfFlow
      ? []
      : differing(old.target.declared, now.target.declared, ["internal"]);
  return [...args, ...results, ...shown.map(() => finding(`The \`!\` results of ${quote(name)} changed.`))];
}

/** Changes to an entry's `keys` and `inputs`. Those that remove a safeguard get findings of their own. */
function settingChanges<Changed extends Entry>(
  subject: string,
  old: Changed,
  now: Changed,
  keys: readonly (keyof Changed & string)[],
  inputs: Finding[] = lostFills(subject, old, now),
  shown: Finding[] = revealed(subject, old, now),
): Finding[] {
  const repeats = becameRepeatable(subject, old, now);
  const changed = differing(old, now, [...keys, "inputs"]).filter(
    (key) => !(key === "inputs" && inputs.length > 0) && !(key === "idempotent" && repeats.length > 0),
  );
  const rest = changed.length > 0 ? [finding(`${subject} changed its ${listOf(changed)}.`)] : [];
  return [...inputs, ...lostOwnApproval(subject, old, now), ...repeats, ...shown, ...rest];
}

/** `settingChanges` for an entry of a flow, where no model writes the arguments or reads the results. */
function flowEntryChanges(
  subject: string,
  old: Callable,
  now: Callable,
  [oldFlow, flow]: readonly [Agent, Agent],
  isInUse: boolean,
): Finding[] {
  const stillFilled = Object.entries(old.inputs ?? {}).filter(([name]) => Object.hasOwn(now.inputs ?? {}, name));
  const inputs = [
    ...fillsLeftToSteps(old, now, flow, isInUse),
    ...fillsTakenFromSteps(old, now, oldFlow),
    ...lostFills(subject, { ...old, inputs: Object.fromEntries(stillFilled) }, now),
  ];
  return settingChanges(subject, old, now, ENTRY_KEYS, inputs, []);
}

/** An agent in one version of a project. */
export interface Version {
  readonly agent: Agent;
  readonly project: Project;
}

/** The option through which the host must give a function's code, if it must. `owner` is "" for a root's own. */
function handlerOption(callable: Callable, owner = ""): string | undefined {
  const { target } = callable;
  if (exportOf(target)?.runner === "host") return `${owner}functions.${dottedName(callable)}`;
  if (target.kind !== "host" || target.declared.handler) return undefined;
  const { module, name } = target.declared;
  return module === undefined ? `${owner}functions.${dottedName(callable)}` : `modules.${module}.${name}`;
}

function ownOptions(callable: Callable, owner: string): string[] {
  const predicate = callable.approval === "conditional" ? `${owner}approvals.${dottedName(callable)}` : undefined;
  return [handlerOption(callable, owner), predicate].filter((option) => option !== undefined);
}

function optionsOfAgents(names: readonly string[], { agents }: Project): string[] {
  return names.flatMap(
    (name) => agents.get(name)?.functions.flatMap((entry) => ownOptions(entry, `agents.${name}.`)) ?? [],
  );
}

/** The options that a host must give for a child and all below it. */
function childOptions(name: string, project: Project): string[] {
  return optionsOfAgents([name, ...(project.agents.get(name)?.descendants ?? [])], project);
}

/** The options that a host must give because of one of a root's functions. */
function functionOptions(callable: Callable, project: Project): string[] {
  const { target } = callable;
  return [...ownOptions(callable, ""), ...(target.kind === "agent" ? childOptions(target.agent, project) : [])];
}

/** Every option that a host must give an agent as a root. */
function rootOptions({ agent, project }: Version): Set<string> {
  return new Set([
    ...agent.functions.flatMap((entry) => ownOptions(entry, "")),
    ...optionsOfAgents(agent.descendants, project),
  ]);
}

/** The models, one of which a host must pass for an agent. None for a flow, or when a preset serves. */
export function modelOptions({ agent, project }: Version, role: "main" | "subagent"): string[] {
  if (agent.flow) return [];
  const { model = role } = agent.settings;
  const names = modelCandidates(model);
  return project.presets.some(({ name }) => names.includes(name)) ? [] : names;
}
