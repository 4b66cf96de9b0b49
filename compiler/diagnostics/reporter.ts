import { compareText } from "../model/paths.js";
import { type Code, SEVERITIES, type Severity } from "./codes.js";
import type { FactLog } from "./facts.js";
import type { Locatable, Location, Range } from "./source.js";

/** Puts `text` in place of a range. Its lines end with line feeds, whatever the file's own do. */
export interface TextEdit extends Range {
  readonly text: string;
}

/** A change that puts a mistake right. Its edits do not overlap, and one may create a file. */
export interface Fix {
  readonly title: string;
  /** Whether it is the only sensible reading, so that `agentc check --fix` applies it unasked. */
  readonly isCertain: boolean;
  readonly edits: readonly TextEdit[];
}

export interface Diagnostic extends Location {
  readonly code: Code;
  readonly severity: Severity;
  readonly message: string;
  readonly hint?: string;
  /** Other places that take part, such as the other side of a collision. */
  readonly related?: readonly (Location & { readonly message: string })[];
  readonly fixes?: readonly Fix[];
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

/** An agent that extends another. What it inherits is checked again for it, since its own keys may not fit. */
export interface Heir {
  readonly file: string;
  /** The files of its parent, its parent's parent and so on. */
  readonly ancestors: readonly string[];
  /** Added to a mistake in an inherited line that only this agent has. */
  readonly note: readonly [at: Locatable, message: string];
  /** Whether an ancestor could not be found, which has been reported. */
  readonly isOrphan: boolean;
}

/** Mistakes that an ancestor's keys might have put right. */
const MAYBE_INHERITED: readonly Code[] = ["unknown-type", "unknown-variable", "unknown-function"];

/** Collects diagnostics. A mistake that is reached twice, through an alias, a shared module or `extends`, is kept once. */
export class Reporter {
  readonly #found = new Map<string, Diagnostic>();
  readonly #searches = new Map<Code, number>();
  /** What was found for heirs, outside their own files. */
  readonly #inherited: { heir: Heir; found: Diagnostic }[] = [];
  #heir: Heir | undefined;
  /** Where to note what editors ask about. Undefined in a plain build. */
  readonly facts: FactLog | undefined;

  constructor(facts?: FactLog) {
    this.facts = facts;
  }

  /** Runs the checks of one agent. `heir` is undefined when it extends none. */
  checking<Result>(heir: Heir | undefined, work: () => Result): Result {
    const outer = this.#heir;
    this.#heir = heir;
    const result = work();
    this.#heir = outer;
    return result;
  }

  report(code: Code, at: Locatable, message: string, details: Details = {}): void {
    const searches = this.#searches.get(code) ?? 0;
    const isSearched = typeof details.hint === "function";
    if (isSearched) this.#searches.set(code, searches + 1);
    const isSkipped = isSearched && searches >= MOST_SEARCHED_HINTS;
    this.add(diagnostic(code, at, message, isSkipped ? { ...details, hint: undefined } : details));
  }

  add(found: Diagnostic): void {
    const heir = this.#heir;
    if (heir?.isOrphan && MAYBE_INHERITED.includes(found.code)) return;
    if (heir && found.file !== heir.file) this.#inherited.push({ heir, found });
    else if (!this.#found.has(keyOf(found))) this.#found.set(keyOf(found), found);
  }

  /** In the order of files and positions. */
  get diagnostics(): Diagnostic[] {
    return [...this.#found.values(), ...this.#causedByHeirs()].sort(
      (a, b) => compareText(a.file, b.file) || a.line - b.line || a.column - b.column,
    );
  }

  /** The mistakes in inherited lines that no ancestor has too, each with a note of the heirs that have it. */
  #causedByHeirs(): Iterable<Diagnostic> {
    const known = new Set([
      ...Array.from(this.#found.values(), spotOf),
      ...this.#inherited.map(({ heir, found }) => spotOf(found) + heir.file),
    ]);
    const caused = new Map<string, Diagnostic>();
    const noted = new Set<string>();
    for (const { heir, found } of this.#inherited) {
      const [spot, key] = [spotOf(found), keyOf(found)];
      if (known.has(spot) || heir.ancestors.some((file) => known.has(spot + file))) continue;
      if (noted.has(key + heir.file)) continue;
      noted.add(key + heir.file);
      const [at, message] = heir.note;
      const first = caused.get(key) ?? found;
      caused.set(key, { ...first, related: [...(first.related ?? []), { ...at.locate(), message }] });
    }
    return caused.values();
  }
}

function spotOf({ file, line, column, code }: Diagnostic): string {
  return `${file}\n${line}\n${column}\n${code}\n`;
}

function keyOf(found: Diagnostic): string {
  return spotOf(found) + found.message;
}
