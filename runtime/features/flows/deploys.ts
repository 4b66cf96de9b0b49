// Pinning a flow's program for a round, and checking it against the functions and agents of a later deploy.

import type { AgentDefinition } from "../../contract/definition.js";
import { pathsRead } from "../../contract/expression.js";
import type { StepNode } from "../../contract/flow-program.js";
import { programOf } from "../../contract/flow-program.js";
import { isReached, type ResultRead, resultReads } from "../../contract/flow-reads.js";
import type { JsonSchema } from "../../contract/json.js";
import { UNROLLED, withoutFields, withoutFilled } from "../../contract/model-view.js";
import type { PinnedFlow, Signature } from "../../core/flow-state.js";
import type { Setup, State, Thread } from "../../core/state.js";
import { contextOf, setupOf } from "../../core/state.js";
import type { Tool, Toolbox } from "../../effects/tools/toolbox.js";
import type { SchemaDifference } from "../../schema/diff.js";
import { diffSchemas } from "../../schema/diff.js";
import { memoised } from "../../support/memo.js";

/** What a step passes to a function or an agent, and what it gets back. */
export function signatureOf({ entry, input, result }: Tool): Signature {
  const inputs = "inputs" in entry ? entry.inputs : undefined;
  return { input: withoutFilled(input, inputs), result, ...(inputs && { filled: Object.keys(inputs) }) };
}

function calleesOf(nodes: readonly StepNode[]): Set<string> {
  return new Set(nodes.flatMap(({ step }) => (step.kind === "call" ? step.callee : [])));
}

export const setupFor: (toolbox: Toolbox) => Setup = /* @__PURE__ */ memoised((toolbox: Toolbox): Setup => {
  const { steps = [], output, internal, context } = toolbox.definition;
  const tools = [...calleesOf(programOf(steps).nodes)].flatMap((name) => toolbox.tools.get(name) ?? []);
  const callees = Object.fromEntries(tools.map((tool) => [tool.name, signatureOf(tool)]));
  const required = context?.required && { context: context.required };
  return { system: "", tools: [], flow: { steps, callees, output, ...required, ...(internal && { internal }) } };
});

const readsOf = /* @__PURE__ */ memoised(resultReads);

/** Passes over the providers' form of a recursive schema, and over an optional field that a recursive type has gained. */
function differences(before: JsonSchema, after: JsonSchema, path: string): SchemaDifference[] {
  return diffSchemas(before, after, path).filter(
    (change) =>
      !change.path.includes(`.$defs.${UNROLLED}`) &&
      !(change.path.includes(".$defs.") && change.kind === "field-added" && !change.isRequired),
  );
}

/** Whether a difference shows in a type. Bounds are checked when a value is passed, as they were before. */
function isStructural(change: SchemaDifference): boolean {
  return change.kind !== "keyword" || change.keyword === "enum";
}

/** A change to a union as the changes inside its members, of which the steps may read none. */
function inMembers(change: SchemaDifference): SchemaDifference[] {
  const isInside = change.kind === "type" && change.details.every(({ path }) => path !== change.path);
  return isInside ? change.details.flatMap(inMembers) : [change];
}

/** The first part of a pinned output that a caller, whose types are this deploy's, would not expect. */
function outputChange({ output, internal }: PinnedFlow, now: AgentDefinition): string | undefined {
  const changes = differences(withoutFields(output, internal), withoutFields(now.output, now.internal), "output");
  return changes.find((change) => change.narrows && change.kind !== "field-removed" && isStructural(change))?.path;
}

/**
 * The first change to a signature that these steps could meet. An argument that they never name, and a result that they
 * never read, may change freely.
 */
function changeOf(
  before: Signature,
  after: Signature,
  steps: () => string,
  reads: () => readonly ResultRead[],
): string | undefined {
  const isRead = ({ path }: SchemaDifference): boolean =>
    reads().some((read) => isReached(read, path.replace(/^result|\.(anyOf|oneOf|allOf)\b|\[\d+\]/g, "")));
  const isNamed = ({ path }: SchemaDifference): boolean => {
    const [field] = /(?<=\.)[^.[\]*]+(?=[.[\]*]*$)/.exec(path) ?? [];
    return field === undefined || steps().includes(JSON.stringify(field));
  };
  const isDemanded = (change: SchemaDifference): boolean => "isRequired" in change && change.isRequired;
  // It would be left out, or get its default, though it may be what limits the call.
  const unfilled = before.filled?.find((name) => Object.hasOwn(after.input.properties ?? {}, name));
  if (unfilled) return `input.${unfilled}`;
  return [
    ...differences(before.input, after.input, "input").filter(
      (change) => change.narrows && (isDemanded(change) || isNamed(change)),
    ),
    ...differences(before.result, after.result, "result")
      .flatMap(inMembers)
      .filter((change) => change.widens && change.kind !== "field-added" && isRead(change)),
  ].find(isStructural)?.path;
}

/** Why a live flow's own program cannot go on with this deploy's functions and agents, if it cannot. */
export function programProblem(state: State, thread: Thread, { tools, definition }: Toolbox): string | undefined {
  const pinned = setupOf(state, thread).flow;
  // The main branch stands at or around every other, and goes back no further than the outermost loop that it is in.
  const [main] = thread.flow?.branches ?? [];
  if (!main || !pinned) return undefined;
  const { steps, callees } = pinned;
  const unexpected = thread.kind === "root" && outputChange(pinned, definition);
  if (unexpected)
    return `${unexpected} of ${thread.agent} has changed, and the steps that it began with do not give that`;
  const from = Math.min(main.step, ...Object.keys(main.loops).map(Number));
  let text: string | undefined;
  const stepsText = (): string => {
    text ??= JSON.stringify(steps);
    return text;
  };
  const context = contextOf(state, thread);
  const isRead = (field: string): boolean =>
    pathsRead(steps).some(([name, key = field]) => name === "context" && key === field);
  const lost = pinned.context?.find((field) => !Object.hasOwn(context, field) && isRead(field));
  if (lost) return `the context lacks ${lost}, which the steps that ${thread.agent} began with read`;
  for (const name of calleesOf(programOf(steps).nodes.slice(from))) {
    const [before, tool] = [callees[name], tools.get(name)];
    if (!tool) return `${thread.agent} no longer has ${name}, which its steps call`;
    const reads = (): ResultRead[] => readsOf(steps).filter(({ callee }) => callee === name);
    const changed = before && changeOf(before, signatureOf(tool), stepsText, reads);
    if (changed) return `${changed} of ${name} has changed, and the steps of ${thread.agent} depend on it`;
  }
  return undefined;
}
