// The names that an eval's assertions can read.

import { dottedName } from "../../runtime/contract/names.js";
import type { FactLog } from "../diagnostics/facts.js";
import { Reporter } from "../diagnostics/reporter.js";
import type { Agent } from "../model/ir.js";
import { agentOfFile } from "../model/paths.js";
import type { Schema } from "../model/schemas.js";
import { itemsOf } from "../syntax/declarations.js";
import type { ParsedFile } from "../syntax/parse.js";
import { checkCondition, type Scope, scopeOf, textAt } from "./expressions/index.js";
import {
  ANYTHING,
  fieldTypes,
  holdingName,
  INTEGER,
  listSchema,
  NUMBER,
  objectSchema,
  optional,
  present,
  STRING,
  unionOf,
} from "./expressions/value-types.js";
import { fieldSites, withSites } from "./mentions.js";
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

interface EvalSubject {
  /** The agents whose functions a call can name. */
  readonly tree: readonly Agent[];
  /** More names that a call can have, of functions whose types are not known. */
  readonly otherNames?: readonly string[];
  /** Whether some case expects nothing of this output. */
  mayLack(output: string): boolean;
}

function callSchema(names: readonly string[], args = ANYTHING, result = ANYTHING): Schema {
  return objectSchema([
    ["name", present(holdingName(names.length > 0 ? { ...STRING, enum: [...names] } : STRING, "function"))],
    ["agent", present(holdingName(STRING, "agent"))],
    ["arguments", present(args)],
    ["result", optional(result)],
    ["error", optional(STRING)],
  ]);
}

/**
 * Each field may be absent, since a call that was refused lacks it. Any other field is `json`, so that one can be read
 * without a test of the call's name.
 */
function loosened(schema: Schema | undefined): Schema {
  const fields = fieldTypes(schema).map(([name, type]) => [name, optional(type.schema)] as const);
  return fields.length > 0 ? { ...objectSchema(fields), additionalProperties: ANYTHING } : ANYTHING;
}

/** A union with a member for each function, so that a test of `name` gives the types of `arguments` and `result`. */
function anyCall({ tree, otherNames = [] }: EvalSubject): Schema {
  const functions = tree.flatMap((agent) => agent.functions);
  const members = functions.map((callable) => {
    const { input, target } = callable;
    const output =
      target.kind === "host" ? target.declared.output : target.kind === "agent" ? target.output : undefined;
    return callSchema([dottedName(callable)], loosened(input), loosened(output));
  });
  const others = new Set(otherNames);
  for (const callable of functions) others.delete(dottedName(callable));
  return unionOf(others.size > 0 || members.length === 0 ? [...members, callSchema([...others])] : members);
}

export function assertionScope({ settings, visibleOutput }: Agent, knowledge: EvalSubject): Scope {
  const { mayLack } = knowledge;
  const usage = objectSchema([...COUNTS.map((count) => [count, present(INTEGER)] as const), ["cost", present(NUMBER)]]);
  const outputs = fieldTypes(visibleOutput);
  const expected = objectSchema(outputs.map(([name, { schema }]) => [name, { schema, isOptional: mayLack(name) }]));
  const sites = new Map(outputs.map(([name]) => [name, fieldSites(visibleOutput, name)]));
  return scopeOf([
    ["input", present(settings.input)],
    ["expected", present(withSites(expected, sites))],
    ["output", present(visibleOutput)],
    ["calls", present(listSchema(anyCall(knowledge)))],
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
