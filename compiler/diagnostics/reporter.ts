import { Memo } from "../model/memo.js";
import { compareText } from "../model/paths.js";
import { type Code, SEVERITIES, type Severity } from "./codes.js";
import { FactLog } from "./facts.js";
import { type Fix, spellingFixes } from "./fixes.js";
import type { Locatable, Location } from "./source.js";

export type { Fix, TextEdit } from "./fixes.js";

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

/** A mistake in a shared line may be found for a thousand agents. */
const MOST_RELATED = 10;

export interface Details {
  readonly hint?: Hint | undefined;
  readonly related?: readonly (readonly [at: Locatable, message: string])[];
  /** Besides those that a "did you mean" in the hint brings by itself. A function is skipped with a searched hint. */
  readonly fixes?: readonly Fix[] | (() => readonly Fix[]) | undefined;
}

export function diagnostic(code: Code, at: Locatable, message: string, details: Details = {}): Diagnostic {
  const { related } = details;
  const location = at.locate();
  const hint = typeof details.hint === "function" ? details.hint() : details.hint;
  const given = typeof details.fixes === "function" ? details.fixes() : details.fixes;
  const fixes = [...(hint ? spellingFixes(code, location, hint) : []), ...(given ?? [])];
  return {
    code,
    severity: SEVERITIES[code],
    message,
    ...location,
    ...(hint && { hint }),
    ...(related?.length && { related: related.map(([other, note]) => ({ ...other.locate(), message: note })) }),
    ...(fixes.length > 0 && { fixes }),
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
  /** Whether an ancestor could not be found or wholly read, which has been reported. */
  readonly isOrphan: boolean;
}

/** Mistakes that an ancestor's keys might have put right. */
const MAYBE_INHERITED: readonly Code[] = ["unknown-type", "unknown-variable", "unknown-function"];

/** What a reporter knows of one unit of analysis while that runs. Its reports count for the rest only once it has ended. */
interface UnitState {
  heir?: Heir | undefined;
  log?: FactLog;
  readonly searched: Code[];
  readonly found: Diagnostic[];
}

/** Collects diagnostics. A mistake that is reached twice, through an alias, a shared module or `extends`, is kept once. */
export class Reporter {
  /** Keeps results between the runs of a `Workspace`. What a unit reports is kept with it. */
  readonly memo: Memo;
  readonly #found = new Map<string, Diagnostic>();
  readonly #searches = new Map<Code, number>();
  /** What was found for heirs, outside their own files. */
  #inherited: { heir: Heir; found: Diagnostic }[] = [];
  #logs: FactLog[] | undefined;
  #units: WeakMap<object, UnitState> | undefined;
  readonly #maySearch: (code: Code, ownSearches: number) => boolean;
  readonly #sorted: () => Diagnostic[];

  constructor(memo: Memo = new Memo(), recordsFacts = false) {
    this.memo = memo;
    this.#logs = recordsFacts ? [] : undefined;
    this.#maySearch = memo.tracked((code, own) => (this.#searches.get(code) ?? 0) + own < MOST_SEARCHED_HINTS);
    this.#sorted = memo.tracked(() => [...this.#found.values(), ...this.#causedByHeirs()].sort(byPosition));
  }

  /** Forgets what one run has found, before the next. */
  clear(): void {
    this.#found.clear();
    this.#searches.clear();
    this.#inherited = [];
    this.#logs &&= [];
    this.#units = undefined;
  }

  /** Where to note what editors ask about. Undefined in a plain build. */
  get facts(): FactLog | undefined {
    if (!this.#logs) return undefined;
    const unit = this.#unit();
    if (unit.log) return unit.log;
    const log = new FactLog();
    this.memo.effect(() => this.#logs?.push(log));
    unit.log = log;
    return log;
  }

  get logs(): readonly FactLog[] {
    return this.#logs ?? [];
  }

  /** Runs the checks of one agent. `heir` is undefined when it extends none. */
  checking<Result>(heir: Heir | undefined, work: () => Result): Result {
    if (!heir && !this.#units) return work();
    const unit = this.#unit();
    const outer = unit.heir;
    unit.heir = heir;
    const result = work();
    unit.heir = outer;
    return result;
  }

  report(code: Code, at: Locatable, message: string, details: Details = {}): void {
    const isSkipped = typeof details.hint === "function" && !this.#search(code);
    this.add(diagnostic(code, at, message, isSkipped ? { ...details, hint: undefined, fixes: undefined } : details));
  }

  add(found: Diagnostic): void {
    const unit = this.#unit();
    const { heir } = unit;
    if (heir?.isOrphan && MAYBE_INHERITED.includes(found.code)) return;
    if (this.memo.current) unit.found.push(found);
    this.memo.effect(() => {
      if (heir && found.file !== heir.file) this.#inherited.push({ heir, found });
      else if (!this.#found.has(keyOf(found))) this.#found.set(keyOf(found), found);
    });
  }

  /** In the order of files and positions. A unit that reads them depends on all that came before it. */
  get diagnostics(): Diagnostic[] {
    return this.memo.current ? [...this.#sorted(), ...this.#unit().found].sort(byPosition) : this.#sorted();
  }

  #unit(): UnitState {
    const key = this.memo.current ?? this;
    this.#units ??= new WeakMap();
    const unit = this.#units.get(key) ?? { searched: [], found: [] };
    this.#units.set(key, unit);
    return unit;
  }

  /** Counts a search for a hint. False when there have been too many. */
  #search(code: Code): boolean {
    const { searched } = this.#unit();
    if (!this.#maySearch(code, searched.filter((other) => other === code).length)) return false;
    if (this.memo.current) searched.push(code);
    this.memo.effect(() => this.#searches.set(code, (this.#searches.get(code) ?? 0) + 1));
    return true;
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
      const related = [...(first.related ?? []), { ...at.locate(), message }].slice(0, MOST_RELATED);
      // The line is right for the ancestor that has it.
      const fixes = first.fixes?.map((fix) => ({ ...fix, isCertain: false }));
      caused.set(key, { ...first, related, ...(fixes && { fixes }) });
    }
    return caused.values();
  }
}

function byPosition(a: Diagnostic, b: Diagnostic): number {
  return compareText(a.file, b.file) || a.line - b.line || a.column - b.column;
}

function spotOf({ file, line, column, code }: Diagnostic): string {
  return `${file}\n${line}\n${column}\n${code}\n`;
}

function keyOf(found: Diagnostic): string {
  return spotOf(found) + found.message;
}
