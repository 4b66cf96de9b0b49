import fs from "node:fs";
import path from "node:path";
import { type ListedTool, toolSchemaChanges, transition } from "../../../runtime/tool-sources/mcp/tool-list.js";
import { compareNames, compareText, LOCK_FILE } from "../../model/paths.js";
import { parseFile } from "../../syntax/parse.js";
import { updateFile } from "./disk.js";

const LOCK_FORMAT = 1;

/** Each server's tools, by its key. */
export type Lock = ReadonlyMap<string, readonly ListedTool[]>;

/** `problem` says why a build could not read the file. */
export type LockReading = { readonly lock: Lock } | { readonly problem: string };

export function readLock(root: string): LockReading {
  const file = path.join(root, LOCK_FILE);
  return fs.existsSync(file) ? parseLock(fs.readFileSync(file)) : { lock: new Map() };
}

/** Reads it as a build does, so that the two never disagree about a file. */
export function parseLock(content: string | Uint8Array): LockReading {
  const { data, place, diagnostics } = parseFile("lock", LOCK_FILE, content);
  const format = Number(/^\s*\{\s*"format":\s*(\d+)/.exec(place.source.text)?.[1]);
  if (format > LOCK_FORMAT) throw new Error(`${LOCK_FILE} has format ${format}. Update @agentc/core to work with it.`);
  if (diagnostics[0]) return { problem: diagnostics[0].message };
  // With no diagnostic, every tool has its required keys.
  return {
    lock: new Map(Object.entries(data.servers ?? {}).map(([name, { tools }]) => [name, tools as ListedTool[]])),
  };
}

export function renderLock(lock: Lock): string {
  const servers = [...lock]
    .sort(([a], [b]) => compareText(a, b))
    .map(([name, tools]) => [name, { tools: tools.toSorted(compareNames) }]);
  return `${JSON.stringify({ format: LOCK_FORMAT, servers: Object.fromEntries(servers) }, null, 2)}\n`;
}

export function writeLock(root: string, lock: Lock): void {
  updateFile(path.join(root, LOCK_FILE), renderLock(lock));
}

export interface ToolUpdate {
  /** An unchanged tool keeps its locked text, whatever order the server gave its keys this time. */
  readonly tools: readonly ListedTool[];
  /** The lines of a diff; none when nothing changed. */
  readonly changes: readonly string[];
}

export function updateTools(locked: readonly ListedTool[], live: readonly ListedTool[]): ToolUpdate {
  const unmatched = new Map(locked.map((tool) => [tool.name, tool]));
  const changes: string[] = [];
  const tools = live.toSorted(compareNames).map((tool) => {
    const before = unmatched.get(tool.name);
    unmatched.delete(tool.name);
    const details = before ? toolChanges(before, tool) : [];
    if (before && details.length === 0) return before;
    changes.push(`${before ? "~" : "+"} ${tool.name}`, ...details.map((detail) => `    ${detail}`));
    return tool;
  });
  return { tools, changes: [...changes, ...[...unmatched.keys()].map((name) => `- ${name}`)] };
}

function toolChanges(before: ListedTool, after: ListedTool): string[] {
  const changes = toolSchemaChanges(before, after).map((change) => change.text);
  if (before.description === after.description) return changes;
  return [`description ${transition(before.description, after.description)}`, ...changes];
}
