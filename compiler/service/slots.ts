// A slot says what one position in a YAML file means. Completion lists a slot's names, and the index looks the written
// word up among them, so the two cannot disagree.

import { posix } from "node:path";
import { dottedName } from "../../runtime/contract/names.js";
import { TIERS } from "../../runtime/contract/tiers.js";
import { isScript, scriptSpellings } from "../analysis/files.js";
import { ExportScan } from "../analysis/functions/export-scan.js";
import type { Member } from "../analysis/functions/members.js";
import { fieldOffers, fieldSites, type Offer, type Site, type SymbolKind, site } from "../analysis/mentions.js";
import type { AgentModel } from "../analysis/partial-model.js";
import { type Location, wholeFile } from "../diagnostics/source.js";
import { Memo } from "../model/memo.js";
import { LOCK_FILE, resolvePath } from "../model/paths.js";
import type { Schema } from "../model/schemas.js";
import { SKILL_FILES } from "../model/skill-paths.js";
import { contentText } from "../model/source-tree.js";
import type { SourceId } from "../model/tool-sources.js";
import { fieldList } from "../reports/flow-inspection.js";
import { itemsOf } from "../syntax/declarations.js";
import type { Workspace } from "../workspace.js";
import type { Item } from "./yaml-tree.js";

/** The small languages that a string may be written in. The first four are those of signature.ts. */
export type Language = "signature" | "fields" | "declaration" | "type" | "expression" | "template";

/** A word that may stand in a slot. */
export interface Name extends Offer {
  /** What its parts refer to, each at an offset in `text`: `kb.find` names a namespace and a function. */
  readonly parts: readonly (readonly [offset: number, site: Site])[];
  readonly detail?: string | undefined;
  readonly description?: string | undefined;
}

/** The word in a slot. A whole one is being looked up, and any other is the start of one that is being typed. */
export interface Query {
  readonly text: string;
  readonly isWhole: boolean;
  /** For a key, the map that has it. */
  readonly map?: Item | undefined;
}

export type Names = (query: Query) => readonly Name[];

export interface Slot {
  readonly language?: Language;
  /** What the value declares, and what each of its keys does. */
  readonly declares?: SymbolKind;
  readonly declaresKeys?: SymbolKind;
  readonly values?: Names;
  readonly keys?: Names;
  readonly child?: (item: Item) => Slot | undefined;
}

/** The file that slots are made for. */
export interface FileContext {
  readonly workspace: Workspace;
  readonly path: string;
}

/** A map with these keys. */
export function keyed(slots: { readonly [key: string]: Slot | undefined }): Slot {
  return { child: ({ segment }) => (Object.hasOwn(slots, segment) ? slots[segment] : undefined) };
}

/** A list or a map whose members are all alike. */
export function each(slot: Slot | ((item: Item) => Slot | undefined)): Slot {
  return { child: typeof slot === "function" ? slot : () => slot };
}

export const listOfNames = (values: Names): Slot => each({ values });

/** A YAML value in which every string is an expression, but for a `$text`. */
export const VALUE: Slot = {
  language: "expression",
  child: ({ segment }) => (segment === "$text" ? { language: "template" } : VALUE),
};

export function slotOf(root: Slot, item: Item): Slot | undefined {
  return item.parent ? slotOf(root, item.parent)?.child?.(item) : root;
}

export function builtIn(text: string, kind: Name["kind"], description?: string): Name {
  return { text, kind, parts: [], description };
}

function named(own: Site, more: Partial<Name> = {}): Name {
  return { text: own.text, kind: own.kind, parts: [[0, own]], ...more };
}

/** `name` after a prefix that is a name too, as in `support/kb.find`. */
export function prefixed(prefix: Name, separator: string, name: Name): Name {
  const shift = prefix.text.length + separator.length;
  const parts = name.parts.map(([offset, own]) => [offset + shift, own] as const);
  return { ...name, text: prefix.text + separator + name.text, parts: [...prefix.parts, ...parts] };
}

export function agentName({ outline: { header } }: AgentModel): Name {
  const { data, place } = header.file;
  return named(site("agent", header.name, place.at("name")), { detail: data.signature, description: data.description });
}

/** The agents of the project, but for the one in this file. */
export function agentNames({ workspace, path }: FileContext): Names {
  return ({ text, isWhole }) => {
    const { model } = workspace;
    const agents = (isWhole ? [text] : model.agentNames()).flatMap((name) => model.agent(name) ?? []);
    return agents.filter(({ agent }) => isWhole || agent.file !== path).map(agentName);
  };
}

export function moduleNames({ workspace: { model } }: FileContext): Name[] {
  return model.moduleNames().flatMap((name) => {
    const found = model.module(name);
    const at = found?.header.file.place.at("namespace");
    return at ? [named(site("module", name, at), { description: found?.module.description })] : [];
  });
}

export function moduleMembers({ workspace }: FileContext, name: string | undefined): readonly Member[] {
  return workspace.model.module(name ?? "")?.header.content?.members ?? [];
}

/** Every module's functions, as `module.function`. */
export function sharedFunctionNames(context: FileContext): Name[] {
  return moduleNames(context).flatMap((module) =>
    moduleMembers(context, module.text).map((member) => prefixed(module, ".", shortName(context, member))),
  );
}

/** A function, child or tool by its name alone. */
export function shortName(context: FileContext, member: Member): Name {
  const { name, description, input, target } = member.callable;
  const own = declarationOf(context, member);
  const output = target.kind === "host" ? target.declared.output : target.kind === "agent" ? target.output : undefined;
  return {
    text: name,
    kind: own?.kind ?? "tool",
    parts: own?.text === name ? [[0, own]] : [],
    detail: output ? `${fieldList(input)} -> ${fieldList(output)}` : fieldList(input),
    description,
  };
}

export function namespaceName({ callable: { namespace }, namespacePlace }: Member): Name | undefined {
  if (namespace === undefined) return undefined;
  return namespacePlace ? named(site("module", namespace, namespacePlace)) : builtIn(namespace, "module");
}

/** A function, child or tool with its namespace. */
export function fullName(context: FileContext, member: Member): Name {
  const [namespace, name] = [namespaceName(member), shortName(context, member)];
  return namespace ? prefixed(namespace, ".", name) : name;
}

/** Each member by its full name, and by its name alone where that is no other's. */
export function memberNames(context: FileContext, members: readonly Member[]): Name[] {
  const taken = new Map<string, number>();
  for (const { callable } of members) taken.set(callable.name, (taken.get(callable.name) ?? 0) + 1);
  const unique = members.filter(
    ({ callable }) => dottedName(callable) !== callable.name && taken.get(callable.name) === 1,
  );
  return [...members.map((member) => fullName(context, member)), ...unique.map((member) => shortName(context, member))];
}

function declarationOf(context: FileContext, { callable: { target, name }, place }: Member): Site | undefined {
  const { model } = context.workspace;
  if (target.kind === "host") {
    const { module, name } = target.declared;
    const declared = module === undefined ? place : model.module(module)?.header.content?.byName?.get(name)?.place;
    return site("function", name, declared ?? place);
  }
  if (target.kind === "source") {
    return place.segment === "name"
      ? site("function", name, place)
      : toolSite(context, target.source, target.tool.name);
  }
  const child = target.kind === "agent" ? model.agent(target.agent) : undefined;
  const file = child?.outline.header.file;
  const identity = file?.data.agentIdentity?.name;
  if (file && identity !== undefined) return site("function", identity, file.place.at("agentIdentity").at("name"));
  return child && agentName(child).parts[0]?.[1];
}

function toolSite({ workspace }: FileContext, source: SourceId, name: string): Site | undefined {
  if (source.kind === "api") return operationSite(workspace, source.name, name);
  const lock = source.kind === "mcp" ? workspace.parsed("lock", LOCK_FILE) : undefined;
  const tools =
    lock && itemsOf(lock.data.servers?.[source.name]?.tools, lock.place.at("servers").at(source.name).at("tools"));
  const [, at] = tools?.find(([tool]) => tool.name === name) ?? [];
  return at && site("tool", name, at.at("name"));
}

/** An `operationId` in the API's main document. It is found as text, and only on demand, since a document can be huge. */
function operationSite(workspace: Workspace, api: string, name: string): Site | undefined {
  const spec = resolvePath(".", workspace.model.config.data.apis?.[api]?.spec ?? "..");
  if (!("path" in spec)) return undefined;
  const locate = (): Location => {
    const source = workspace.source(spec.path);
    const ids = source?.text.matchAll(/(operationId["']?\s*:\s*["']?)([^\s"',}]+)/g) ?? [];
    const found = [...ids].find(([, , id]) => id === name);
    const start = found && found.index + (found[1]?.length ?? 0);
    return (source && start !== undefined ? source.span(start, start + name.length) : wholeFile(spec.path)).locate();
  };
  return site("tool", name, { locate });
}

export function tagNames({ workspace }: FileContext, api: string | undefined): Name[] {
  const source = workspace.model.servers.find(({ kind, name }) => kind === "api" && name === api);
  return (source?.members ?? []).flatMap(({ tags = [] }) => tags.map((tag) => builtIn(tag, "label")));
}

/** The sources of one kind that agentc.yaml declares under `key`. */
export function sourceNames({ workspace: { model } }: FileContext, kind: string, key: string): Name[] {
  return model.servers
    .filter((source) => source.kind === kind)
    .map(({ name }) => named(site("server", name, model.config.place.at(key).at(name).key)));
}

export function toolNames(context: FileContext, kind: string, name: string | undefined): Name[] {
  const source = context.workspace.model.servers.find((one) => one.kind === kind && one.name === name);
  return (source?.members ?? []).map(({ name, description }) => {
    const own = source && toolSite(context, source, name);
    return own ? named(own, { description }) : builtIn(name, "tool", description);
  });
}

export function presetNames({ workspace }: FileContext): Name[] {
  const { data, place } = workspace.model.config;
  const presets = Object.keys(data.models ?? {}).map((name) =>
    named(site("preset", name, place.at("models").at(name).key)),
  );
  const tiers = TIERS.filter((tier) => !presets.some(({ text }) => text === tier));
  return [...presets, ...tiers.map((tier) => builtIn(tier, "preset", "A tier that agentc.yaml gives no preset."))];
}

export function fieldNames(schema: Schema | undefined): Name[] {
  return fieldOffers(schema ?? {}).map((offer) => ({
    ...offer,
    parts: fieldSites(schema, offer.text).map((own) => [0, own] as const),
  }));
}

/** Paths relative to this file. `fits` says which files to offer, and `spellings` which paths one may stand for. */
export function fileNames(
  { workspace, path }: FileContext,
  fits: (path: string) => boolean,
  spellings: (path: string) => string[] = (path) => [path],
): Names {
  const folder = posix.dirname(path);
  return ({ text, isWhole }) => {
    const resolved = resolvePath(folder, isWhole ? text : text.replace(/[^/]*$/, ""));
    if (!("path" in resolved)) return [];
    const name = (file: string, written: string): Name => named(site("file", written, wholeFile(file)));
    if (isWhole) {
      const file = spellings(resolved.path).find((one) => workspace.tree.read(one) !== undefined);
      return file === undefined ? [] : [name(file, text)];
    }
    const lead = text === "" || text.startsWith(".") ? "./" : "";
    return workspace.tree
      .list(resolved.path)
      .filter(fits)
      .map((file) => name(file, posix.relative(`/${folder}`, `/${file}`).replace(/^(?!\.\.\/)/, lead)));
  };
}

/** The folder of a skill, or a folder of those. Each leads to its skills' main files. */
export function skillNames(context: FileContext): Names {
  const skills = fileNames(context, (file) => SKILL_FILES.includes(posix.basename(file)));
  return ({ text, isWhole }) => {
    const found = skills({
      text: isWhole && !SKILL_FILES.includes(posix.basename(text)) ? `${text}/` : text,
      isWhole: false,
    });
    if (isWhole) return found.flatMap(({ parts }) => parts.map(([, own]) => named({ ...own, text })));
    const folders = found.flatMap(({ text: file }) => [posix.dirname(posix.dirname(file)), posix.dirname(file)]);
    return folders.filter((folder) => /[^./]/.test(folder)).map((folder) => builtIn(folder, "file"));
  };
}

/** `./file.ts#name`: first the files, and after the `#` that file's exports. */
export function exportNames(context: FileContext): Names {
  const scripts = fileNames(context, isScript, scriptSpellings);
  return (query) => {
    const [written = "", typed] = query.text.split("#");
    if (typed === undefined) return scripts(query);
    const [script] = scripts({ text: written, isWhole: true });
    const path = script?.parts[0]?.[1].at.locate().file;
    if (!script || path === undefined) return [];
    const scan = new ExportScan(context.workspace.tree, new Memo());
    return (query.isWhole ? [typed] : scan.namesIn(path)).map((name) => {
      const { file, offset } = scan.find(path, name) ?? {};
      const at = file === undefined ? undefined : exportAt(context.workspace, file, offset ?? 0, name);
      return prefixed(script, "#", at ? named(site("handler", name, at)) : builtIn(name, "handler"));
    });
  };
}

/** `offset` counts in the file as it is saved, and a `Source` has line feeds alone. */
function exportAt(workspace: Workspace, file: string, offset: number, name: string): Site["at"] | undefined {
  const saved = contentText(workspace.tree.read(file) ?? "").replace(/^\ufeff/, "");
  const start = saved.slice(0, offset).replaceAll("\r\n", "\n").length;
  return workspace.source(file)?.span(start, start + name.length);
}
