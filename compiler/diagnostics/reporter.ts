import { compareText } from "../model/paths.js";
import { type Code, SEVERITIES, type Severity } from "./codes.js";
import type { Locatable, Location } from "./source.js";

export interface Diagnostic extends Location {
  readonly code: Code;
  readonly severity: Severity;
  readonly message: string;
  readonly hint?: string;
  /** Other places that take part, such as the other side of a collision. */
  readonly related?: readonly (Location & { readonly message: string })[];
}

export interface Details {
  readonly hint?: string | undefined;
  readonly related?: readonly (readonly [at: Locatable, message: string])[];
}

export function diagnostic(code: Code, at: Locatable, message: string, { hint, related }: Details = {}): Diagnostic {
  return {
    code,
    severity: SEVERITIES[code],
    message,
    ...at.locate(),
    ...(hint && { hint }),
    ...(related?.length && { related: related.map(([other, note]) => ({ ...other.locate(), message: note })) }),
  };
}

export function hasErrors(diagnostics: readonly Diagnostic[]): boolean {
  return diagnostics.some(({ severity }) => severity === "error");
}

/** Collects diagnostics. A mistake that is reached twice, through an alias or a shared module, is kept once. */
export class Reporter {
  readonly #found = new Map<string, Diagnostic>();

  report(code: Code, at: Locatable, message: string, details?: Details): void {
    this.add(diagnostic(code, at, message, details));
  }

  add(found: Diagnostic): void {
    const key = [found.file, found.line, found.column, found.code, found.message].join("\n");
    if (!this.#found.has(key)) this.#found.set(key, found);
  }

  /** In the order of files and positions. */
  get diagnostics(): Diagnostic[] {
    return [...this.#found.values()].sort(
      (a, b) => compareText(a.file, b.file) || a.line - b.line || a.column - b.column,
    );
  }
}
