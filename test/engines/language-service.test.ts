// The language service on the examples. It runs in this process, since it is asked tens of thousands of questions.
import { expect, test } from "vitest";
import { LanguageService } from "../../compiler/service/language-service.js";
import { isDeclaration, ProjectIndex } from "../../compiler/service/project-index.js";
import { RenameRefusal } from "../../compiler/service/rename.js";
import { FolderWorkspace } from "../../compiler/tools/project/folder-workspace.js";
import { checkout } from "../support/project.js";

const workspace = new FolderWorkspace(checkout, { recordFacts: true });
const service = new LanguageService(workspace);
await service.diagnostics();
const files = ["agentc.yaml", ...workspace.tree.list("agents")].filter((file) => service.owns(file));
for (const file of files) service.setText(file, workspace.source(file).text);

/** Each completion checks a text of its own, so by default only some offsets get one. `PROPERTY_SCALE=100` gives all. */
const STRIDE = Math.ceil(97 / Number(process.env.PROPERTY_SCALE ?? 1));

test.each(files)("no request in %s throws", async (file) => {
  const source = workspace.source(file);
  const at = (offset) => ({ file, ...source.positionAt(offset) });
  expect(await service.diagnostics()).toEqual([]);
  for (let offset = 0; offset <= source.text.length; offset++) {
    for (const ask of ["hover", "definitions", "references"]) service[ask](at(offset), true);
    try {
      service.renameable(at(offset));
    } catch (error) {
      if (!(error instanceof RenameRefusal)) throw error;
    }
  }
  for (let offset = source.text.length; offset >= 0; offset -= STRIDE) {
    // Whole, and as it was when it had been typed this far.
    for (const text of [source.text.slice(0, offset), source.text]) {
      service.setText(file, text);
      for (const ask of ["hover", "definitions", "complete"]) service[ask](at(offset));
      service.tokens(file);
      service.outline(file);
    }
  }
});

test.each(files)("every name that %s declares can be renamed, and nothing else changes", async (file) => {
  const isFixed = ({ text, declarations: [{ kind }] }) => kind === "server" || (kind === "preset" && text === "main");
  const declared = new ProjectIndex(workspace).occurrences(file).filter((one) => isDeclaration(one) && !isFixed(one));
  for (const { text, start, declarations } of declared) {
    const name = declarations[0].kind === "type" ? "Zed9" : "zed9";
    // It gives edits only once it has checked the project with them, test files included.
    const { edits } = await service.rename({ file, ...workspace.source(file).positionAt(start) }, name, true);
    const replaced = edits.map(({ file, line, column, endLine, endColumn, text }) => {
      const source = workspace.source(file);
      return `${source.text.slice(source.offsetAt(line, column), source.offsetAt(endLine, endColumn))} ${text}`;
    });
    expect(new Set(replaced)).toEqual(new Set([`${text} ${name}`]));
  }
});
