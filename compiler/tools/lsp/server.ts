// The language server: each request of the protocol, handed to the language service of the file's project.

import path from "node:path";
import * as lsp from "vscode-languageserver";
import { TextDocument } from "vscode-languageserver-textdocument";
import { propertiesOf } from "../../../runtime/support/unknown.js";
import type { Position } from "../../service/language-service.js";
import { RenameRefusal } from "../../service/rename.js";
import {
  LEGEND,
  toCompletion,
  toDiagnostic,
  toMarkdown,
  toPlainText,
  toSymbol,
  toSymbolList,
  toTokens,
  toWorkspaceEdit,
} from "./convert.js";
import type { OpenProject } from "./open-project.js";
import { filePath, Projects } from "./projects.js";

const CAPABILITIES: lsp.ServerCapabilities = {
  positionEncoding: lsp.PositionEncodingKind.UTF16,
  textDocumentSync: { openClose: true, change: lsp.TextDocumentSyncKind.Incremental },
  completionProvider: { triggerCharacters: [".", ":", "{", "(", "|", "<", "#", "/", '"', "'"] },
  hoverProvider: true,
  definitionProvider: true,
  implementationProvider: true,
  referencesProvider: true,
  documentSymbolProvider: true,
  workspaceSymbolProvider: true,
  renameProvider: { prepareProvider: true },
  codeActionProvider: { codeActionKinds: [lsp.CodeActionKind.QuickFix] },
  semanticTokensProvider: { legend: LEGEND, full: true },
  workspace: {
    workspaceFolders: { supported: true, changeNotifications: true },
    fileOperations: { willRename: { filters: [{ scheme: "file", pattern: { glob: "**" } }] } },
  },
};

/** `project` counts as a folder of the window. */
export function serve(connection: lsp.Connection, options: { project: string | undefined; version: string }): void {
  const projects = new Projects(connection);
  let client: lsp.ClientCapabilities = {};
  const foldersOf = (folders: readonly { uri: string }[]): string[] =>
    folders.flatMap(({ uri }) => filePath(uri) ?? []).map((folder) => path.resolve(folder));

  connection.onInitialize(({ capabilities, workspaceFolders, rootUri, initializationOptions }) => {
    const { installedIn } = propertiesOf(initializationOptions);
    if (typeof installedIn === "string") projects.installedIn = path.resolve(installedIn);
    client = capabilities ?? {};
    for (const folder of foldersOf(workspaceFolders ?? (rootUri ? [{ uri: rootUri }] : [])))
      projects.folders.add(folder);
    if (options.project !== undefined) projects.folders.add(path.resolve(options.project));
    return { capabilities: CAPABILITIES, serverInfo: { name: "agentc", version: options.version } };
  });
  connection.onInitialized(() => {
    connection.onNotification(lsp.DidChangeWorkspaceFoldersNotification.type, ({ event }) =>
      projects.later(() => {
        for (const folder of foldersOf(event.removed)) projects.folders.delete(folder);
        for (const folder of foldersOf(event.added)) projects.folders.add(folder);
        projects.review();
      }),
    );
    projects.later(() => projects.review());
  });
  connection.onDidChangeWatchedFiles(({ changes }) =>
    projects.later(() => projects.filesChanged(changes.map(({ uri }) => uri))),
  );
  connection.onShutdown(() => projects.inTurn(() => projects.close()));

  const documents = new lsp.TextDocuments(TextDocument);
  documents.onDidChangeContent(({ document }) => {
    const open = { uri: document.uri, text: document.getText(), version: document.version };
    projects.later(() => projects.setFile(open.uri, open));
  });
  documents.onDidClose(({ document: { uri } }) => projects.later(() => projects.setFile(uri, undefined)));
  documents.listen(connection);

  answerRequests(connection, projects, () => client);
  connection.listen();
}

function answerRequests(connection: lsp.Connection, projects: Projects, client: () => lsp.ClientCapabilities): void {
  /** Makes the handler of a request about one file. A file of no project gets null. */
  const about =
    <Params extends { textDocument: { uri: string }; position?: lsp.Position }, Answer>(
      answer: (project: OpenProject, at: Position, params: Params) => Answer | undefined | Promise<Answer | undefined>,
      { needsCheck = true } = {},
    ) =>
    (params: Params, token: lsp.CancellationToken): Promise<Answer | null> =>
      projects.inTurn(async () => {
        if (token.isCancellationRequested)
          throw new lsp.ResponseError(lsp.LSPErrorCodes.RequestCancelled, "Cancelled.");
        const { project, file = "" } = projects.find(params.textDocument.uri) ?? {};
        if (!project) return null;
        if (needsCheck || !project.isLoaded) await project.diagnostics();
        try {
          return (
            (await answer(project, project.position(file, params.position ?? { line: 0, character: 0 }), params)) ??
            null
          );
        } catch (error) {
          throw error instanceof RenameRefusal
            ? new lsp.ResponseError(lsp.LSPErrorCodes.RequestFailed, error.message)
            : error;
        }
      });
  const canChange = (operation: lsp.ResourceOperationKind): boolean =>
    client().workspace?.workspaceEdit?.resourceOperations?.includes(operation) === true;

  connection.onCompletion(
    about(
      (project, at) => {
        const hasSnippets = client().textDocument?.completion?.completionItem?.snippetSupport === true;
        return project.service.complete(at).map((completion) => toCompletion(project, completion, hasSnippets));
      },
      { needsCheck: false },
    ),
  );
  connection.onHover(
    about((project, at) => {
      const hover = project.service.hover(at);
      const formats = client().textDocument?.hover?.contentFormat;
      const toContent = formats?.includes(lsp.MarkupKind.Markdown) === false ? toPlainText : toMarkdown;
      return hover && { contents: toContent(hover), range: project.range(hover.range) };
    }),
  );
  connection.onDefinition(
    about((project, at) => project.service.definitions(at).map((span) => project.location(span))),
  );
  connection.onImplementation(
    about((project, at) => project.service.implementations(at).map((span) => project.location(span))),
  );
  connection.onReferences(
    about((project, at, { context }: lsp.ReferenceParams) =>
      project.service.references(at, context?.includeDeclaration).map((span) => project.location(span)),
    ),
  );
  connection.onDocumentSymbol(
    about((project, { file }) => {
      const outline = project.service.outline(file);
      return client().textDocument?.documentSymbol?.hierarchicalDocumentSymbolSupport
        ? outline.map((symbol) => toSymbol(project, symbol))
        : toSymbolList(project, outline);
    }),
  );
  connection.onWorkspaceSymbol(({ query }) =>
    projects.inTurn(async () => {
      const found: lsp.SymbolInformation[][] = [];
      for (const project of projects.all()) {
        await project.diagnostics();
        found.push(toSymbolList(project, project.service.search(query)));
      }
      return found.flat();
    }),
  );
  connection.languages.semanticTokens.on(about((project, { file }) => toTokens(project, project.service.tokens(file))));
  connection.onPrepareRename(
    about((project, at) => {
      const name = project.service.renameable(at);
      return name && { range: project.range(name), placeholder: name.text };
    }),
  );
  connection.onRenameRequest(
    about(async (project, at, { newName }: lsp.RenameParams) => {
      // An edit made from a file that has changed unnoticed would corrupt it.
      project.refresh();
      await project.diagnostics();
      const plan = await project.service.rename(at, newName, canChange("rename"));
      return plan && toWorkspaceEdit(project, plan.edits, plan.moves);
    }),
  );
  connection.workspace.onWillRenameFiles(({ files }) =>
    projects.inTurn(async () => {
      const changes: NonNullable<lsp.WorkspaceEdit["changes"]> = {};
      for (const [project, moves] of projects.movesOf(files)) {
        await project.diagnostics();
        Object.assign(changes, toWorkspaceEdit(project, project.service.editsForMoves(moves)).changes);
      }
      return Object.keys(changes).length > 0 ? { changes } : null;
    }),
  );
  connection.onCodeAction(
    about(async (project, { file }, { range, context }: lsp.CodeActionParams) => {
      if (context?.only?.includes(lsp.CodeActionKind.QuickFix) === false) return [];
      const here = (await project.diagnostics()).filter(
        (found) => found.file === file && found.line <= range.end.line + 1 && found.endLine >= range.start.line + 1,
      );
      return here.flatMap((found) =>
        (found.fixes ?? [])
          .filter(
            ({ edits }) =>
              canChange("create") || edits.every((edit) => project.workspace.tree.read(edit.file) !== undefined),
          )
          .map(
            ({ title, isCertain, edits }): lsp.CodeAction => ({
              title,
              kind: lsp.CodeActionKind.QuickFix,
              diagnostics: [toDiagnostic(project, found)],
              isPreferred: isCertain,
              edit: toWorkspaceEdit(project, edits),
            }),
          ),
      );
    }),
  );
}
