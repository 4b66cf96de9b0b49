// The names that an eval's assertions can read.

import { dottedName } from "../../runtime/contract/names.js";
import type { FactLog } from "../diagnostics/facts.js";
import { Reporter } from "../diagnostics/reporter.js";
import type { Agent } from "../model/ir.js";
import { agentOfFile } from "../model/paths.js";
import { itemsOf } from "../syntax/declarations.js";
import type { ParsedFile } from "../syntax/parse.js";
import { checkCondition, type Scope, scopeOf, textAt } from "./expressions/index.js";
import {
  ANYTHING,
  fieldTypes,
  INTEGER,
  listSchema,
  NUMBER,
  objectSchema,
  optional,
  present,
  STRING,
} from "./expressions/value-types.js";
import { fieldSites, holdingName, withSites } from "./mentions.js";
import type { PartialModel } from "./partial-model.js";

const COUNTS = [
  "modelCalls",
  "inputTokens",
  "outputTokens",
  "totalTokens",
  "cacheReadTokens",
  "cacheWriteTokens",
  "reasoningTokens",
];

interface Knowledge {
  /** The agents whose functions a call can name. With none, it can have any name. */
  readonly tree: readonly Agent[];
  /** Whether some case expects nothing of this output. */
  mayLack(output: string): boolean;
}

export function assertionScope({ settings, visibleOutput }: Agent, { tree, mayLack }: Knowledge): Scope {
  const names = [...new Set(tree.flatMap(({ functions }) => functions.map(dottedName)))];
  const call = objectSchema([
    ["name", present(holdingName(names.length > 0 ? { ...STRING, enum: names } : STRING, "function"))],
    ["agent", present(holdingName(STRING, "agent"))],
    ["arguments", present(ANYTHING)],
    ["result", optional(ANYTHING)],
    ["error", optional(STRING)],
  ]);
  const usage = objectSchema([...COUNTS.map((count) => [count, present(INTEGER)] as const), ["cost", present(NUMBER)]]);
  const outputs = fieldTypes(visibleOutput);
  const expected = objectSchema(outputs.map(([name, { schema }]) => [name, { schema, isOptional: mayLack(name) }]));
  const sites = new Map(outputs.map(([name]) => [name, fieldSites(visibleOutput, name)]));
  return scopeOf([
    ["input", present(settings.input)],
    ["expected", present(withSites(expected, sites))],
    ["output", present(visibleOutput)],
    ["calls", present(listSchema(call))],
    ["usage", present(usage)],
  ]);
}

/** What editors ask about an eval's assertions. It needs neither the data set nor a sound project. */
export function assertionFacts({ path, data, place }: ParsedFile<"eval">, model: PartialModel): readonly FactLog[] {
  const agent = model.agent(data.agent ?? agentOfFile(path))?.agent;
  if (!agent) return [];
  const tree = [agent, ...agent.descendants.flatMap((name) => model.agent(name)?.agent ?? [])];
  const scope = assertionScope(agent, { tree, mayLack: () => false });
  const reporter = new Reporter(undefined, true);
  for (const [item, at] of itemsOf(data.assert, place.at("assert")))
    if (typeof item === "string") checkCondition(textAt(item, at), scope, reporter);
  return reporter.logs;
}
