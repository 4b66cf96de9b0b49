import { spawn } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { afterAll, expect } from "vitest";
import { createMessageConnection, StreamMessageReader, StreamMessageWriter } from "vscode-jsonrpc/node";
import { TextDocument } from "vscode-languageserver-textdocument";
import { cliPath, type Files, tempFolder, writeFiles } from "../support/project.js";

const CURSOR = "‸";

export const FULL_CLIENT = {
  workspace: {
    workspaceFolders: true,
    workspaceEdit: { documentChanges: true, resourceOperations: ["create", "rename"] },
  },
  textDocument: {
    completion: { completionItem: { snippetSupport: true } },
    documentSymbol: { hierarchicalDocumentSymbolSupport: true },
  },
};

const children = [];
afterAll(() => {
  for (const child of children.splice(0)) child.kill();
});

const documentOf = (text) => TextDocument.create("", "yaml", 0, text);

/** `agentc lsp --stdio` in a process of its own, with a client that is as plain as an editor may be. */
export async function startEditor({
  capabilities = FULL_CLIENT,
  folders = [],
  initializationOptions = undefined,
} = {}) {
  const child = spawn(process.execPath, [cliPath, "lsp", "--stdio"], { stdio: ["pipe", "pipe", "inherit"] });
  children.push(child);
  const connection = createMessageConnection(
    new StreamMessageReader(child.stdout),
    new StreamMessageWriter(child.stdin),
  );
  const [published, logged] = [new Map(), []];
  connection.onNotification("textDocument/publishDiagnostics", ({ uri, diagnostics }) =>
    published.set(uri, diagnostics),
  );
  connection.onNotification("window/logMessage", ({ message }) => logged.push(message));
  connection.listen();
  const workspaceFolders = folders.map((folder) => ({ uri: pathToFileURL(folder).href, name: "folder" }));
  const server = await connection.sendRequest("initialize", {
    processId: null,
    rootUri: null,
    workspaceFolders,
    capabilities,
    initializationOptions,
  });
  await connection.sendNotification("initialized", {});
  let version = 0;

  /** A project on disk. `spell` gives the editor's own spelling of a URI. */
  function project(files: Files, { dir = tempFolder(), spell = (uri) => uri } = {}) {
    writeFiles(dir, files);
    const open = new Map();
    const uriOf = (file) => spell(pathToFileURL(path.join(dir, file)).href);
    const fileOf = (uri) => path.relative(dir, fileURLToPath(uri));
    const saved = (file) => (fs.existsSync(path.join(dir, file)) ? fs.readFileSync(path.join(dir, file), "utf8") : "");
    const textOf = (file) => open.get(file) ?? saved(file);
    const type = (file, text = saved(file)) => {
      const [uri, isOpen] = [uriOf(file), open.has(file)];
      open.set(file, text);
      return isOpen
        ? connection.sendNotification("textDocument/didChange", {
            textDocument: { uri, version: ++version },
            contentChanges: [{ text }],
          })
        : connection.sendNotification("textDocument/didOpen", {
            textDocument: { uri, languageId: "yaml", version: ++version, text },
          });
    };
    const request = (method, file, more = {}) =>
      connection.sendRequest(`textDocument/${method}`, { textDocument: { uri: uriOf(file) }, ...more });
    /** `marked` is a piece of the file's text, or else all its new text, with `‸` at the cursor. */
    const ask = async (method, file, marked, more = {}) => {
      const piece = marked.replace(CURSOR, "");
      const start = method === "completion" ? -1 : textOf(file).indexOf(piece);
      await type(file, start < 0 ? piece : textOf(file));
      const position = documentOf(textOf(file)).positionAt(Math.max(0, start) + marked.indexOf(CURSOR));
      return request(method, file, { position, range: { start: position, end: position }, ...more });
    };
    const marks = (file, range) => documentOf(textOf(file)).getText(range);
    const show = ({ uri, range }) => `${fileOf(uri)}:${range.start.line + 1} ${marks(fileOf(uri), range)}`.trim();
    return {
      dir,
      uriOf,
      type,
      request,
      ask,
      marks,
      show,
      textOf,
      write: (more) => writeFiles(dir, more),
      close(file) {
        open.delete(file);
        return connection.sendNotification("textDocument/didClose", { textDocument: { uri: uriOf(file) } });
      },
      published: (file) => published.get(uriOf(file)),
      /** Waits until a file's diagnostics, each as its code and the text that it marks, are these. */
      shows: (file, expected) =>
        expect
          .poll(() => published.get(uriOf(file))?.map(({ code, range }) => `${code} ${marks(file, range)}`.trim()), {
            timeout: 60_000,
            interval: 5,
          })
          .toEqual(expected),
      labels: async (file, marked) => (await ask("completion", file, marked))?.map(({ label }) => label),
      hover: async (file, marked) => (await ask("hover", file, marked))?.contents.value,
      definition: async (file, marked) => (await ask("definition", file, marked)).map(show),
      references: async (file, marked, includeDeclaration = true) =>
        (await ask("references", file, marked, { context: { includeDeclaration } })).map(show).sort(),
      /** The new text of each file that a workspace edit changes. Undefined for one that it moves away. */
      edited(edit) {
        const texts = {};
        const changes =
          edit.documentChanges ??
          Object.entries(edit.changes).map(([uri, edits]) => ({ textDocument: { uri }, edits }));
        for (const { kind, oldUri, newUri, textDocument, edits } of changes.filter(({ kind }) => kind !== "create")) {
          const file = fileOf(oldUri ?? textDocument.uri);
          const text = texts[file] ?? textOf(file);
          if (kind === "rename") Object.assign(texts, { [file]: undefined, [fileOf(newUri)]: text });
          else texts[file] = TextDocument.applyEdits(documentOf(text), edits);
        }
        return texts;
      },
    };
  }
  return { child, connection, server, published, logged, project };
}

/** A small project that uses most of the language. */
export const SHOP = {
  "agentc.yaml": `models:
  main: { provider: anthropic, model: big, fallback: [cheap] }
  cheap: { provider: anthropic, model: small }
mcpServers:
  files: { command: node }
`,
  "mcp.lock.json": {
    format: 1,
    servers: {
      files: {
        tools: [
          {
            name: "read",
            description: "Reads ![a file](https://example.com/x).",
            inputSchema: { type: "object", properties: { path: { type: "string" } } },
          },
        ],
      },
    },
  },
  "agents/shop.types.yaml": `Order: 'id:string, total:number "In euros", lines:Line[], state:class "open, paid"'
Line: 'sku, count:integer'
`,
  "agents/crm.module.yaml": `namespace: crm
description: Customers.
functions:
  - name: lookUp # finds one
    description: Finds an order.
    signature: 'id:string -> order:Order'
    handler: ./handlers.ts#lookUp
    idempotent: true
`,
  "agents/handlers.ts": "// 🛒\r\nexport const other = 1;\r\nexport function lookUp() {}\r\n",
  "agents/writer.yaml": `name: writer
description: Words a reply.
signature: 'order:Order, tone?:string -> text:string'
context: 'locale:string'
model: cheap
vars: { role: a clerk }
systemPrompt: { file: ./writer.md }
functions:
  - module: crm
    only: [lookUp]
`,
  "agents/writer.md": "🛒 You are {{vars.role}} in {{context.locale}}. Order {{order.id}} costs {{order.total}}.\n",
  "agents/desk.yaml": `name: desk
signature: 'id:string, tone?:string -> reply:string'
steps:
  - { id: found, function: crm.lookUp }
  - id: draft
    agent: writer
    inputs: { order: found.order }
  - if: found.order.lines.some(line => line.count > 1)
    then:
      - say: "🛒 \\"{{found.order.total}}\\"\\tdue"
  - return: { reply: draft.text }
`,
  "agents/desk.test.yaml": `stubs:
  crm.lookUp: { order: { id: A, total: 3, lines: [{ sku: s, count: 2 }], state: open } }
cases:
  - name: replies
    input: { id: A }
    context: { locale: en }
    replies:
      writer: [{ finish: { text: Hello } }]
    expect:
      output: { reply: Hello }
      steps: [found, draft]
`,
};
