import { posix } from "node:path";

export const CONFIG_FILE = "agentc.yaml";
export const LOCK_FILE = "mcp.lock.json";
export const TSCONFIG = "tsconfig.json";

/** Orders by code unit, so that no locale changes the output. */
export function compareText(a: string, b: string): number {
  return a < b ? -1 : a > b ? 1 : 0;
}

export function compareNames(a: { readonly name: string }, b: { readonly name: string }): number {
  return compareText(a.name, b.name);
}

export function sortedEntries<Value>(record: { readonly [key: string]: Value } | undefined): [string, Value][] {
  return Object.entries(record ?? {}).sort(([a], [b]) => compareText(a, b));
}

/** Whether a root-relative path is a folder itself or lies in it. The root is ".". */
export function isWithin(path: string, folder: string): boolean {
  return folder === "." || path === folder || path.startsWith(`${folder}/`);
}

export type ResolvedPath = { readonly path: string } | { readonly problem: string; readonly hint: string };

/** Turns a path that a user wrote in `folder` into a root-relative one that means the same on every machine. */
export function resolvePath(folder: string, written: string): ResolvedPath {
  if (/^(\/|~\/|[a-zA-Z]:)/.test(written)) {
    return { problem: "is an absolute path", hint: "Write it relative to this file, so that it works on any machine." };
  }
  if (written.includes("\\")) {
    return {
      problem: "has a backslash",
      hint: `Use forward slashes on every system: ${written.replaceAll("\\", "/")}`,
    };
  }
  const path = posix.join(folder, written).replace(/\/$/, "");
  if (isWithin(path, "..")) {
    return {
      problem: "is outside the project",
      hint: `Move it in, or put ${CONFIG_FILE} in a folder that holds both.`,
    };
  }
  return { path };
}

export const IMPORT_EXTENSIONS = ["js", "ts", "none"] as const;

/** How an import of a TypeScript file ends. */
export type ImportExtension = (typeof IMPORT_EXTENSIONS)[number];

/** The specifier with which one root-relative file imports another. */
export function importSpecifier(from: string, to: string, extension: ImportExtension = "js"): string {
  let path = from.includes("/") ? posix.relative(posix.dirname(`/${from}`), `/${to}`) : to;
  // No tool finds a .mts or .cts file without an extension, so those keep one under `none`.
  if (extension === "none") path = path.replace(/\.tsx?$/, "");
  if (extension === "js" || (extension === "none" && /\.[cm]ts$/.test(to)))
    path = path.replace(/\.([cm]?)tsx?$/, ".$1js");
  return path.startsWith("../") ? path : `./${path}`;
}

/** The kinds of source file that are named `*.<kind>.yaml`. Any other YAML file in the source folder is an agent. */
export const SUFFIXED_KINDS = ["module", "types", "test", "eval"] as const;

export type SourceKind = "agent" | (typeof SUFFIXED_KINDS)[number];

/** What a file in the source folder holds, going by its name. Undefined when it is not YAML. */
export function sourceKind(path: string): SourceKind | undefined {
  const match = /(?:\.(\w+))?\.ya?ml$/.exec(path.toLowerCase());
  return match ? (SUFFIXED_KINDS.find((kind) => kind === match[1]) ?? "agent") : undefined;
}

/** The agent that a test file is for, unless it has an `agent` key. Empty for any other file. */
export function agentOfFile(path: string): string {
  return /^(.*)\.(test|eval)\.ya?ml$/i.exec(posix.basename(path))?.[1] ?? "";
}

/** Folders that other tools own: version control, installed packages, and the sessions of `agentc run`. */
const RESERVED_FOLDER = /^(?:\.git|git~1|\.hg|\.svn|\.jj|node_modules|\.agentc)[. ]*$/i;

/** The first folder on a root-relative path that a build must not write in. Windows ignores case and trailing dots. */
export function reservedFolder(path: string): string | undefined {
  return path.split("/").find((name) => RESERVED_FOLDER.test(name));
}

/** How an eval's data set is read, going by its name. Undefined for any other file. */
export function dataSetFormat(path: string): "csv" | "jsonl" | undefined {
  return /\.(jsonl|ndjson)$/i.test(path) ? "jsonl" : /\.(csv|tsv|txt)$/i.test(path) ? "csv" : undefined;
}
