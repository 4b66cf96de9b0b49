/**
 * One kind of thing that analysis notes for editors, such as a reference or the scope of an expression. Record one with
 * `reporter.facts?.record(KIND, file, fact)`, which a plain build skips, and read them with `Workspace.facts`.
 */
export class FactKind<Fact> {
  readonly #byLog = new WeakMap<FactLog, Map<string, Fact[]>>();

  /** The facts of this kind in one log, by the file that they are about. */
  in(log: FactLog): Map<string, Fact[]> {
    const byFile = this.#byLog.get(log) ?? new Map<string, Fact[]>();
    this.#byLog.set(log, byFile);
    return byFile;
  }
}

/** The facts of one piece of analysis. They are dropped with it, when something that it read has changed. */
export class FactLog {
  /** `file` is where the fact is written. A line that several agents inherit is recorded once for each. */
  record<Fact>(kind: FactKind<Fact>, file: string, fact: Fact): void {
    const byFile = kind.in(this);
    const facts = byFile.get(file);
    if (facts) facts.push(fact);
    else byFile.set(file, [fact]);
  }
}
