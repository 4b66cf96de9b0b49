import path from "node:path";
import { expect, test } from "vitest";
import { EXECUTABLE } from "../../compiler/tools/lsp/installation.js";
import { tempFolder } from "../support/project.js";
import { startEditor } from "./editor.js";

const projectOf = (name) => ({
  "agentc.yaml": "",
  "agents/a.yaml": `name: ${name}\nsignature: q -> r\nstray: 1\n`,
  [EXECUTABLE]: "",
});

test("a server for one copy of the package leaves alone the projects of another", async () => {
  const dir = tempFolder();
  const editor = await startEditor({ initializationOptions: { installedIn: dir } });
  const outer = editor.project(projectOf("outer"), { dir });
  const inner = editor.project(projectOf("inner"), { dir: path.join(dir, "inner") });
  const added = [outer, inner].map((project) => ({ uri: project.uriOf("."), name: "folder" }));
  await editor.connection.sendNotification("workspace/didChangeWorkspaceFolders", { event: { added, removed: [] } });
  expect(await inner.labels("agents/a.yaml", "‸")).toBeUndefined();
  await outer.shows("agents/a.yaml", ["unknown-key stray"]);
  const symbols = await editor.connection.sendRequest("workspace/symbol", { query: "er" });
  expect(symbols.map(({ name }) => name)).toEqual(["outer"]);
  expect(inner.published("agents/a.yaml")).toBeUndefined();
});

test("a request after shutdown is refused", async () => {
  const editor = await startEditor();
  const project = editor.project(projectOf("one"));
  await editor.connection.sendRequest("shutdown");
  await expect(project.hover("agents/a.yaml", "na‸me")).rejects.toMatchObject({ code: -32600 });
  expect(editor.logged).toEqual([]);
});

test("an editor that shows no Markdown gets a hover as plain text", async () => {
  const editor = await startEditor({ capabilities: { textDocument: { hover: { contentFormat: ["plaintext"] } } } });
  const project = editor.project({
    "agentc.yaml": "",
    "agents/a.yaml": "name: desk\ndescription: Reads [a].\nsignature: q -> r\n",
  });
  const { contents } = await project.ask("hover", "agents/a.yaml", "name: de‸sk");
  expect(contents).toEqual({ kind: "plaintext", value: expect.stringMatching(/^agent desk: q -> r\n\nReads \[a\]\./) });
});
