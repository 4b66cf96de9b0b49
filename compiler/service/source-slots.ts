// The slots of agents, modules, types files and agentc.yaml.

import { propertiesOf } from "../../runtime/support/unknown.js";
import { isScript, scriptSpellings } from "../analysis/files.js";
import type { Member } from "../analysis/functions/members.js";
import { groupedBy } from "../model/groups.js";
import { isWithin, sourceKind } from "../model/paths.js";
import { isGroup } from "../syntax/schemas/sources.js";
import {
  agentNames,
  builtIn,
  each,
  exportNames,
  type FileContext,
  fieldNames,
  fileNames,
  fullName,
  keyed,
  listOfNames,
  memberNames,
  moduleMembers,
  moduleNames,
  type Name,
  namespaceName,
  presetNames,
  type Slot,
  sharedFunctionNames,
  shortName,
  skillNames,
  sourceNames,
  tagNames,
  toolNames,
  VALUE,
} from "./slots.js";
import { childOf, type Item, pathTo, textOf } from "./yaml-tree.js";

const EXPRESSION: Slot = { language: "expression" };
const TEMPLATE: Slot = { language: "template" };
const TYPES: Slot = { declaresKeys: "type", ...each({ language: "declaration" }) };

/** The key of agentc.yaml that declares each kind of tool source, by the key that names one in an entry. */
const SOURCE_KEYS = { mcp: "mcpServers", api: "apis" } as const;

export function agentSlot(context: FileContext, root: Item): Slot {
  const { workspace, path } = context;
  const textFile = keyed({ file: { values: fileNames(context, (file) => !isScript(file) && !sourceKind(file)) } });
  const inherited = (): Name[] =>
    membersOfAgent(context, textOf(childOf(root, "extends"))).flatMap((member) => [
      fullName(context, member),
      ...[namespaceName(member) ?? []].flat(),
    ]);
  const inheritedVars = (): Name[] => {
    const parent = workspace.model.agent(textOf(childOf(root, "extends")) ?? "");
    return Object.keys(parent?.outline.header.file.data.vars ?? {}).map((name) => builtIn(name, "var"));
  };
  const inputs = (): Name[] => fieldNames(workspace.model.agentIn(path)?.outline.header.signature?.input.schema);
  return keyed({
    name: { declares: "agent" },
    extends: { values: agentNames(context) },
    without: listOfNames(inherited),
    signature: { language: "signature" },
    context: { language: "fields" },
    model: { values: () => presetNames(context) },
    systemPrompt: { ...TEMPLATE, ...textFile },
    // An inherited var is offered, but not looked up: the heir's key is a declaration of its own.
    vars: { declaresKeys: "var", keys: ({ isWhole }) => (isWhole ? [] : inheritedVars()), ...each(textFile) },
    compaction: keyed({ model: { values: () => presetNames(context) } }),
    skills: listOfNames(skillNames(context)),
    types: TYPES,
    functions: entries(context),
    persistentAgents: entries(context),
    steps: steps(context),
    contextFields: listOfNames(inputs),
    agentIdentity: keyed({ name: { declares: "function" }, namespace: { declares: "module" } }),
  });
}

export function moduleSlot(context: FileContext): Slot {
  return keyed({ namespace: { declares: "module" }, types: TYPES, functions: entries(context) });
}

export function typesSlot(): Slot {
  const isType = ({ segment }: Item): boolean => !/^(\$schema$|x-)/.test(String(segment));
  return {
    declaresKeys: "type",
    child: (item) => (item.segment === "types" ? TYPES : isType(item) ? { language: "declaration" } : undefined),
  };
}

export function configSlot(context: FileContext): Slot {
  const isSpec = (file: string): boolean =>
    /\.(json|ya?ml)$/i.test(file) && !isWithin(file, context.workspace.model.folders.out);
  return keyed({
    bindings: { values: fileNames(context, isScript, scriptSpellings) },
    models: { declaresKeys: "preset", ...each(keyed({ fallback: listOfNames(() => presetNames(context)) })) },
    mcpServers: { declaresKeys: "server" },
    apis: { declaresKeys: "server", ...each(keyed({ spec: { values: fileNames(context, isSpec) } })) },
  });
}

function membersOfAgent({ workspace }: FileContext, name: string | undefined): readonly Member[] {
  return workspace.model.agent(name ?? "")?.outline.list.members ?? [];
}

/** The members of a list by the file and path of their entry, since each entry of a long list asks for its own. */
const membersByEntry = new WeakMap<object, Map<string, Member[]>>();

/** What analysis has made of the entry at an item. An entry for a tool source gives several members. */
export function membersAt({ workspace: { model }, path }: FileContext, entry: Item): Member[] {
  const agentList = model.agentIn(path)?.outline.list;
  const list = agentList ?? model.moduleIn(path)?.header.content;
  if (!list) return [];
  const byEntry =
    membersByEntry.get(list) ??
    groupedBy([...list.members, ...(agentList?.persistent ?? [])], ({ place: { source, parent } }) => [
      source.path + (parent ? pathTo(parent) : ""),
    ]);
  membersByEntry.set(list, byEntry);
  return byEntry.get(path + pathTo(entry)) ?? [];
}

function childKeys(context: FileContext, item: Item): { agent: Slot; forwardTools: Slot } {
  return {
    agent: { values: agentNames(context) },
    forwardTools: listOfNames(() => memberNames(context, membersOfAgent(context, textOf(childOf(item, "agent"))))),
  };
}

/** A list of entries, groups and modules. */
function entries(context: FileContext): Slot {
  return each((item) => {
    const written = (key: string): string | undefined => textOf(childOf(item, key));
    const chosen = listOfNames(() => [
      ...moduleMembers(context, written("module")).map((member) => shortName(context, member)),
      ...Object.keys(SOURCE_KEYS).flatMap((kind) => toolNames(context, kind, written(kind))),
    ]);
    const sources = Object.entries(SOURCE_KEYS).map(([kind, key]): [string, Slot] => [
      kind,
      { values: () => sourceNames(context, kind, key) },
    ]);
    return keyed({
      ...childKeys(context, item),
      ...Object.fromEntries(sources),
      ...(isGroup(propertiesOf(item.value)) ? { functions: entries(context) } : { name: { declares: "function" } }),
      namespace: { declares: "module" },
      signature: { language: "signature" },
      handler: { values: exportNames(context) },
      module: { values: () => moduleNames(context) },
      function: { values: () => sharedFunctionNames(context) },
      inputs: {
        keys: () => membersAt(context, item).flatMap(({ callable }) => fieldNames(callable.input)),
        ...each(VALUE),
      },
      tool: { values: exportNames(context) },
      tags: listOfNames(() => tagNames(context, written("api"))),
      only: chosen,
      without: chosen,
      idempotent: chosen,
      approval: each((inner) => (inner.segment === "when" ? EXPRESSION : chosen.child?.(inner))),
    });
  });
}

function steps(context: FileContext): Slot {
  const functions = (): Name[] => {
    const members = context.workspace.model.agentIn(context.path)?.outline.list.members ?? [];
    // The list also has the callees that only steps name.
    const listed = members.filter(({ place }) => !pathTo(place).startsWith("/steps/"));
    const own = memberNames(context, listed);
    const taken = new Set(listed.map((member) => fullName(context, member).text));
    return [...own, ...sharedFunctionNames(context).filter(({ text }) => !taken.has(text))];
  };
  const list: Slot = each((item) =>
    keyed({
      ...childKeys(context, item),
      ...Object.fromEntries(["then", "else", "default", "loop", "do", "parallel", "onError"].map((key) => [key, list])),
      ...Object.fromEntries(["inputs", "value", "each", "return"].map((key) => [key, VALUE])),
      ...Object.fromEntries(["if", "switch", "break"].map((key) => [key, EXPRESSION])),
      ...Object.fromEntries(["ask", "say", "fail"].map((key) => [key, TEMPLATE])),
      id: { declares: "step" },
      as: { declares: "item" },
      function: { values: functions },
      cases: { ...EXPRESSION, ...each(list) },
      choices: { ...EXPRESSION, ...each(TEMPLATE) },
      type: childOf(item, "value") && { language: "type" },
    }),
  );
  return list;
}
