import type { Diagnostic } from "../diagnostics/reporter.js";
import type { Schema } from "./ir.js";

/** What a `handler` names. `file` is relative to the project's root. */
export interface HandlerExport {
  readonly file: string;
  readonly export: string;
}

/** A handler whose function leaves something out of the YAML. */
export interface HandlerRequest extends HandlerExport {
  readonly needsSignature: boolean;
}

/** What TypeScript says of one export, as plain data. */
export interface HandlerFacts {
  /** False when the file has no such export. */
  readonly exists: boolean;
  readonly description?: string | undefined;
  /** Absent when it was not asked for, or there are problems. */
  readonly signature?: { readonly input: Schema; readonly output: Schema } | undefined;
  readonly problems: readonly Diagnostic[];
}

export function handlerKey(handler: HandlerExport): string {
  return `${handler.file}#${handler.export}`;
}
