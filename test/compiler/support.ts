import path from "node:path";
import { compile, renderDiagnostics } from "../../compiler/index.js";
import { diskTree } from "../../compiler/tools/project/disk.js";
import { checkout, contentOf, type Files } from "../support/project.js";

export const CASES = path.join(checkout, "test/cases");

export function filesIn(folder: string) {
  const tree = diskTree(folder);
  return Object.fromEntries(tree.list(".").map((file) => [file, Buffer.from(tree.read(file) ?? "").toString()]));
}

export const caseFiles = (name: string) => filesIn(path.join(CASES, name, "input"));

export const compileFiles = (files: Files) =>
  compile(Object.fromEntries(Object.entries(files).map(([file, content]) => [file, contentOf(content)])));

/** Compiles a project that must be sound. */
export function built(files: Files) {
  const { project, diagnostics, files: output } = compileFiles(files);
  if (!project) throw new Error(`\n${renderDiagnostics(diagnostics)}`);
  return { project, output: Object.fromEntries(output) };
}

/** The generated TypeScript alone, without package.json and the editor's schemas. */
export const typeScriptOf = (files: Files) =>
  Object.fromEntries(Object.entries(built(files).output).filter(([file]) => file.endsWith(".ts")));

/** Each diagnostic as its code and the text that it marks. */
export function marked(files: Files) {
  return compileFiles(files).diagnostics.map(({ code, column, excerpt }) =>
    `${code} ${excerpt?.text.slice(column - 1, column - 1 + excerpt.length) ?? ""}`.trim(),
  );
}

export const codes = (files: Files) => compileFiles(files).diagnostics.map(({ code }) => code);

/** A project with the one agent `a`. */
export const agent = (keys: object = {}) => ({ "agents/a.yaml": { name: "a", signature: "q -> r", ...keys } });

export const fn = (name: string, keys: object = {}) => ({
  name,
  description: "Does it.",
  signature: "x -> y",
  ...keys,
});
