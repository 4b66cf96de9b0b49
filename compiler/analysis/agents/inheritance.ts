// `extends`: merges an agent's file with its parent's, so that the rest of the analysis sees one file.
import type { Heir, Reporter } from "../../diagnostics/reporter.js";
import { quote } from "../../diagnostics/wording.js";
import { MAX_AGENT_DEPTH } from "../../model/limits.js";
import { type Declarations, itemsOf } from "../../syntax/declarations.js";
import type { ParsedFile } from "../../syntax/parse.js";
import { Place } from "../../syntax/place.js";
import { Registry } from "../registry.js";

/** One file's `without`. */
export interface Removal {
  readonly names: readonly (readonly [name: string, place: Place])[];
  readonly parent: string;
  /** How many items at the start of the merged `functions` that file inherits. */
  readonly inheritedItems: number;
  /** Whether that file inherits the merged `persistentAgents`. */
  readonly inheritsPersistent: boolean;
}

/** An agent's file with all that it inherits. Each place leads to the file that the value was written in. */
export interface AgentFile extends ParsedFile<"agent"> {
  readonly heir?: Heir;
  /** Each `without` of the chain, from the top down. */
  readonly removals?: readonly Removal[];
}

type Data = Declarations["agent"];

/** Keys that speak only of the file that has them. */
const OWN_KEYS: readonly string[] = ["name", "extends", "without"];

/** A function that gives the files in the same order, each merged with its ancestors. */
export function inheriting(reporter: Reporter): (files: readonly ParsedFile<"agent">[]) => AgentFile[] {
  const mergeOne = reporter.memo.cached((file: ParsedFile<"agent">, parent: AgentFile | undefined) =>
    withParent(file, parent, reporter),
  );
  return (files) => inherit(files, mergeOne, reporter);
}

function inherit(
  files: readonly ParsedFile<"agent">[],
  mergeOne: (file: ParsedFile<"agent">, parent: AgentFile | undefined) => AgentFile,
  reporter: Reporter,
): AgentFile[] {
  const parents = parentsOf(files, reporter);
  const merged = new Map<ParsedFile<"agent">, AgentFile>();
  for (const file of files) {
    const chain = new Set<ParsedFile<"agent">>();
    let next: ParsedFile<"agent"> | undefined = file;
    for (; next && !merged.has(next) && !chain.has(next); next = parents.get(next)) chain.add(next);
    if (next && chain.has(next)) reportCycle([...chain].slice([...chain].indexOf(next)), reporter);
    let parent = next && merged.get(next);
    for (const link of [...chain].reverse()) {
      parent = mergeOne(link, parent);
      merged.set(link, parent);
    }
  }
  return files.map((file) => merged.get(file) ?? file);
}

function parentsOf(
  files: readonly ParsedFile<"agent">[],
  reporter: Reporter,
): Map<ParsedFile<"agent">, ParsedFile<"agent"> | undefined> {
  if (files.every(({ data }) => data.extends === undefined)) return new Map();
  const agents = new Registry<ParsedFile<"agent">>("agent", reporter);
  for (const file of files) agents.add(file.data.name, file.place.at("name"), file);
  const parentOf = ({ data: { extends: name }, place }: ParsedFile<"agent">): ParsedFile<"agent"> | undefined => {
    if (name === undefined) return undefined;
    if (!/\/|\.ya?ml$/i.test(name)) return agents.resolve(name, place.at("extends"));
    const meant = files.find(({ path }) => path.endsWith(`/${name.split("/").at(-1)}`))?.data.name;
    reporter.report("unknown-agent", place.at("extends"), "`extends` takes an agent's `name`, not a path.", {
      hint: meant === undefined ? "Write the `name` that is in that file." : `Did you mean ${quote(meant)}?`,
    });
    return undefined;
  };
  return new Map(files.map((file) => [file, parentOf(file)]));
}

function reportCycle(cycle: readonly ParsedFile<"agent">[], reporter: Reporter): void {
  const [first, ...rest] = cycle;
  if (!first) return;
  const names = [...cycle, first].map(({ data }) => data.name).join(" -> ");
  const message = rest.length > 0 ? `These agents extend each other: ${names}.` : "This agent extends itself.";
  reporter.report("agent-cycle", first.place.at("extends"), message, {
    hint: "Remove `extends` from the agent that the others build on.",
    related: rest.map(({ data, place }) => [place.at("extends"), `${data.name} extends ${data.extends}`]),
  });
}

function withParent(file: ParsedFile<"agent">, parent: AgentFile | undefined, reporter: Reporter): AgentFile {
  const { data, place } = file;
  if (data.extends === undefined && !place.at("extends").isDamaged) {
    if (data.without) {
      reporter.report("invalid-value", place.at("without").key, "This agent has `without`, but inherits nothing.", {
        hint: "Name its parent under `extends`. To leave out functions of a module, indent `without` into its entry.",
      });
    }
    return file;
  }
  if (!parent) return merge(file, unknownParent(file), true);
  if ((parent.heir?.ancestors.length ?? 0) + 1 < MAX_AGENT_DEPTH) return merge(file, parent, isHalfRead(parent));
  if (!parent.heir?.isOrphan) {
    const message = `This is a chain of more than ${MAX_AGENT_DEPTH} agents that extend each other.`;
    reporter.report("limit-exceeded", place.at("extends"), message, { hint: "Extend one that is nearer the top." });
  }
  return merge(file, unknownParent(file), true);
}

/** Whether lines of a file were left out, because they are not YAML. */
function isHalfRead({ place, diagnostics }: AgentFile): boolean {
  return place.isDamaged && diagnostics.some(({ code }) => code === "yaml-syntax");
}

/** Stands for a parent that could not be found: it may have had any key. */
function unknownParent({ path, place: { source } }: ParsedFile<"agent">): AgentFile {
  const place = Place.root(source);
  place.markDamaged();
  return { path, data: {}, place, diagnostics: [] };
}

function merge(file: ParsedFile<"agent">, parent: AgentFile, isOrphan: boolean): AgentFile {
  const [own, above] = [file.data, parent.data];
  const inherited = above.functions ?? [];
  const [ownList, inheritedList] = [file.place.at("functions"), parent.place.at("functions")];
  const mergedMap = (key: "vars" | "types"): Place =>
    mergedKeys([own[key] ?? {}, file.place.at(key)], [above[key] ?? {}, parent.place.at(key)]);
  const places = new Map<string | number, Place>([
    ...OWN_KEYS.map((key) => [key, file.place.at(key)] as const),
    ["vars", mergedMap("vars")],
    ["types", mergedMap("types")],
    [
      "functions",
      Place.merged(own.functions ? ownList : inheritedList, [ownList, inheritedList], (index) =>
        Number(index) < inherited.length ? inheritedList.at(index) : ownList.at(Number(index) - inherited.length),
      ),
    ],
  ]);
  const replaced = mergedKeys([own, file.place], [above, parent.place]);
  const isInherited = ([key]: [string, unknown]): boolean => !OWN_KEYS.includes(key) && !file.place.at(key).isDamaged;
  const data: Data = {
    ...Object.fromEntries(Object.entries(above).filter(isInherited)),
    ...own,
    ...(above.vars && { vars: { ...above.vars, ...own.vars } }),
    ...(above.types && { types: { ...above.types, ...own.types } }),
    ...(above.functions && { functions: inherited.concat(own.functions ?? []) }),
  };
  const names = itemsOf(own.without, file.place.at("without"));
  const removal = { names, parent: own.extends ?? "", inheritedItems: inherited.length, inheritsPersistent: true };
  const removals = [...(parent.removals ?? []), removal];
  return {
    ...file,
    data,
    place: Place.merged(file.place, [replaced], (key) => places.get(key) ?? replaced.at(key)),
    heir: {
      file: file.path,
      ancestors: [parent.path, ...(parent.heir?.ancestors ?? [])].filter((path) => path !== file.path),
      note: [
        file.place.at("extends"),
        `found for ${quote(own.name ?? file.path)}, which extends ${quote(own.extends ?? "")}`,
      ],
      isOrphan: isOrphan || parent.heir?.isOrphan === true,
    },
    removals: own.persistentAgents ? removals.map((one) => ({ ...one, inheritsPersistent: false })) : removals,
  };
}

/** The place of two maps merged. A key is where it was written, or where a mistake may have lost it. */
function mergedKeys([own, ownPlace]: [object, Place], [above, abovePlace]: [object, Place]): Place {
  return Place.merged(ownPlace, [ownPlace, abovePlace], (key) => {
    if (Object.hasOwn(own, key)) return ownPlace.at(key);
    const inherited = abovePlace.at(key);
    return Object.hasOwn(above, key) || inherited.isDamaged ? inherited : ownPlace.at(key);
  });
}
