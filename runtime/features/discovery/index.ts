import type { ModuleScore } from "../../api/agent.js";
import type { AgentDefinition } from "../../contract/definition.js";
import type { JsonObject } from "../../contract/json.js";
import { MAX_RESULT_CHARS } from "../../contract/limits.js";
import { hiddenNamespaces, type NamedFunction, namedFunctions, toolSpec } from "../../contract/model-view.js";
import { dottedName, wireName } from "../../contract/names.js";
import type { Thread } from "../../core/state.js";
import { omit } from "../../support/json.js";
import { asText, clip } from "../../support/text.js";
import {
  answerWith,
  type BuiltInCall,
  checkedBuiltIn,
  type Feature,
  type Redirect,
  type RoundDraft,
} from "../registry.js";
import { createRanker } from "./ranker.js";
import { discoveryView, modulesOf } from "./view.js";

type Ranker = ReturnType<typeof createRanker>;

const FLAGGED_MODULES = 3;

/** Builds an agent's index on first use, and keeps it for as long as the definition lives. */
function perAgent(
  documents: (agent: AgentDefinition) => { name: string; text: string }[],
): (agent: AgentDefinition) => Ranker {
  const rankers = new WeakMap<AgentDefinition, Ranker>();
  return (agent) => {
    const ranker = rankers.get(agent) ?? createRanker(documents(agent));
    rankers.set(agent, ranker);
    return ranker;
  };
}

const moduleRanker = perAgent((agent) =>
  modulesOf(agent).map(({ namespace, title, description, selectionCriteria, functions }) => ({
    name: namespace,
    text: [
      title,
      description,
      selectionCriteria,
      ...functions.flatMap((entry) => [entry.name, entry.description]),
    ].join(" "),
  })),
);

const functionRanker = perAgent((agent) =>
  modulesOf(agent).flatMap(({ title, description, selectionCriteria, functions }) =>
    functions.map((entry) => ({
      name: dottedName(entry),
      text: [entry.description, title, description, selectionCriteria].join(" "),
    })),
  ),
);

function rankModules(agent: AgentDefinition, text: string): ModuleScore[] {
  return moduleRanker(agent)(text).map(({ name, score }) => ({ namespace: name, score }));
}

/** The dotted names of the functions that fit a query, best first. */
function rankFunctions(agent: AgentDefinition, query: string): string[] {
  return functionRanker(agent)(query).map(({ name }) => name);
}

function likelyModules(agent: AgentDefinition, text: string): string[] {
  const hidden = hiddenNamespaces(agent);
  return rankModules(agent, text)
    .map((module) => module.namespace)
    .filter((namespace) => hidden.has(namespace))
    .slice(0, FLAGGED_MODULES);
}

const QUERY_MATCHES = 8;
/** The rest of a result's room is for the names of the functions that did not fit. */
const SCHEMA_CHARS = MAX_RESULT_CHARS - 4_000;

interface DiscoverRequest {
  modules?: string[];
  functions?: string[];
  query?: string;
}

function documentation(entry: NamedFunction): string {
  // Every schema is a closed object, and saying so each time would only cost tokens.
  const { description, inputSchema } = toolSpec(entry);
  const { type: _type, additionalProperties, ...schema } = inputSchema;
  const shown = additionalProperties ? { ...schema, additionalProperties } : schema;
  return `${dottedName(entry)}: ${description}\n${JSON.stringify(shown)}`;
}

/** The schemas that a `discover` call asks for, as text, which no provider mistakes for a schema of its own. */
function discover(agent: AgentDefinition, { modules = [], functions = [], query }: DiscoverRequest): string {
  if (modules.length === 0 && functions.length === 0 && !query) throw new Error("Give modules, functions or a query.");
  const all = namedFunctions(agent);
  const found = new Set<NamedFunction>();
  const notes: string[] = [];
  const add = (entries: readonly NamedFunction[], asked: string): void => {
    for (const entry of entries) found.add(entry);
    if (entries.length > 0) return;
    const near = rankModules(agent, asked).slice(0, 3);
    notes.push(
      `Nothing matches "${asked}".${near.length > 0 ? ` Try the modules ${near.map((m) => m.namespace).join(", ")}.` : ""}`,
    );
  };
  const named = (name: string): NamedFunction[] =>
    all.filter((entry) => dottedName(entry) === name || wireName(entry) === name);
  for (const name of functions) add(named(name), name);
  for (const name of modules)
    add(
      all.filter((entry) => entry.namespace === name),
      name,
    );
  if (query) add(rankFunctions(agent, query).slice(0, QUERY_MATCHES).flatMap(named), query);
  const shown: string[] = [];
  const leftOut: string[] = [];
  let room = SCHEMA_CHARS;
  for (const entry of found) {
    const text = documentation(entry);
    room -= text.length + 2;
    if (room >= 0 || shown.length === 0) shown.push(text);
    else leftOut.push(dottedName(entry));
  }
  if (leftOut.length > 0)
    notes.push(`No room for ${leftOut.length} more. Ask for them by name or query: ${leftOut.join(", ")}`);
  return [...shown, clip(notes.join("\n"), MAX_RESULT_CHARS - SCHEMA_CHARS - 2)].join("\n\n").trimEnd();
}

function invoke(request: { function: string; arguments?: JsonObject }, { toolbox }: BuiltInCall): Redirect {
  const tool = toolbox.tools.get(request.function);
  if (!tool || tool.entry.kind === "sandbox") throw new Error("There is no such function. Find one with discover.");
  return { kind: "redirect", tool, arguments: request.arguments ?? {} };
}

/** Names the likeliest hidden modules in the opening message. */
function prepare({ input = {}, notes }: RoundDraft, agent: AgentDefinition, { mailbox }: Thread): void {
  if (!agent.discovery) return;
  const readable = Object.values(omit(input, [...(agent.media ?? []), ...(agent.contextFields ?? [])]));
  const likely = likelyModules(agent, [...mailbox.map(({ text }) => text), ...readable.map(asText)].join("\n"));
  if (likely.length > 0) notes.push(`Modules that may fit: ${likely.join(", ")}.`);
}

/** Describes and ranks an agent's modules and, with `discovery` on, lets the model find and call their functions. */
export const discovery: Feature = {
  ...discoveryView,
  builtIns: {
    discover: checkedBuiltIn((request: DiscoverRequest, { toolbox }) =>
      answerWith(discover(toolbox.definition, request)),
    ),
    invoke: checkedBuiltIn(invoke),
  },
  prepare,
  rankModules,
};
