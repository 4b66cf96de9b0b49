import type { AgentDefinition, Catalogue } from "../../contract/definition.js";
import { MAX_RESULT_CHARS } from "../../contract/limits.js";
import { dottedName, wireName } from "../../contract/names.js";
import { type NamedFunction, namedFunctions, toolSpec } from "../../contract/tool-list.js";
import { clip } from "../../support/text.js";
import { rankFunctions, rankModules } from "./modules.js";

const QUERY_MATCHES = 8;
/** The rest of a result's room is for the names of the functions that did not fit. */
const SCHEMA_CHARS = MAX_RESULT_CHARS - 4_000;

function documentation(entry: NamedFunction): string {
  // Every schema is a closed object, and saying so each time would only cost tokens.
  const { type: _type, additionalProperties, ...schema } = toolSpec(entry).inputSchema;
  const shown = additionalProperties ? { ...schema, additionalProperties } : schema;
  return `${dottedName(entry)}: ${entry.description}\n${JSON.stringify(shown)}`;
}

/** The schemas that a `discover` call asks for, as text, which no provider mistakes for a schema of its own. */
export function discover(
  agent: AgentDefinition,
  { modules = [], functions = [], query }: Parameters<Catalogue["discover"]>[1],
): string {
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
