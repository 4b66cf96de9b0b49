// The compiler's own schemas, with what an editor needs on top: this project's names, snippets and readable refusals.
// A name is offered and never required, so a schema that is one build behind flags nothing that the compiler accepts.
import type { JsonSchema } from "../../runtime/contract/json.js";
import { dottedName } from "../../runtime/contract/names.js";
import { TIERS } from "../../runtime/contract/tiers.js";
import { propertiesOf } from "../../runtime/support/unknown.js";
import type { Agent, Callable, Choice, Project } from "../model/ir.js";
import { SCHEMAS } from "../syntax/schemas/index.js";
import { firstOf, has, type Keys, ref } from "../syntax/schemas/parts.js";
import { groupCondition, moduleListCondition } from "../syntax/schemas/sources.js";
import * as snippets from "./editor-snippets.js";
import { JSON_NOTICE } from "./text.js";

/** Keywords to set, by the path of the subschema that gets them. */
type Additions = { readonly [path: string]: JsonSchema };

const LONGEST_DESCRIPTION = 200;

const TIER_DESCRIPTIONS: { readonly [tier: string]: string } = {
  main: "The default for a root agent.",
  subagent: "The default for a child. Falls back on main.",
  utility: "For small jobs. Falls back on subagent.",
};

/** What the schemas offer of one agent. */
export interface AgentChoice extends Choice {
  readonly parent: string | undefined;
  /** What an heir's `without` may name. Undefined for an agent that none extends. */
  readonly members: readonly Choice[] | undefined;
  /** What a flow's `function` steps may name. */
  readonly stepFunctions: readonly Choice[] | undefined;
}

/** The parts of a project whose names the schemas offer. */
type Named = Pick<Project, "modules" | "presets" | "declaredSources"> & { readonly agents: readonly AgentChoice[] };

const NO_NAMES: Named = { agents: [], modules: [], presets: [], declaredSources: [] };

export function agentChoice({ name, settings, parent, flow, functions }: Agent, isParent: boolean): AgentChoice {
  const choice = (callable: Callable): Choice => ({ name: dottedName(callable), description: callable.description });
  return {
    name,
    description: settings.description,
    parent,
    members: isParent ? functions.map(choice) : undefined,
    stepFunctions: flow && functions.filter(({ target }) => target.kind !== "agent").map(choice),
  };
}

/** The text of each schema, by its path in the output folder. */
export function editorSchemas(project: Named): [path: string, text: string][] {
  return Object.entries(schemasWithSnippets(project)).map(([kind, schema]) => [
    `schemas/${kind}.schema.json`,
    `${JSON.stringify({ $comment: JSON_NOTICE, ...schema }, null, 2)}\n`,
  ]);
}

/** The schema of each kind of file that people write. The language server passes no project: it finds names itself. */
export function schemasWithSnippets(project: Named = NO_NAMES): { readonly [kind: string]: JsonSchema } {
  const agentName = offering(project.agents);
  const entries = entryAdditions(project, agentName);
  return {
    agent: extended(extended(SCHEMAS.agent, entries), agentAdditions(project)),
    module: extended(SCHEMAS.module, {
      ...entries,
      "": { defaultSnippets: snippets.MODULE_SNIPPETS },
      "properties/functions": { defaultSnippets: snippets.ENTRY_SNIPPETS },
    }),
    types: extended(SCHEMAS.types, { "": { defaultSnippets: snippets.TYPES_SNIPPETS } }),
    config: extended(SCHEMAS.config, {
      "properties/models": { defaultSnippets: snippets.PRESET_SNIPPETS },
      "properties/mcpServers": { defaultSnippets: snippets.SERVER_SNIPPETS },
    }),
    test: extended(SCHEMAS.test, {
      "properties/agent": agentName,
      "properties/cases": { defaultSnippets: snippets.CASE_SNIPPETS },
    }),
    eval: extended(SCHEMAS.eval, {
      "": { defaultSnippets: snippets.EVAL_SNIPPETS },
      "properties/agent": agentName,
      "properties/assert": { defaultSnippets: snippets.ASSERTION_SNIPPETS },
    }),
  };
}

function entryAdditions({ modules, declaredSources }: Named, agentName: JsonSchema): Additions {
  const declaredServers = declaredSources.filter(({ kind }) => kind === "mcp");
  return {
    "definitions/agentName": agentName,
    "definitions/childAgent/properties/agent": { allOf: [ref("agentName")] },
    "definitions/sharedFunction/properties/function": offering(sharedFunctions(modules)),
    "definitions/mcpTools/properties/mcp": offering(declaredServers),
    "definitions/mcpTools": offeringMembers("mcp", declaredServers, ["only", "approval", "idempotent"]),
    // An API may have thousands of operations, and generated files hold only those that are in use.
    "definitions/apiOperations/properties/api": offering(declaredSources.filter(({ kind }) => kind === "api")),
    "definitions/entry": offeringKeys({
      name: "hostFunction",
      agent: "childAgent",
      function: "sharedFunction",
      mcp: "mcpTools",
      api: "apiOperations",
      runtime: "codeRuntime",
    }),
    "definitions/groupedEntry/then": refusal("Groups do not nest."),
  };
}

function agentAdditions({ presets, modules, agents }: Named): Additions {
  const inheritable = agents.flatMap(({ name, members }) => (members ? [{ name, members }] : []));
  const models = new Map(TIERS.map((name) => [name, TIER_DESCRIPTIONS[name]]));
  for (const { name, model } of presets) models.set(name, model);
  const modelNames = offering(Array.from(models, ([name, description]) => ({ name, description })));
  return {
    "": { defaultSnippets: snippets.AGENT_SNIPPETS, ...offeringMembers("extends", inheritable, ["without"]) },
    "properties/extends": { allOf: [ref("agentName")] },
    "properties/model": modelNames,
    "properties/compaction/properties/model": modelNames,
    "properties/functions": {
      defaultSnippets: [...snippets.ENTRY_SNIPPETS, ...snippets.GROUP_SNIPPETS],
      allOf: [unmixedList()],
    },
    "properties/functions/items": offeringKeys({ module: "moduleReference", namespace: "group" }),
    "properties/persistentAgents": { defaultSnippets: snippets.PERSISTENT_SNIPPETS },
    "properties/persistentAgents/items/properties/agent": { allOf: [ref("agentName")] },
    "properties/steps": { defaultSnippets: snippets.STEP_SNIPPETS },
    "definitions/agentStep/properties/agent": { allOf: [ref("agentName")] },
    "definitions/functionStep/properties/function": offering(stepFunctions(agents, modules)),
    "definitions/isGroup": groupCondition,
    "definitions/group/properties/functions": { defaultSnippets: snippets.ENTRY_SNIPPETS },
    "definitions/moduleReference/properties/module": offering(modules),
    "definitions/moduleReference": offeringMembers("module", modules, ["only", "without", "approval"]),
  };
}

/** What a `function` step may name: a function of some flow, or of a module. One schema serves every agent's file. */
function stepFunctions(agents: readonly AgentChoice[], modules: Project["modules"]): Choice[] {
  const own = agents.flatMap((agent) => agent.stepFunctions ?? []);
  return [...new Map([...own, ...sharedFunctions(modules)].map((choice) => [choice.name, choice])).values()];
}

function sharedFunctions(modules: Project["modules"]): Choice[] {
  return modules.flatMap((module) =>
    module.members.map(({ name, description }) => ({ name: `${module.name}.${name}`, description })),
  );
}

/** Marks each item that is not of the first one's kind, where the compiler's schema marks the whole list. */
function unmixedList(): JsonSchema {
  const group = ref("isGroup");
  const mixed = (kind: string, first: string): JsonSchema =>
    refusal(`This is ${kind}, but the list starts with ${first}. A list holds one kind, never both.`);
  return firstOf(
    [
      [moduleListCondition, {}],
      [{ items: [group] }, { items: firstOf([[group, {}]], mixed("a flat entry", "a group")) }],
    ],
    {
      items: firstOf([[group, mixed("a group", "a flat entry")]], {}),
    },
  );
}

/** Refuses any map. The language server shows `errorMessage` for a wrong type, but not for `not`. */
function refusal(errorMessage: string): JsonSchema {
  return { not: undefined, type: "null", errorMessage };
}

function offering(choices: readonly Choice[]): JsonSchema {
  if (choices.length === 0) return {};
  const offered = {
    enum: choices.map(({ name }) => name),
    enumDescriptions: choices.map(({ description }) => summary(description ?? "")),
  };
  return { anyOf: [offered, { type: "string" }] };
}

/** Offers, in each of `lists`, the members of the module, server or agent that `key` names. */
function offeringMembers(
  key: string,
  owners: readonly { name: string; members: readonly Choice[] }[],
  lists: readonly string[],
): JsonSchema {
  const cases = owners.map(({ name, members }) => {
    const isOwner = { required: [key], properties: { [key]: { enum: [name] } } };
    const patternProperties: Keys = { [`^(${lists.join("|")})$`]: { items: offering(members) } };
    return firstOf([[isOwner, { patternProperties }]], {});
  });
  return cases.length > 0 ? { allOf: cases } : {};
}

/** Offers the key that starts each kind of item, until the item has one. `kinds` gives each key's definition. */
function offeringKeys(kinds: { readonly [key: string]: string }): JsonSchema {
  const keys = Object.entries(kinds).map(([key, kind]) => [key, ref(`${kind}/properties/${key}`)]);
  const isStarted: JsonSchema = {
    type: "object",
    ...has("name", "agent", "function", "mcp", "api", "runtime", "module", "namespace"),
  };
  return { allOf: [firstOf([[isStarted, {}]], { properties: Object.fromEntries(keys) })] };
}

function summary(description: string): string {
  const line = description.trim().split("\n", 1)[0] ?? "";
  return line.length > LONGEST_DESCRIPTION ? `${[...line].slice(0, LONGEST_DESCRIPTION).join("")}…` : line;
}

/** A copy of a schema with the additions made. */
function extended(schema: JsonSchema, additions: Additions): JsonSchema {
  const add = (node: JsonSchema | undefined, [key, ...rest]: string[], keywords: JsonSchema): JsonSchema =>
    key ? { ...node, [key]: add(propertiesOf(node?.[key]), rest, keywords) } : { ...node, ...keywords };
  return Object.entries(additions).reduce((node, [path, keywords]) => add(node, path.split("/"), keywords), schema);
}
