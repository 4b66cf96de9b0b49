// Keeps results between runs over a project that is being edited. Each run goes through the same steps as a cold one, in
// the same order, and skips a step when everything that it read last time still has the same answer.

/** One question that a unit asked, and its answer. */
interface Dependency {
  readonly ask: (...args: never) => unknown;
  readonly args: readonly unknown[];
  readonly answer: unknown;
}

/** One call of a cached function. */
interface Unit {
  readonly args: readonly unknown[];
  readonly reads: Dependency[];
  readonly effects: (() => void)[];
  /** The last run that used it. */
  run: number;
}

/** The results of runs, and what each of them read. A cold build's memo records no reads, and runs once. */
export class Memo {
  readonly #isIncremental: boolean;
  /** Each kept unit, with the table that holds it under its first argument. */
  readonly #tables = new Map<Unit, Map<unknown, unknown>>();
  #run = 0;
  #current: Unit | undefined;
  /** The questions that the current unit has asked, so that each is recorded once. */
  #asked: Map<unknown, Set<unknown>> | undefined;
  /** The effects that wait for the outermost unit to end. Undefined outside any unit. */
  #pending: (() => void)[] | undefined;

  constructor(isIncremental = false) {
    this.#isIncremental = isIncremental;
  }

  /** Identifies the unit that is being computed, if any is. */
  get current(): object | undefined {
    return this.#current;
  }

  /** Does one run, and then drops the units that it did not use. */
  run<Result>(work: () => Result): Result {
    this.#run++;
    const result = work();
    for (const [unit, table] of this.#tables) {
      if (unit.run === this.#run) continue;
      this.#tables.delete(unit);
      table.delete(unit.args[0]);
    }
    return result;
  }

  /**
   * A function with one result for each first argument. That is computed again only when another argument differs, or
   * the answer of a cached or tracked function that it called. So `compute` may read what changes only through those,
   * and change what outlives it only through `effect`. It must not hold on to the variables of a run.
   */
  cached<Args extends readonly unknown[], Result>(compute: (...args: Args) => Result): (...args: Args) => Result {
    const table = new Map<unknown, { readonly unit: Unit; readonly value: Result }>();
    const update = (args: Args): Result => {
      const known = table.get(args[0]);
      if (known && haveSameItems(known.unit.args, args) && this.#reuse(known.unit)) return known.value;
      const unit: Unit = { args, reads: [], effects: [], run: this.#run };
      const value = this.#within(unit, compute, args);
      table.set(args[0], { unit, value });
      if (known) this.#tables.delete(known.unit);
      if (this.#isIncremental) this.#tables.set(unit, table);
      this.#queue(unit);
      return value;
    };
    return this.tracked((...args: Args): Result => {
      if (this.#pending) return update(args);
      const pending: (() => void)[] = [];
      this.#pending = pending;
      try {
        return update(args);
      } finally {
        this.#pending = undefined;
        for (const effect of pending) effect();
      }
    });
  }

  /**
   * A function that units may call to read what changes between runs. It is asked again in each run, so it must be quick
   * and report nothing. Two answers are the same if they are identical, or are lists or plain objects of identical values.
   */
  tracked<Args extends readonly unknown[], Result>(ask: (...args: Args) => Result): (...args: Args) => Result {
    if (!this.#isIncremental) return ask;
    return (...args) => {
      const unit = this.#current;
      if (!unit) return ask(...args);
      const answer = this.#within(undefined, ask, args);
      if (args.length > 1 || this.#isNew(ask, args[0])) unit.reads.push({ ask, args, answer });
      return answer;
    };
  }

  /** Stands for an object that each run may replace. Reading a property and calling a method are both tracked. */
  latest<Target extends object>(target: () => Target): Target {
    const property = this.tracked((key: PropertyKey): unknown => Reflect.get(target(), key));
    const methods = new Map<PropertyKey, unknown>();
    const get = (_empty: object, key: PropertyKey): unknown => {
      const value = methods.get(key) ?? property(key);
      if (typeof value !== "function" || methods.has(key)) return value;
      const call = this.tracked((...args: unknown[]): unknown => Reflect.apply(value, target(), args));
      methods.set(key, call);
      return call;
    };
    return new Proxy({}, { get }) as Target;
  }

  /** Does something now or, inside a unit, once in each run that uses the unit. */
  effect(action: () => void): void {
    if (this.#current) this.#current.effects.push(action);
    else action();
  }

  /** Whether a unit still holds. Its questions are asked in their first order, so no unit runs that a cold run skips. */
  #reuse(unit: Unit): boolean {
    if (unit.run === this.#run) return true;
    if (!this.#within(undefined, holds, [unit])) return false;
    unit.run = this.#run;
    this.#queue(unit);
    return true;
  }

  #queue({ effects }: Unit): void {
    for (const effect of effects) this.#pending?.push(effect);
  }

  #within<Args extends readonly unknown[], Result>(
    unit: Unit | undefined,
    work: (...args: Args) => Result,
    args: Args,
  ): Result {
    const outer = this.#current;
    const asked = this.#asked;
    this.#current = unit;
    this.#asked = undefined;
    try {
      return work(...args);
    } finally {
      this.#current = outer;
      this.#asked = asked;
    }
  }

  #isNew(ask: unknown, argument: unknown): boolean {
    this.#asked ??= new Map();
    const known = this.#asked.get(ask) ?? new Set();
    this.#asked.set(ask, known);
    return known.size < known.add(argument).size;
  }
}

function holds({ reads }: Unit): boolean {
  try {
    return reads.every(({ ask, args, answer }) => isSame(Reflect.apply(ask, undefined, args), answer));
  } catch {
    // The question was about something that is gone. Any other failure comes again when the unit is computed.
    return false;
  }
}

function haveSameItems(a: readonly unknown[], b: readonly unknown[]): boolean {
  return a.length === b.length && a.every((item, index) => item === b[index]);
}

function isSame(a: unknown, b: unknown): boolean {
  if (a === b) return true;
  if (Array.isArray(a)) return Array.isArray(b) && haveSameItems(a, b);
  if (!isPlain(a) || !isPlain(b)) return false;
  const keys = Reflect.ownKeys(a);
  return haveSameItems(keys, Reflect.ownKeys(b)) && keys.every((key) => Reflect.get(a, key) === Reflect.get(b, key));
}

function isPlain(value: unknown): value is object {
  return typeof value === "object" && value !== null && Object.getPrototypeOf(value) === Object.prototype;
}
