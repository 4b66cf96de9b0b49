import { createConnection } from "vscode-languageserver/node";
import { serve } from "../lsp/server.js";
import type { ExitCode } from "../terminal/report.js";

/** Serves an editor on standard input and output. The connection ends the process when the editor leaves. */
export async function lsp({ project }: { project?: string }, version: string): Promise<ExitCode> {
  serve(createConnection(process.stdin, process.stdout), { project, version });
  return 0;
}
