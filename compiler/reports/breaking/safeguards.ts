// Finds the changes that break `safety`: those that let a model do, choose or see what the old version kept from it.

import { namesRead } from "../../../runtime/contract/expression.js";
import { dottedName } from "../../../runtime/contract/names.js";
import { listOf, quote } from "../../diagnostics/wording.js";
import type { Agent, Callable, PersistentChild } from "../../model/ir.js";
import { contextInPrompt, readsInput } from "../../model/reads.js";
import { fieldsOf } from "../../model/schemas.js";
import { callsByCallee } from "../../model/steps.js";
import { exportOf, sourceKey } from "../../model/tool-sources.js";
import { type Finding, finding } from "./change.js";

/** Something that a model can call. A persistent child has no approval, and no target but its agent. */
export type Entry = Callable | (PersistentChild & Partial<Pick<Callable, "approval" | "idempotent" | "target">>);

/** Conditions are compared once lowered, so that spacing and quotes change nothing. */
export function isSameApproval(old: Entry, now: Entry): boolean {
  const lowered = ({ approval }: Entry): unknown => (typeof approval === "object" ? [approval.when] : approval);
  return JSON.stringify(lowered(old)) === JSON.stringify(lowered(now));
}

/** Whether an approval may ask less often. Any change to a condition counts, since it may let a held call through. */
export function weakensApproval(old: Entry, now: Entry): boolean {
  return old.approval !== undefined && now.approval !== "required" && !isSameApproval(old, now);
}

/** A finding if the prompt names a part of the context that it did not, or inserts one that it only branched on. */
export function shownContext({ settings: old }: Agent, { settings: now }: Agent): Finding[] {
  const added = (withConditions: boolean): string[] => {
    const known = contextInPrompt(old.systemPrompt, withConditions);
    const isKnown = (path: string): boolean => known.some((whole) => `${path}.`.startsWith(`${whole}.`));
    return contextInPrompt(now.systemPrompt, withConditions).filter((path) => !isKnown(path));
  };
  const names = [...new Set([...added(true), ...added(false)])];
  return names.length > 0 ? [finding(`The prompt now shows ${listOf(names)} to the model.`, { safety: true })] : [];
}

/** A finding for each argument that the host filled, and now does not, or fills from a value that a model may write. */
export function lostFills(subject: string, old: Entry, now: Entry): Finding[] {
  const [before, after] = [new Map(Object.entries(old.inputs ?? {})), new Map(Object.entries(now.inputs ?? {}))];
  const parameters = new Map(fieldsOf(now.input).map((field) => [field.name, field]));
  const newSources = new Set([...after].filter(([name]) => !before.has(name)).map(([, from]) => JSON.stringify(from)));
  return [...before].flatMap(([name, source]) => {
    const [current, parameter] = [after.get(name), parameters.get(name)];
    if (current) {
      const origin = "value" in source && namesRead(source.value).length === 0 ? "a constant" : "the context";
      const message = `${subject} now takes ${quote(name)} from an input, and no longer from ${origin}.`;
      return !readsInput(source) && readsInput(current) ? [finding(message, { safety: true })] : [];
    }
    if (parameter) {
      // A paused round keeps its tool list, which lacks the argument, so its model cannot supply a required one.
      const message = `${subject} now takes ${quote(name)} from the model, and no longer from the host.`;
      return [finding(message, { sessions: parameter.isRequired, safety: true })];
    }
    const isRenamed = newSources.has(JSON.stringify(source));
    return isRenamed ? [] : [finding(`${subject} no longer gets ${quote(name)} from the host.`, { safety: true })];
  });
}

export function becameRepeatable(subject: string, old: Entry, now: Entry): Finding[] {
  const message = `${subject} is now \`idempotent\`, so a call whose outcome is unknown runs again without asking.`;
  return now.idempotent && !old.idempotent ? [finding(message, { safety: true })] : [];
}

/** A finding if an AI SDK tool's `needsApproval` is gone or weaker, and the entry does not make up for it. */
export function lostOwnApproval(subject: string, old: Entry, now: Entry): Finding[] {
  const [before, after] = [old, now].map(({ target }) => target && exportOf(target)?.needsApproval);
  if (!before || before === after || after === "required" || now.approval === "required") return [];
  return [
    finding(`${subject} ${after ? "has only a conditional" : "has lost its"} \`needsApproval\`.`, { safety: true }),
  ];
}

/** The results that were marked `!`, and are still returned without the mark. */
export function revealedResults({ target: old }: Entry, { target: now }: Entry): string[] {
  if (old?.kind !== "host" || now?.kind !== "host") return [];
  const { output, internal } = now.declared;
  return old.declared.internal.filter(
    (name) => Object.hasOwn(output.properties ?? {}, name) && !internal.includes(name),
  );
}

export function revealed(subject: string, old: Entry, now: Entry): Finding[] {
  const names = revealedResults(old, now);
  return names.length > 0 ? [finding(`${subject} now shows ${listOf(names)} to the model.`, { safety: true })] : [];
}

/** Every safeguard of `old` that `now` lacks, where one entry takes the place of another. */
export function lostSafeguards(subject: string, old: Entry, now: Entry): Finding[] {
  const needed =
    typeof now.approval === "object"
      ? `approval only when ${quote(now.approval.text)}`
      : `${now.approval ? "only a conditional" : "no"} approval`;
  const message = `${subject} needs ${needed}.`;
  return [
    ...(weakensApproval(old, now) ? [finding(message, { safety: true })] : []),
    ...lostFills(subject, old, now).map((lost) => finding(lost.message, { safety: true })),
    ...lostOwnApproval(subject, old, now),
    ...becameRepeatable(subject, old, now),
    ...revealed(subject, old, now),
  ];
}

/** The safeguards that a new entry lacks, when it runs the same code as an old one: after a rename, or as a second name. */
export function bypasses(subject: string, added: Entry, before: Agent): Finding[] {
  const olds = [...before.functions, ...before.persistentAgents].filter((old) => codeOf(old) === codeOf(added));
  // An entry of a flow that no step called was no way round the others.
  const calls = callsByCallee(before);
  const called = olds.filter((old) => calls.has(dottedName(old)));
  const losses = (called.length > 0 ? called : olds).map((old) =>
    lostSafeguards(`${subject}, which runs the same code as ${quote(dottedName(old))} did,`, old, added),
  );
  return losses.every((lost) => lost.length > 0) ? (losses[0] ?? []) : [];
}

/** Identifies the code behind an entry, whatever it is called. A function that the host passes is known by its name. */
export function codeOf(entry: Entry): string {
  if ("agent" in entry) return `agent ${entry.agent}`;
  const { target } = entry;
  if (target.kind === "agent") return `agent ${target.agent}`;
  if (target.kind === "source") return `${sourceKey(target.source)} ${target.tool.name}`;
  if (target.kind === "sandbox") return target.kind;
  const { handler, module = "", name } = target.declared;
  return handler ? `handler ${handler.file}#${handler.export}` : `host ${module}.${name}`;
}
