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

/** A hint that searches the project's names is a function, so that it is worked out only if it will be kept. */
export type Hint = string | (() => string);

/** How many mistakes of one code get a searched hint. Each search reads every name, so more would take quadratic time. */
const MOST_SEARCHED_HINTS = 100;

export interface Details {
  readonly hint?: Hint | undefined;
  readonly related?: readonly (readonly [at: Locatable, message: string])[];
}

export function diagnostic(code: Code, at: Locatable, message: string, { hint, related }: Details = {}): Diagnostic {
  return {
    code,
    severity: SEVERITIES[code],
    message,
    ...at.locate(),
    ...(hint && { hint: typeof hint === "string" ? hint : hint() }),
    ...(related?.length && { related: related.map(([other, note]) => ({ ...other.locate(), message: note })) }),
  };
}

export function hasErrors(diagnostics: readonly Diagnostic[]): boolean {
  return diagnostics.some(({ severity }) => severity === "error");
}

/** Collects diagnostics. A mistake that is reached twice, through an alias or a shared module, is kept once. */
export class Reporter {
  readonly #found = new Map<string, Diagnostic>();
  readonly #searches = new Map<Code, number>();

  report(code: Code, at: Locatable, message: string, details: Details = {}): void {
    const searches = this.#searches.get(code) ?? 0;
    const isSearched = typeof details.hint === "function";
    if (isSearched) this.#searches.set(code, searches + 1);
    const isSkipped = isSearched && searches >= MOST_SEARCHED_HINTS;
    this.add(diagnostic(code, at, message, isSkipped ? { ...details, hint: undefined } : details));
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
