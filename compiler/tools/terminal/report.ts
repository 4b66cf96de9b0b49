// How a command ends: its diagnostics, its errors and its exit code.

import path from "node:path";
import { type Format, renderDiagnostics } from "../../diagnostics/render.js";
import { type Diagnostic, hasErrors } from "../../diagnostics/reporter.js";
import { escapeControls } from "../../diagnostics/terminal-text.js";
import { digits, plural } from "../../diagnostics/wording.js";
import { findUpward } from "../project/disk.js";

/** 0: fine. 1: problems were found. 2: wrong usage, or the tool itself failed. */
export type ExitCode = 0 | 1 | 2;

export interface ProjectOptions {
  readonly project?: string | undefined;
  readonly format?: Format | undefined;
}

export function usesColor(stream: NodeJS.WriteStream): boolean {
  const { NO_COLOR, FORCE_COLOR, TERM } = process.env;
  if (NO_COLOR) return false;
  return FORCE_COLOR === undefined ? stream.isTTY === true && TERM !== "dumb" : FORCE_COLOR !== "0";
}

const MOST_SHOWN = 1000;

/** Prints diagnostics: for people on standard error, for programs on standard output. `success` is for people only. */
export function report(
  root: string,
  diagnostics: readonly Diagnostic[],
  format: Format = "human",
  success?: string,
): ExitCode {
  const failed = hasErrors(diagnostics);
  if (format === "human") {
    const errors = diagnostics.filter(({ severity }) => severity === "error");
    // Warnings never crowd out errors.
    const shown = (diagnostics.length > MOST_SHOWN && failed ? errors : diagnostics).slice(0, MOST_SHOWN);
    if (shown.length > 0) process.stderr.write(renderDiagnostics(shown, format, { color: usesColor(process.stderr) }));
    if (shown.length < diagnostics.length)
      process.stderr.write(
        `${digits(diagnostics.length - shown.length)} more are not shown. \`--format json\` lists all.\n`,
      );
    if (failed) process.stderr.write(`Found ${plural(errors.length, "error")}.\n`);
    else if (success !== undefined) process.stdout.write(`${success}\n`);
  } else {
    const inRepository = path.relative(findUpward(root, ".git") ?? root, root).replaceAll(path.sep, "/");
    process.stdout.write(renderDiagnostics(diagnostics, format, { pathPrefix: inRepository && `${inRepository}/` }));
  }
  return failed ? 1 : 0;
}

/** Something that the user can put right. Its message names the fix, and `code` is for `--json`. */
export class Problem extends Error {
  readonly code: string;

  constructor(code: string, message: string) {
    super(message);
    this.code = code;
  }
}

/** Flushes the output and exits. The user's code, once loaded, may hold a timer or a connection open for ever. */
export async function exitAfterOutput(code: number): Promise<never> {
  await Promise.all([process.stdout, process.stderr].map((stream) => new Promise((sent) => stream.write("", sent))));
  process.exit(code);
}

export function printError(text: string): void {
  process.stderr.write(`error: ${escapeControls(text)}\n`);
}
