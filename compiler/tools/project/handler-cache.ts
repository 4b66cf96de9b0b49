// Keeps what TypeScript said of a project's handlers, so that the next command need not load it. An entry has every
// question that the reading put to the file system, and is used only when all of them get the same answers again.
// Otherwise TypeScript is loaded, and is asked about the handlers that the change reaches.
import { join } from "node:path";
import type { HandlerFacts, HandlerRequest } from "../../analysis/functions/handlers.js";
import { Draft } from "../../handlers/draft.js";
import { mayDeclareGlobals } from "../../handlers/globals.js";
import type { HandlerSources } from "../../handlers/handler-reader.js";
import type { ReadingStore } from "../../handlers/reading.js";
import type { Project } from "../../model/ir.js";
import type { EntryKind, FileSystem } from "../../model/source-tree.js";
import { LOCAL_FOLDER, unlessFailing } from "./disk.js";
import type { DiskCache } from "./disk-cache.js";

export interface ReadHandlers {
  /** By `handlerKey`. */
  readonly facts: readonly (readonly [key: string, facts: HandlerFacts])[];
  /** Every root-relative path that was read or looked for, outside installed packages and the output. */
  readonly dependencies: readonly string[];
  /** Where the cache has this, if it does. */
  readonly entry?: EntryId;
}

/** Names an entry as it once was. */
export type EntryId = readonly [name: string, digest: string];

type Location = Pick<HandlerSources, "root" | "out" | "fileSystem">;
type Questions = FileSystem & Required<Pick<HandlerSources, "mayDeclareGlobals">>;
type Method = keyof Questions;

const READABLE_FILE = /\.([cm]?[jt]sx?|json)$/i;

/** The first line of an entry. Each handler's facts follow on a line of their own, so that a build can read just a few. */
interface Entry extends Pick<ReadHandlers, "dependencies"> {
  readonly answers: readonly (readonly [method: Method, path: string, answer: string])[];
  /** A digest of each file of the output that handlers were read against. Absent when none imports it. */
  readonly draft?: readonly (readonly [path: string, digest: string])[] | undefined;
}

/** What TypeScript says of some handlers. `draft` is as for `HandlerReader.read`. */
export async function readHandlers(
  requests: readonly HandlerRequest[],
  draft: Project | undefined,
  given: HandlerSources,
  cache: DiskCache | undefined,
): Promise<ReadHandlers> {
  if (!cache || !draft) return readAfresh(requests, draft, given);
  const name = `handlers-${cache.digest(JSON.stringify([given.root, given.out, requests]))}`;
  let output: ReadonlyMap<string, string> | undefined;
  const emit = (): ReadonlyMap<string, string> => {
    output ??= given.emit(draft);
    return output;
  };
  const sources = { ...given, emit };
  const kept = keptHandlers(name, draft, sources, cache);
  if (kept) return kept;

  const answers: [Method, string, string][] = [];
  let usesDraft = false;
  const questions = recording(sources, cache, (...answer) => answers.push(answer));
  const read = await readAfresh(requests, draft, {
    ...sources,
    fileSystem: questions,
    mayDeclareGlobals: questions.mayDeclareGlobals,
    storeOf: (reading) =>
      storeIn(cache, `reading-${cache.digest(JSON.stringify([sources.root, sources.out, reading]))}`),
    emit: () => {
      usesDraft = true;
      return emit();
    },
  });
  // A mistake is about to be fixed, and its diagnostic is not plain data.
  if (read.facts.some(([, { problems }]) => problems.length > 0)) return read;
  // A file that still reads the same is still a file.
  const opened = new Set(answers.flatMap(([method, path, answer]) => (method === "read" && answer ? path : [])));
  const entry: Entry = {
    dependencies: read.dependencies,
    answers: answers.filter(([method, path]) => method !== "kind" || !opened.has(path)),
    draft: usesDraft ? digestsOf(draft, sources, cache) : undefined,
  };
  const text = [entry, ...read.facts].map((line) => JSON.stringify(line)).join("\n");
  cache.write(name, text);
  return { ...read, entry: [name, cache.digest(text)] };
}

/**
 * The entry of a name, if it still holds. `draft` may leave out agents that are as they were when it was written, and
 * `wanted` then has the keys of the handlers that the others need.
 */
export function keptHandlers(
  name: string,
  draft: Project,
  sources: HandlerSources,
  cache: DiskCache,
  wanted?: readonly string[],
): ReadHandlers | undefined {
  const text = cache.read(name);
  if (text === undefined) return undefined;
  const [head = "", ...lines] = text.split("\n");
  const { dependencies, answers, draft: before }: Entry = JSON.parse(head);
  if (!holds(answers, sources, cache)) return undefined;
  // A file that has gone shows as a change to the index.
  const digests = before && new Map(before);
  if (digests && digestsOf(draft, sources, cache).some(([path, now]) => digests.get(path) !== now)) return undefined;
  const starts = wanted && new Set(wanted.map((key) => `[${JSON.stringify(key)}`));
  const facts = lines.flatMap((line) =>
    starts?.has(line.slice(0, line.indexOf(',{"'))) === false ? [] : [JSON.parse(line)],
  );
  return { facts, dependencies, entry: [name, cache.digest(text)] };
}

function digestsOf(draft: Project, { emit }: HandlerSources, cache: DiskCache): [string, string][] {
  return new Draft(draft, emit(draft)).contents().map(([path, content]) => [path, cache.digest(content)]);
}

function storeIn(cache: DiskCache, name: string): ReadingStore {
  return {
    digest: cache.digest,
    load() {
      const text = cache.read(name);
      return text === undefined ? undefined : JSON.parse(text);
    },
    save: (reading) => cache.write(name, JSON.stringify(reading)),
  };
}

async function readAfresh(
  requests: readonly HandlerRequest[],
  draft: Project | undefined,
  sources: HandlerSources,
): Promise<ReadHandlers> {
  const { HandlerReader } = await import("../../handlers/handler-reader.js");
  const reader = new HandlerReader(sources);
  return { facts: [...reader.read(requests, draft)], dependencies: reader.dependencies };
}

/** The ways in which a reading asks about files. Each tells of its answer, in a short form. */
function recording(
  { root, out, fileSystem: files }: Location,
  cache: DiskCache,
  note: (method: Method, path: string, answer: string) => void,
): Questions {
  const noted =
    <Answer>(method: Method, ask: (path: string) => Answer, shorten: (answer: Answer, path: string) => string) =>
    (path: string): Answer => {
      const answer = ask(path);
      note(method, path, shorten(answer, path));
      return answer;
    };
  const unread = [out, LOCAL_FOLDER].map((folder) => join(files.realPath(root), folder));
  return {
    kind: noted(
      "kind",
      (path) => files.kind(path),
      (kind) => kind ?? "",
    ),
    read: noted(
      "read",
      (path) => files.read(path),
      (content) => (content === undefined ? "" : cache.digest(content)),
    ),
    entries: noted(
      "entries",
      (path) => files.entries(path),
      (entries, path) => {
        // A new agent, or the folders that a build makes, must not cost another reading.
        const matters = ([name, kind]: [string, EntryKind]): boolean =>
          kind === "file" ? READABLE_FILE.test(name) : !unread.includes(join(path, name));
        return cache.digest(JSON.stringify([...entries].filter(matters)));
      },
    ),
    realPath: noted(
      "realPath",
      (path) => files.realPath(path),
      (real, path) => (real === path ? "" : real),
    ),
    mayDeclareGlobals: noted("mayDeclareGlobals", (path) => mayDeclareGlobals(files, path), String),
  };
}

function holds(answers: Entry["answers"], location: Location, cache: DiskCache): boolean {
  let latest = "";
  const asked = recording(location, cache, (_method, _path, answer) => {
    latest = answer;
  });
  const isSame = ([method, path, answer]: Entry["answers"][number]): boolean => {
    asked[method](path);
    return latest === answer;
  };
  return unlessFailing(() => answers.every(isSame)) ?? false;
}
