// Yes-or-no formulas as binary decision diagrams. Two formulas that hold in the same cases are the same number.

export type Decision = number;

export const NEVER: Decision = 0;
export const ALWAYS: Decision = 1;

/** Some formulas take exponential room, and each fact takes a level of the stack. */
const MOST_CHOICES = 1_000_000;
const MOST_FACTS = 2_000;

export class TooComplex extends Error {}

/** A decision that goes by one fact. Those under it go by earlier facts, so a formula grows at its top. */
type Fork = readonly [fact: number, ifSo: Decision, ifNot: Decision];

export class Decisions {
  readonly #forks: Fork[] = [
    [-1, NEVER, NEVER],
    [-1, ALWAYS, ALWAYS],
  ];
  readonly #numbers = new Map<string, Decision>();
  readonly #chosen = new Map<string, Decision>();

  /** The decision that holds whenever the fact with this number does. */
  fact(fact: number): Decision {
    if (fact >= MOST_FACTS) throw new TooComplex();
    return this.#fork([fact, ALWAYS, NEVER]);
  }

  not(one: Decision): Decision {
    return this.choose(one, NEVER, ALWAYS);
  }

  and(one: Decision, other: Decision): Decision {
    return this.choose(one, other, NEVER);
  }

  all(decisions: readonly Decision[]): Decision {
    return decisions.reduce((one, other) => this.and(one, other), ALWAYS);
  }

  any(decisions: readonly Decision[]): Decision {
    return decisions.reduce((one, other) => this.choose(one, ALWAYS, other), NEVER);
  }

  choose(test: Decision, ifSo: Decision, ifNot: Decision): Decision {
    if (test === ALWAYS || ifSo === ifNot) return ifSo;
    if (test === NEVER) return ifNot;
    if (ifSo === ALWAYS && ifNot === NEVER) return test;
    const key = `${test} ${ifSo} ${ifNot}`;
    const known = this.#chosen.get(key);
    if (known !== undefined) return known;
    if (this.#chosen.size > MOST_CHOICES) throw new TooComplex();
    const top = Math.max(...[test, ifSo, ifNot].map((one) => this.#forks[one]?.[0] ?? -1));
    const side = (index: 1 | 2): Decision => {
      const under = (one: Decision): Decision => (this.#forks[one]?.[0] === top ? this.#forks[one][index] : one);
      return this.choose(under(test), under(ifSo), under(ifNot));
    };
    const chosen = this.#fork([top, side(1), side(2)]);
    this.#chosen.set(key, chosen);
    return chosen;
  }

  /** A decision in which some facts are settled. */
  given(decision: Decision, settled: ReadonlyMap<number, boolean>, known = new Map<Decision, Decision>()): Decision {
    const [fact = -1, ifSo = NEVER, ifNot = NEVER] = this.#forks[decision] ?? [];
    if (fact < 0) return decision;
    const under = (one: Decision): Decision => this.given(one, settled, known);
    const result =
      known.get(decision) ??
      (settled.has(fact) ? under(settled.get(fact) ? ifSo : ifNot) : this.#fork([fact, under(ifSo), under(ifNot)]));
    known.set(decision, result);
    return result;
  }

  /** The facts that a decision depends on. */
  factsOf(decision: Decision): Set<number> {
    const [facts, reached] = [new Set<number>(), new Set([decision])];
    // The loop also visits the decisions that it adds.
    for (const one of reached) {
      const [fact = -1, ...under] = this.#forks[one] ?? [];
      if (fact >= 0) facts.add(fact);
      for (const next of under) reached.add(next);
    }
    return facts;
  }

  #fork(fork: Fork): Decision {
    if (fork[1] === fork[2]) return fork[1];
    const key = fork.join();
    const number = this.#numbers.get(key) ?? this.#forks.push(fork) - 1;
    this.#numbers.set(key, number);
    return number;
  }
}
