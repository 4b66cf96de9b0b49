import { posix } from "node:path";

export const CONFIG_FILE = "agentc.yaml";
export const LOCK_FILE = "mcp.lock.json";

/** Orders by code unit, so that no locale changes the output. */
export function compareText(a: string, b: string): number {
  return a < b ? -1 : a > b ? 1 : 0;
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

/** The specifier with which one root-relative file imports another. */
export function importSpecifier(from: string, to: string): string {
  const path = posix.relative(posix.dirname(`/${from}`), `/${to}`).replace(/\.([cm]?)tsx?$/, ".$1js");
  return path.startsWith("../") ? path : `./${path}`;
}
