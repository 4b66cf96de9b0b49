// What a change does to a flow. A paused round finishes on the steps that it began with, but calls today's functions and agents.

import { isReached, resultReads } from "../../../runtime/contract/flow-reads.js";
import { withoutFields } from "../../../runtime/contract/model-view.js";
import { resultShape } from "../../analysis/flows/tool-results.js";
import { listOf } from "../../diagnostics/wording.js";
import { type Agent, type Flow, treeOf } from "../../model/ir.js";
import type { Schema } from "../../model/schemas.js";
import { calleeOf } from "../../model/steps.js";
import { refusedAdditions } from "./added-fields.js";
import { type Finding, finding, schemaFinding } from "./change.js";
import { contextForModels } from "./flow-safeguards.js";
import { functionChanges, modelOptions, type Version } from "./function-changes.js";
import { schemaChanges } from "./schema-changes.js";

/** The changes to the entries and steps of an agent that is a flow in one version or in both. */
export function flowChanges(before: Version, after: Version): Finding[] {
  const [old, now] = [before.agent, after.agent];
  const entries = functionChanges(before, after);
  if (!old.flow || !now.flow) {
    const message = now.flow ? "The agent is now a flow." : "The flow is now an agent with a model.";
    return [finding(message, { sessions: true }), ...entries, ...neededModels(before, after)];
  }
  const isSame = JSON.stringify(old.flow.steps) === JSON.stringify(now.flow.steps);
  return [
    ...merged(entries, resultChanges(old, old.flow, now)),
    ...refusedAdditions(old, now),
    ...(isSame ? [] : [finding("The steps changed. A paused round finishes on those that it began with.")]),
    ...contextForModels(before, after),
    ...neededModels(before, after),
  ];
}

/** One finding for each change, where a result's may also have been found for the host that gives the function. */
function merged(entries: readonly Finding[], results: readonly Finding[]): Finding[] {
  const isBehind = (entry: Finding, result: Finding): boolean => result.message.startsWith(`${entry.message} `);
  return [
    ...entries.filter((entry) => !results.some((result) => isBehind(entry, result))),
    ...results.map((result) => {
      const { breaks = [] } = entries.find((entry) => isBehind(entry, result)) ?? {};
      return { ...result, breaks: [...breaks, ...result.breaks] };
    }),
  ];
}

/** What a step gets from a callee. */
function resultOf(agent: Agent, callee: string): Schema | undefined {
  const { target } = calleeOf(agent, { callee }) ?? {};
  if (target?.kind === "host") return withoutFields(target.declared.output, target.declared.internal);
  if (target?.kind === "source") return resultShape(target.tool);
  return target?.kind === "agent" ? target.output : undefined;
}

function resultChanges(old: Agent, flow: Flow, now: Agent): Finding[] {
  const reads = resultReads(flow.steps);
  return [...new Set(reads.map(({ callee }) => callee))].flatMap((callee) => {
    const [was, is] = [resultOf(old, callee), resultOf(now, callee)];
    const own = reads.filter((read) => read.callee === callee);
    return (was && is ? schemaChanges(was, is) : []).flatMap((change) => {
      if (!change.widens || !own.some((read) => isReached(read, change.path))) return [];
      const plain = schemaFinding("result", change, { sessions: true }, callee);
      return [{ ...plain, message: `${plain.message} The old steps read it.` }];
    });
  });
}

/** For each agent of a tree whose model has no preset, the models of which a host must pass one. */
function unsetModels({ agent: root, project }: Version): string[][] {
  return treeOf(project, root)
    .map((agent) => modelOptions({ agent, project }, agent === root ? "main" : "subagent"))
    .filter((options) => options.length > 0);
}

/** A finding if hosts must pass a model that they did not, as when a flow gets its first agent step. */
function neededModels(before: Version, after: Version): Finding[] {
  const given = unsetModels(before);
  const needed = unsetModels(after).find((is) => !given.some((was) => was.every((name) => is.includes(name))));
  const options = needed?.map((name) => `models.${name}`);
  return options
    ? [finding(`A run now needs a model. Hosts must give ${listOf(options, "or")}.`, { bindings: true })]
    : [];
}
