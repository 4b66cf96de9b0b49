import { append } from "../model/groups.js";

/**
 * One kind of thing that analysis notes for editors, such as a reference or the scope of an expression. Record one with
 * `reporter.facts?.record(KIND, file, fact)`, which a plain build skips, and read them with `Workspace.facts`.
 */
export class FactKind<Fact> {
  readonly #byLog = new WeakMap<FactLog, Map<string, Fact[]>>();

  /** The facts of this kind in some logs: those about one file, or all. */
  in(logs: readonly FactLog[], file?: string): Fact[] {
    const facts: Fact[] = [];
    for (const log of logs) {
      const byFile = this.#byLog.get(log);
      if (!byFile) continue;
      for (const list of file === undefined ? byFile.values() : [byFile.get(file) ?? []])
        for (const fact of list) facts.push(fact);
    }
    return facts;
  }

  add(log: FactLog, file: string, fact: Fact): void {
    const byFile = this.#byLog.get(log) ?? new Map<string, Fact[]>();
    append(byFile, file, fact);
    this.#byLog.set(log, byFile);
  }
}

/** The facts of one piece of analysis. They are dropped with it, when something that it read has changed. */
export class FactLog {
  /** `file` is where the fact is written. A line that several agents inherit is recorded once for each. */
  record<Fact>(kind: FactKind<Fact>, file: string, fact: Fact): void {
    kind.add(this, file, fact);
  }
}
