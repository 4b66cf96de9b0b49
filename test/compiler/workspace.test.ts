import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { MENTIONS } from "../../compiler/analysis/mentions.js";
import { compile, Workspace } from "../../compiler/index.js";
import { memoryTree } from "../../compiler/model/source-tree.js";
import { evalChecker } from "../../compiler/tools/evals/read-evals.js";
import { diskTree } from "../../compiler/tools/project/disk.js";
import { FolderWorkspace } from "../../compiler/tools/project/folder-workspace.js";
import { compileFolder } from "../../compiler/tools/project/load.js";
import { readCases, testChecker } from "../../compiler/tools/test-runner/read-cases.js";
import { tempFolder, writeFiles } from "../support/project.js";
import { editsOf, firstOf, TYPED_VERSIONS, VERSIONS } from "./workspace-files.js";

const SCALE = Number(process.env.PROPERTY_SCALE ?? 1);

/** The hint for a missing data set lists files in the order in which a tree has them, and trees differ in that. */
const unlisted = (all) => all.map((found) => (found.code === "missing-file" ? { ...found, hint: undefined } : found));

const mentions = (workspace: Workspace) =>
  workspace
    .facts(MENTIONS)
    .map(({ at, sites }) => JSON.stringify([at.locate(), sites.map((site) => site.at.locate())]));

test("after any edits, the diagnostics, files and facts are those of a cold compilation", {
  timeout: 60_000 * SCALE,
}, async () => {
  const files = firstOf(VERSIONS);
  expect(compile(files).diagnostics).toEqual([]);
  const workspace = new Workspace(new Map(files), { recordFacts: true });
  const [checkTests, checkEvals] = [testChecker(workspace.tree), evalChecker(workspace.tree)];
  let [step, built] = [0, 0];
  for (const edits of editsOf(VERSIONS, files, 250 * SCALE, 15, () => !workspace.project)) {
    for (const [file, text] of edits) workspace.update(file, text);
    const [cold, note] = [compile(files), `step ${step++}: ${JSON.stringify(edits)}`];
    expect(workspace.diagnostics(), note).toEqual(cold.diagnostics);
    expect([...workspace.emit()], note).toEqual([...cold.files]);
    if (step % 5 === 0)
      expect(mentions(workspace), note).toEqual(mentions(new Workspace(files, { recordFacts: true })));
    if (!cold.project) continue;
    built++;
    expect(checkTests(workspace.project), note).toEqual((await readCases(memoryTree(files), cold.project)).diagnostics);
    expect(unlisted(checkEvals(workspace.project)), note).toEqual(
      unlisted(evalChecker(memoryTree(files))(cold.project)),
    );
  }
  expect(built).toBeGreaterThan(step / 5);
});

test("so are they with types from handlers, for unsaved text and for changes on disk", {
  timeout: 90_000 * SCALE,
}, async () => {
  const files = firstOf(TYPED_VERSIONS);
  const [saved, unsaved] = [tempFolder(), tempFolder()];
  for (const folder of [saved, unsaved]) writeFiles(folder, Object.fromEntries(files));
  const [watching, editing] = [new FolderWorkspace(saved), new FolderWorkspace(unsaved)];
  expect(await editing.check()).toEqual([]);
  let [step, built] = [0, 0];
  for (const edits of editsOf(TYPED_VERSIONS, files, 30 * SCALE, 15, () => !editing.project)) {
    for (const [file, text] of edits) {
      editing.update(file, text);
      if (text === undefined) fs.rmSync(path.join(saved, file));
      else writeFiles(saved, { [file]: text });
    }
    watching.refresh();
    const [cold, note] = [await compileFolder(saved), `step ${step++}: ${JSON.stringify(edits)}`];
    const tests = cold.project ? readCases(diskTree(saved), cold.project).diagnostics : [];
    const evals = cold.project ? evalChecker(diskTree(saved))(cold.project) : [];
    const placed = (found: unknown) => JSON.stringify(found, null, 1).replaceAll(unsaved, saved);
    const watched = await watching.compile();
    expect(watched.diagnostics, note).toEqual(cold.diagnostics);
    expect([...watched.files], note).toEqual([...cold.files]);
    const checked = cold.diagnostics.filter(({ code }) => code !== "unreadable-tsconfig");
    // While the project has errors, only a workspace checks its tests and evals.
    const found = (await editing.check()).filter(({ file }) => cold.project || !/\.(test|eval)\./.test(file));
    expect(placed(found), note).toEqual(placed([...checked, ...tests, ...evals]));
    if (!cold.project) continue;
    built++;
    expect([...editing.emit({ ...editing.project, importExtension: cold.project.importExtension })], note).toEqual([
      ...cold.files,
    ]);
  }
  expect(built).toBeGreaterThan(step / 5);
});

test.each([
  ["agents/team/mid.yaml", "For", "To", ["mid", "top"]],
  ["agents/prompt.md", "About", "On", ["base", "heir"]],
  ["agents/crm.module.yaml", "Does it", "Looks", []],
  ["agents/a.types.yaml", "sku", "code", []],
  ["agents/a.types.yaml", "label", "title", ["base", "flow", "heir", "top"]],
  ["agents/code.ts", "=> 1", "=> 2", []],
])("an edit to %s analyses again only the agents that depend on it", (file, before, after, expected) => {
  const files = firstOf(VERSIONS);
  const workspace = new Workspace(files, { recordFacts: true });
  const earlier = workspace.project.agents;
  workspace.update(file, files.get(file).replace(before, after));
  const renewed = [...workspace.project.agents].filter(([name, agent]) => earlier.get(name) !== agent);
  expect(renewed.map(([name]) => name)).toEqual(expected);
});

test("an update hides the sources until it is reverted, and a refresh reads them again", () => {
  const sources = new Map([["agents/a.yaml", "name: a\nsignature: q -> r\n"]]);
  const workspace = new Workspace(sources);
  workspace.update("agents/a.yaml", "name: a\nsignature: '\"😀\" q:Nope -> r'\n");
  expect([...workspace.diagnosticsByFile()]).toMatchObject([
    ["agents/a.yaml", [{ code: "unknown-type", line: 2, column: 20, endLine: 2, endColumn: 24 }]],
  ]);
  sources.set("agents/b.yaml", "name: b\n");
  workspace.revert("agents/a.yaml");
  workspace.refresh();
  expect(workspace.diagnostics("agents/a.yaml")).toEqual([]);
  expect(workspace.diagnostics("agents/b.yaml")).toMatchObject([{ code: "missing-key" }]);
});

test("suggestions stop after 100 mistakes of a code, as they do in a cold check", () => {
  const text = (n: number, child: string) => `name: agent${n}\nsignature: q -> r\nfunctions: [{ agent: ${child} }]\n`;
  const files = new Map(Array.from({ length: 102 }, (_, n) => [`agents/${1000 + n}.yaml`, text(n, "nobody")]));
  const workspace = new Workspace(new Map(files));
  expect(workspace.diagnostics().filter(({ hint }) => hint)).toHaveLength(100);
  workspace.update("agents/1000.yaml", undefined);
  files.delete("agents/1000.yaml");
  expect(workspace.diagnostics()).toEqual(compile(files).diagnostics);
});

test("a file past the nesting limit has a diagnostic, and no document", () => {
  const workspace = new Workspace({ "agents/a.yaml": `name: ${"[".repeat(100)}${"]".repeat(100)}\n` });
  expect(workspace.document("agent", "agents/a.yaml")).toBeUndefined();
  expect(workspace.diagnostics()).toMatchObject([{ code: "limit-exceeded" }]);
});
