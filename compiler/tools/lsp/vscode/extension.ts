// The VS Code extension. It holds no compiler: it starts the language server of each copy of agentc that a project has installed.

import fs from "node:fs";
import path from "node:path";
import { commands, type ExtensionContext, type TextDocument, window, workspace } from "vscode";
import { LanguageClient, TransportKind } from "vscode-languageclient/node";
import { EXECUTABLE, installationOf, PACKAGE } from "../installation.js";
import { withholdSchemas } from "./yaml-extension.js";

/** By the folder that has the package installed. */
const clients = new Map<string, LanguageClient>();

function serve({ uri }: Pick<TextDocument, "uri">): void {
  const folder = uri.scheme === "file" ? installationOf(path.dirname(uri.fsPath)) : undefined;
  if (folder === undefined || clients.has(folder)) return;
  const { version } = JSON.parse(fs.readFileSync(path.join(folder, PACKAGE, "package.json"), "utf8"));
  const client = new LanguageClient(
    "agentc",
    `agentc ${version} (${path.basename(folder)})`,
    { module: path.join(folder, EXECUTABLE), args: ["lsp"], transport: TransportKind.stdio, options: { cwd: folder } },
    // Any file may be a prompt or a handler. The server answers only for those that are.
    {
      documentSelector: [{ scheme: "file", pattern: `${folder.replaceAll("\\", "/").replace(/[[\]{}*?]/g, "?")}/**` }],
      initializationOptions: { installedIn: folder },
    },
  );
  clients.set(folder, client);
  client
    .start()
    .catch((error: unknown) => window.showErrorMessage(`The language server of agentc did not start: ${error}`));
}

export function activate({ subscriptions }: ExtensionContext): void {
  const serveOpenFiles = (): void => workspace.textDocuments.forEach(serve);
  subscriptions.push(
    workspace.onDidOpenTextDocument(serve),
    commands.registerCommand("agentc.restart", () => deactivate().then(serveOpenFiles)),
  );
  serveOpenFiles();
  withholdSchemas().catch((error: unknown) => console.warn(`agentc could not reach the YAML extension: ${error}`));
}

export async function deactivate(): Promise<void> {
  const running = [...clients.values()];
  clients.clear();
  await Promise.allSettled(running.map((client) => client.dispose()));
}
