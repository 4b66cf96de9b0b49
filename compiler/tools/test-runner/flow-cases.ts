// The parts of a case that concern flows: expected steps and messages, and the fixed order in which a case runs steps.

import type { Step } from "../../../runtime/contract/flow.js";
import { caseKey, isAnnounced, programOf, type StepNode, topLevel } from "../../../runtime/contract/flow-program.js";
import type { JsonObject } from "../../../runtime/contract/json.js";
import { quote, suggest } from "../../diagnostics/wording.js";
import type { Agent, Flow } from "../../model/ir.js";
import { calleeOf } from "../../model/steps.js";
import type { Place } from "../../syntax/place.js";
import type { ExpectedCall, ExpectedSteps } from "./cases.js";
import { type ByAgent, type Checking, checkedCall, type ListedItem, listedItem, listsOf } from "./scripts.js";

/** The lists of a key that only flows have, each with its flow. */
function listsOfFlows<Item>(
  { scope, reporter }: Checking,
  declared: ByAgent<Item> | undefined,
  place: Place,
  spawned: ReadonlyMap<string, string>,
): { key: string; agent: Agent; flow: Flow; items: [Item, Place][] }[] {
  return listsOf(declared, place, scope.root.name).flatMap(([key, at, items]) => {
    const agent = scope.agent(key, spawned, at.key);
    if (!agent) return [];
    if (agent.flow) return [{ key, agent, flow: agent.flow, items }];
    const flows = [...scope.agents.values()].filter(({ flow }) => flow).map(({ name }) => name);
    reporter.report("invalid-value", at.key, `${quote(agent.name)} is not a flow, so it has no ${place.segment}.`, {
      hint: flows[0] ? `Put the list under a flow's name, as in ${quote(`${flows[0]}: […]`)}.` : "Remove this.",
    });
    return [];
  });
}

export function readExpectedMessages(
  checking: Checking,
  declared: ByAgent<string> | undefined,
  place: Place,
  spawned: ReadonlyMap<string, string>,
): Map<string, string[]> {
  const lists = listsOfFlows(checking, declared, place, spawned);
  return new Map(lists.map(({ key, items }) => [key, items.map(([text]) => text)]));
}

export function readExpectedSteps(
  checking: Checking,
  declared: ByAgent<string | JsonObject> | undefined,
  place: Place,
  spawned: ReadonlyMap<string, string>,
): Map<string, ExpectedSteps> {
  const expected = new Map<string, ExpectedSteps>();
  for (const { key, agent, flow, items } of listsOfFlows(checking, declared, place, spawned)) {
    const { nodes, byId } = programOf(flow.steps);
    const announced = new Map(nodes.filter(isAnnounced).map((node) => [node.name, node]));
    const steps = items.flatMap(([written, at]) => {
      const item = listedItem(checking, written, at, "step");
      const node = item && announced.get(item.name);
      if (item && !node) reportUnknownStep(checking, agent, flow, item);
      return item && node ? [readStep(checking, agent, node, item)] : [];
    });
    expected.set(key, { steps, compared: new Set([...byId.keys(), ...steps.map(({ name }) => name)]) });
  }
  return expected;
}

function reportUnknownStep({ reporter }: Checking, agent: Agent, flow: Flow, { name, namePlace }: ListedItem): void {
  const { nodes, byId } = programOf(flow.steps);
  const hint = (): string => {
    const caller = nodes.find(({ step }) => step.kind === "call" && flow.sources.get(step)?.text === name);
    if (caller) return `The step that calls it is ${quote(caller.name)}.`;
    const paths = nodes.filter((node) => isAnnounced(node) && node.step.id === undefined).map((node) => node.name);
    return suggest(name, name.startsWith("steps[") ? paths : byId.keys(), "Give the step an `id`.");
  };
  reporter.report("unknown-variable", namePlace, `There is no step ${quote(name)} in ${quote(agent.name)}.`, { hint });
}

function readStep(checking: Checking, agent: Agent, { step }: StepNode, item: ListedItem): ExpectedCall {
  const callee = step.kind === "call" ? calleeOf(agent, step) : undefined;
  const { name, args, result, place } = item;
  if (!callee && (result !== undefined || Object.keys(args ?? {}).length > 0)) {
    const at = result === undefined ? place.at(name) : place.at("$result").key;
    checking.reporter.report("invalid-value", at, `The step ${quote(name)} makes no call.`, {
      hint: "Only an `agent` or `function` step has inputs and a `$result`. Write its id alone.",
    });
  }
  return callee ? checkedCall(checking, callee, item) : { name, error: item.error };
}

const NO_VALUE: Step = { kind: "if", condition: false, steps: [] };

/**
 * A program that runs one step at a time: the passes of an `each` in the list's order, and the steps of a `parallel` as
 * they are written. Replies, stubs and answers are then used in an order that no timing can change.
 */
export function oneAtATime(steps: readonly Step[]): Step[] {
  const rewrite = (node: StepNode): Step => {
    const inner = (key: string): Step[] => node.blocks.get(key)?.nodes.map(rewrite) ?? [];
    const present = (key: string): object => (node.blocks.has(key) ? { [key]: inner(key) } : {});
    // A path becomes an id, so that a step keeps its name inside a rewritten `parallel`.
    const step: Step = isAnnounced(node) ? { ...node.step, id: node.name } : node.step;
    switch (step.kind) {
      case "call":
        return { ...step, ...present("onError") };
      case "if":
        return { ...step, steps: inner("then"), ...present("else") };
      case "switch": {
        const cases = step.cases.map(({ label }) => ({ label, steps: inner(caseKey(label)) }));
        return { ...step, cases, ...present("default") };
      }
      case "loop":
        return { ...step, steps: inner("loop"), ...present("else") };
      case "each":
        return { ...step, concurrency: 1, steps: inner("do") };
      case "parallel":
        return { ...step, kind: "if", condition: true, steps: [...inner("parallel"), NO_VALUE] };
      default:
        return step;
    }
  };
  return topLevel(steps).map(rewrite);
}
