// The language service's answers in the protocol's terms.

import * as lsp from "vscode-languageserver";
import type { Diagnostic, TextEdit } from "../../diagnostics/reporter.js";
import { append } from "../../model/groups.js";
import { CONFIG_FILE } from "../../model/paths.js";
import type { Completion } from "../../service/completion.js";
import type { Hover } from "../../service/hover.js";
import type { Declaration } from "../../service/project-index.js";
import type { RenamePlan } from "../../service/rename.js";
import { TOKEN_TYPES, type Token } from "../../service/semantic-tokens.js";
import type { Outlined } from "../../service/symbols.js";
import type { OpenProject } from "./open-project.js";

const SYMBOL_KINDS: { readonly [Kind in Outlined["kind"]]: lsp.SymbolKind } = {
  case: lsp.SymbolKind.Method,
  agent: lsp.SymbolKind.Class,
  module: lsp.SymbolKind.Module,
  function: lsp.SymbolKind.Function,
  type: lsp.SymbolKind.Struct,
  field: lsp.SymbolKind.Field,
  step: lsp.SymbolKind.Variable,
  item: lsp.SymbolKind.Variable,
  var: lsp.SymbolKind.Constant,
  preset: lsp.SymbolKind.Constant,
  server: lsp.SymbolKind.Namespace,
  tool: lsp.SymbolKind.Function,
  file: lsp.SymbolKind.File,
  handler: lsp.SymbolKind.Function,
};

const COMPLETION_KINDS: { readonly [Kind in Completion["kind"]]: lsp.CompletionItemKind } = {
  agent: lsp.CompletionItemKind.Class,
  module: lsp.CompletionItemKind.Module,
  function: lsp.CompletionItemKind.Function,
  type: lsp.CompletionItemKind.Struct,
  field: lsp.CompletionItemKind.Field,
  step: lsp.CompletionItemKind.Variable,
  item: lsp.CompletionItemKind.Variable,
  var: lsp.CompletionItemKind.Constant,
  preset: lsp.CompletionItemKind.Constant,
  server: lsp.CompletionItemKind.Module,
  tool: lsp.CompletionItemKind.Function,
  file: lsp.CompletionItemKind.File,
  handler: lsp.CompletionItemKind.Function,
  method: lsp.CompletionItemKind.Method,
  label: lsp.CompletionItemKind.EnumMember,
  key: lsp.CompletionItemKind.Property,
  keyword: lsp.CompletionItemKind.Keyword,
  snippet: lsp.CompletionItemKind.Snippet,
};

export const LEGEND: lsp.SemanticTokensLegend = { tokenTypes: [...TOKEN_TYPES], tokenModifiers: ["defaultLibrary"] };

export function toDiagnostic(project: OpenProject, found: Diagnostic): lsp.Diagnostic {
  const { code, severity, message, hint, related } = found;
  return {
    range: project.range(found),
    severity: severity === "error" ? lsp.DiagnosticSeverity.Error : lsp.DiagnosticSeverity.Warning,
    source: "agentc",
    code,
    message: hint ? `${message}\n${hint}` : message,
    ...(related && {
      relatedInformation: related.map((other) => ({ location: project.location(other), message: other.message })),
    }),
  };
}

/** The compiler reports a collision at its second side. Here the first is marked too, since either may be the one to change. */
export function diagnosticsByFile(project: OpenProject, all: readonly Diagnostic[]): Map<string, lsp.Diagnostic[]> {
  const byFile = new Map<string, lsp.Diagnostic[]>();
  const seen = new Set<string>();
  const mirrored = all.flatMap((found): Diagnostic[] => {
    const [other] = found.code.endsWith("-collision") ? (found.related ?? []) : [];
    return other
      ? [{ ...found, ...other, message: found.message, related: [{ ...found, message: "the other one" }] }]
      : [];
  });
  for (const found of [...all, ...mirrored]) {
    const key = [found.file, found.line, found.column, found.message].join("\n");
    if (seen.has(key)) continue;
    seen.add(key);
    append(byFile, fileToMark(project, found.file), toDiagnostic(project, found));
  }
  return byFile;
}

/** An editor cannot open a folder, so a mistake in the source folder as a whole is shown in the settings. */
function fileToMark({ workspace }: OpenProject, file: string): string {
  return file === workspace.model.folders.agents && workspace.tree.read(CONFIG_FILE) !== undefined ? CONFIG_FILE : file;
}

/** An editor with no snippets gets each with its defaults filled in. */
export function toCompletion(project: OpenProject, completion: Completion, hasSnippets: boolean): lsp.CompletionItem {
  const { label, kind, text, range, detail, description } = completion;
  const isSnippet = kind === "snippet" && hasSnippets;
  const newText =
    kind === "snippet" && !hasSnippets ? text.replace(/\$\{\d+(?::([^}]*)|\|([^,|]*)[^}]*)\}|\$\d+/g, "$1$2") : text;
  return {
    label,
    kind: COMPLETION_KINDS[kind],
    textEdit: { range: project.range(range), newText },
    ...(isSnippet && { insertTextFormat: lsp.InsertTextFormat.Snippet }),
    ...(text.includes("\n") && { insertTextMode: lsp.InsertTextMode.adjustIndentation }),
    ...(detail && { detail }),
    ...(description && { documentation: description }),
  };
}

/** A description may come from an MCP server, so it stays text: as Markdown it could load an image. */
export function toMarkdown({ code, description, notes = [] }: Hover): lsp.MarkupContent {
  const fence = "`".repeat(Math.max(2, ...(code?.match(/`+/g) ?? []).map(({ length }) => length)) + 1);
  const parts = [code && `${fence}\n${code}\n${fence}`, description?.replace(/[\\[\]<>]/g, "\\$&"), ...notes];
  return { kind: lsp.MarkupKind.Markdown, value: parts.filter(Boolean).join("\n\n") };
}

export function toPlainText({ code, description, notes = [] }: Hover): lsp.MarkupContent {
  return { kind: lsp.MarkupKind.PlainText, value: [code, description, ...notes].filter(Boolean).join("\n\n") };
}

export function toSymbol(project: OpenProject, symbol: Outlined): lsp.DocumentSymbol {
  return {
    name: symbol.text,
    detail: symbol.kind,
    kind: SYMBOL_KINDS[symbol.kind],
    range: project.range({ file: symbol.file, ...symbol.extent }),
    selectionRange: project.range(symbol),
    children: symbol.children.map((child) => toSymbol(project, child)),
  };
}

export function toSymbolList(
  project: OpenProject,
  symbols: readonly (Declaration | Outlined)[],
): lsp.SymbolInformation[] {
  return symbols.flatMap((symbol) => [
    {
      name: symbol.text,
      kind: SYMBOL_KINDS[symbol.kind],
      location: project.location(symbol),
      containerName: symbol.file,
    },
    ...("children" in symbol ? toSymbolList(project, symbol.children) : []),
  ]);
}

export function toTokens(project: OpenProject, tokens: readonly Token[]): lsp.SemanticTokens {
  const builder = new lsp.SemanticTokensBuilder();
  for (const { range, type, isBuiltIn } of tokens) {
    const { start, end } = project.range(range);
    builder.push(
      start.line,
      start.character,
      end.character - start.character,
      TOKEN_TYPES.indexOf(type),
      Number(isBuiltIn),
    );
  }
  return { data: builder.build().data };
}

/** Plain `changes`, which every editor takes, unless a file has to be made or moved. */
export function toWorkspaceEdit(
  project: OpenProject,
  edits: readonly TextEdit[],
  moves: RenamePlan["moves"] = [],
): lsp.WorkspaceEdit {
  const files = [...new Set(edits.map(({ file }) => file))];
  const editsIn = (path: string): lsp.TextEdit[] =>
    edits
      .filter(({ file }) => file === path)
      .map((edit) => ({ range: project.range(edit), newText: project.withLineEnds(path, edit.text) }));
  const created = files.filter((file) => project.workspace.tree.read(file) === undefined);
  if (created.length + moves.length === 0)
    return { changes: Object.fromEntries(files.map((file) => [project.uriOf(file), editsIn(file)])) };
  return {
    documentChanges: [
      ...created.map((file) => lsp.CreateFile.create(project.uriOf(file))),
      ...files.map((file) => ({
        textDocument: { uri: project.uriOf(file), version: project.files.get(file)?.version ?? null },
        edits: editsIn(file),
      })),
      ...moves.map(({ from, to }) => lsp.RenameFile.create(project.uriOf(from), project.uriOf(to))),
    ],
  };
}
