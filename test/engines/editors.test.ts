import { execFileSync, spawn, spawnSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { fileURLToPath } from "node:url";
import { expect, onTestFinished, test, vi } from "vitest";
import { createMessageConnection, StreamMessageReader, StreamMessageWriter } from "vscode-jsonrpc/node";
import { schemaAssociations } from "../../compiler/tools/project/scaffold.js";
import { SHOP } from "../lsp/editor.js";
import { startLanguageServer } from "../support/language-server.js";
import { codeBlocks } from "../support/manual.js";
import { checkout, cliPath, createProject, tempFolder, writeFiles } from "../support/project.js";

test("Neovim works by the manual's own lines", () => {
  const project = createProject();
  const root = "my apps/shop 100%";
  writeFiles(project.at(root), SHOP);
  project.write({ "init.lua": codeBlocks("docs/editor.md", "lua")[0], "other.yaml": "name: [\n" });
  fs.mkdirSync(project.at("node_modules/.bin"));
  fs.symlinkSync(cliPath, project.at("node_modules/.bin/agentc"));
  const home = tempFolder();
  const { status, stdout, stderr, error } = spawnSync(
    process.env.NVIM_CLI ?? "nvim",
    ["--headless", "-n", "-i", "NONE", "-u", "init.lua", "-l", path.join(import.meta.dirname, "neovim.lua"), root],
    {
      cwd: project.dir,
      env: { ...process.env, XDG_CONFIG_HOME: home, XDG_DATA_HOME: home, XDG_STATE_HOME: home, XDG_CACHE_HOME: home },
      encoding: "utf8",
      timeout: 100_000,
    },
  );
  expect({ status, error }, stderr).toEqual({ status: 0, error: undefined });
  expect(JSON.parse(stdout)).toEqual({
    clientsOfOtherYaml: 0,
    marked: "totl",
    fixed: "🛒 {{order.total}}",
    completed: ["id", "total", "lines", "state"],
    hover: expect.stringContaining("total: number"),
    definition: "shop.types.yaml",
    token: "property",
    fromDisk: "missing-export",
  });
  for (const file of ["shop.types.yaml", "desk.yaml", "desk.test.yaml"]) {
    expect(project.read(`${root}/agents/${file}`)).toBe(SHOP[`agents/${file}`].replace("total", "amount"));
  }
  expect(project.agentc(["check", "--project", root]).status).toBe(0);
});

test("one command packs the VS Code extension, from the folder that the package ships", () => {
  const out = path.join(tempFolder(), "agentc.vsix");
  execFileSync("npm", ["run", "pack:vscode", "--", "--out", out], { cwd: checkout, stdio: "pipe" });
  const names = new Set(fs.readFileSync(out, "latin1").match(/extension\/[\w./-]+\.(?:json|cjs|md|txt|ts|js)/g));
  expect([...names].sort()).toEqual([
    "extension/LICENSES.txt",
    "extension/extension.cjs",
    "extension/package.json",
    "extension/readme.md",
  ]);
});

const host = vi.hoisted(() => ({ documents: [], started: [], contributor: undefined }));
vi.mock("vscode", () => ({
  Uri: { parse: (uri) => ({ scheme: "file", fsPath: fileURLToPath(uri) }) },
  extensions: {
    getExtension: () => ({
      activate: async () => ({
        registerContributor(_scheme, schemaOf, contentOf) {
          host.contributor = { schemaOf, contentOf };
        },
      }),
    }),
  },
  workspace: { textDocuments: host.documents, onDidOpenTextDocument: () => ({}) },
  commands: { registerCommand: () => ({}) },
  window: {},
}));
vi.mock("vscode-languageclient/node", () => ({
  TransportKind: { stdio: 0 },
  LanguageClient: class {
    constructor(_id, _name, server, client) {
      this.start = async () => host.started.push({ server, client });
    }
  },
}));

test("the extension starts each project's own copy, once", async () => {
  const [one, two] = [createProject(), createProject()];
  const files = [
    one.at("agents/a.yaml"),
    one.at("agents/b.md"),
    two.at("deep/agents/a.yaml"),
    path.join(tempFolder(), "x.yaml"),
  ];
  host.documents.push(...files.map((fsPath) => ({ uri: { scheme: "file", fsPath } })), { uri: { scheme: "untitled" } });
  (await import("../../compiler/tools/lsp/vscode/extension.js")).activate({ subscriptions: [] });
  expect(host.started.map(({ client }) => client.documentSelector[0].pattern)).toEqual([
    `${one.dir}/**`,
    `${two.dir}/**`,
  ]);

  expect(host.started[1].client.initializationOptions).toEqual({ installedIn: two.dir });

  const { module, args, options } = host.started[1].server;
  expect(module.startsWith(two.at("node_modules"))).toBe(true);
  // These two arguments are what the client library adds.
  const child = spawn(process.execPath, [module, ...args, "--stdio", `--clientProcessId=${process.pid}`], options);
  const connection = createMessageConnection(
    new StreamMessageReader(child.stdout),
    new StreamMessageWriter(child.stdin),
  );
  connection.listen();
  try {
    const { serverInfo } = await connection.sendRequest("initialize", {
      processId: null,
      rootUri: null,
      capabilities: {},
    });
    expect(serverInfo.name).toBe("agentc");
  } finally {
    connection.dispose();
    child.kill();
  }
});

test("the extension keeps yaml-language-server from repeating it, and only in agentc's files", async () => {
  const agent = "name: a\nsignature: q -> r\n";
  const project = createProject({ "agentc.yaml": "agents: ./my agents/\n", "my agents/a.yaml": agent });
  project.build();
  await (await import("../../compiler/tools/lsp/vscode/yaml-extension.js")).withholdSchemas();
  const schemas = schemaAssociations({ agents: "my agents", out: "generated" });
  schemas["./generated/schemas/agent.schema.json"].unshift("other.yaml");
  const server = await startLanguageServer(project.dir, schemas, host.contributor);
  onTestFinished(() => server.stop());
  expect(await server.problems("my agents/a.yaml", `${agent}stray: 1\n`)).toEqual([]);
  expect(await server.problems("agentc.yaml", "stray: 1\n")).toEqual([]);
  expect(await server.complete("my agents/a.yaml", `${agent}‸`)).toEqual([]);
  expect(await server.problems("other.yaml", `${agent}stray: 1\n`)).toHaveLength(1);
});
