import { spawn } from "node:child_process";
import path from "node:path";
import { pathToFileURL } from "node:url";
import { createMessageConnection, StreamMessageReader, StreamMessageWriter } from "vscode-jsonrpc/node";
import { checkout } from "./project.js";

interface Position {
  line: number;
  character: number;
}

interface Problem {
  message: string;
  range: { start: Position };
}

interface Completion {
  label: string;
  documentation?: string | { value: string };
  textEdit: { newText: string; range: { start: Position; end: Position } };
}

const CURSOR = "‸";

/** What another extension registers with the YAML extension. */
interface Contributor {
  schemaOf(uri: string): string | undefined;
  contentOf(uri: string): string;
}

/** The real yaml-language-server, in a process of its own, with a folder open. `schemas` is the `yaml.schemas` setting. */
export async function startLanguageServer(folder: string, schemas: object, contributor?: Contributor) {
  const executable = path.join(checkout, "node_modules/yaml-language-server/bin/yaml-language-server");
  const child = spawn(process.execPath, [executable, "--stdio"], { stdio: ["pipe", "pipe", "inherit"] });
  const connection = createMessageConnection(
    new StreamMessageReader(child.stdout),
    new StreamMessageWriter(child.stdin),
  );
  // Both stores would be fetched from the internet.
  const offline = { schemaStore: { enable: false }, kubernetesCRDStore: { enable: false } };
  const configured = new Promise<void>((resolve) => {
    connection.onRequest("workspace/configuration", () => {
      setImmediate(resolve);
      return [{ ...offline, schemas, validate: true, hover: true, completion: true }, {}, {}, {}];
    });
  });
  const waiting = new Map<string, (problems: Problem[]) => void>();
  connection.onNotification("textDocument/publishDiagnostics", ({ uri, diagnostics }) =>
    waiting.get(uri)?.(diagnostics),
  );
  connection.listen();
  const rootUri = pathToFileURL(folder).href;
  await connection.sendRequest("initialize", {
    processId: process.pid,
    rootUri,
    workspaceFolders: [{ uri: rootUri, name: "project" }],
    capabilities: { workspace: { configuration: true } },
  });
  await connection.sendNotification("initialized", {});
  await configured;
  if (contributor) {
    connection.onRequest("custom/schema/request", (uri: string) => contributor.schemaOf(uri) ?? null);
    connection.onRequest("custom/schema/content", (uri: string) => contributor.contentOf(uri));
    await connection.sendNotification("yaml/registerCustomSchemaRequest");
  }
  // Any answer shows that the settings, which were sent first, have been taken in.
  await connection.sendRequest("yaml/get/all/jsonSchemas", rootUri);

  const versions = new Map<string, number>();
  const show = async (file: string, text: string) => {
    const { href: uri } = pathToFileURL(path.join(folder, file));
    const version = (versions.get(uri) ?? 0) + 1;
    versions.set(uri, version);
    await (version === 1
      ? connection.sendNotification("textDocument/didOpen", {
          textDocument: { uri, languageId: "yaml", version, text },
        })
      : connection.sendNotification("textDocument/didChange", {
          textDocument: { uri, version },
          contentChanges: [{ text }],
        }));
    return uri;
  };
  const ask = async <Answer>(method: string, file: string, marked: string) => {
    const lines = marked.slice(0, marked.indexOf(CURSOR)).split("\n");
    const position = { line: lines.length - 1, character: lines.at(-1)?.length };
    const uri = await show(file, marked.replace(CURSOR, ""));
    return await connection.sendRequest<Answer>(method, { textDocument: { uri }, position });
  };

  return {
    /** What the editor underlines in a file that it has not opened before. Lines start at 1. */
    async problems(file: string, text: string) {
      const found = new Promise<Problem[]>((resolve) => {
        waiting.set(pathToFileURL(path.join(folder, file)).href, resolve);
      });
      await show(file, text);
      return (await found).map(({ message, range }) => ({ line: range.start.line + 1, message }));
    },
    /** `‸` marks the cursor in these two. */
    complete: async (file: string, marked: string) =>
      (await ask<{ items: Completion[] }>("textDocument/completion", file, marked)).items,
    hover: async (file: string, marked: string) =>
      (await ask<{ contents: { value: string } } | null>("textDocument/hover", file, marked))?.contents.value,
    stop() {
      connection.dispose();
      child.kill();
    },
  };
}

/** The text after a completion is accepted with its defaults, indented as an editor does. `blank` fills empty stops. */
export function accepted(marked: string, { textEdit: { newText, range } }: Completion, blank: string) {
  const lines = marked.replace(CURSOR, "").split("\n");
  const line = lines[range.start.line] ?? "";
  const inserted = newText
    .replace(/\$\{\d+:([^}]*)\}/g, "$1")
    .replace(/\$\{\d+\|([^,|]*)[^}]*\}/g, "$1")
    .replace(/\$\d+|(?<=: )$/g, blank)
    .replaceAll("\n", `\n${/^ */.exec(line)?.[0]}`);
  lines[range.start.line] = line.slice(0, range.start.character) + inserted + line.slice(range.end.character);
  return lines.join("\n");
}
