// The slots of eval files: their agent, data set, functions, judges and conditions.

import type { SymbolKind } from "../analysis/mentions.js";
import { dataSetFormat } from "../model/paths.js";
import { agentNames, each, type FileContext, fileNames, keyed, type Name, presetNames, type Slot } from "./slots.js";
import { CaseSlots, dataSlot, testedAgent } from "./test-slots.js";
import type { Item } from "./yaml-tree.js";

export function evalSlot(context: FileContext, root: Item): Slot {
  const judge = keyed({ model: { values: () => presetNames(context) } });
  const dataSets: Slot = { values: fileNames(context, (file) => dataSetFormat(file) !== undefined) };
  const always = {
    agent: { values: agentNames(context) },
    assert: each({ language: "expression", ...judge }),
    cases: dataSets,
  };
  const tested = testedAgent(context, root);
  if (!tested) return keyed(always);
  const { settings, visibleOutput } = tested.agent;
  const cases = new CaseSlots(context, tested);
  const [stubs, expected] = [cases.stubs(), dataSlot(visibleOutput)];
  const shared = { context: dataSlot(settings.context), stubs, decisions: cases.decisions() };
  const oneCase = keyed({ ...shared, input: dataSlot(settings.input), expected, expect: keyed({ output: expected }) });
  const live = each({ values: (query) => stubs.keys?.(query) ?? [] });
  return keyed({ ...always, ...shared, live, cases: { ...dataSets, ...each(oneCase) } });
}

/** What an assertion may mean by a call's `name` or `agent`. */
export function namesOfCalls(context: FileContext, root: Item, kind: SymbolKind): Name[] {
  const tested = testedAgent(context, root);
  const cases = tested && new CaseSlots(context, tested);
  return (kind === "agent" ? cases?.agentNames() : cases?.allFunctions().map(({ name }) => name)) ?? [];
}
