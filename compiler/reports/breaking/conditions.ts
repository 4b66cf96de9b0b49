// Evaluates a flow's expressions without their values, so that two versions' conditions can be compared by their meaning.

import type { Expression, Operation } from "../../../runtime/contract/expression.js";
import { finiteValues } from "../../analysis/types/assignability.js";
import { groupedBy } from "../../model/groups.js";
import { fieldsOf, membersOf, type Schema } from "../../model/schemas.js";
import { ALWAYS, type Decision, Decisions, NEVER } from "./decisions.js";

/** A constant, or something that only a run knows. `null` also stands for an absent value. */
type Term = null | boolean | number | string | Unknown;

/** There is one of these for each way to compute a value, so they are compared by identity. */
interface Unknown {
  readonly number: number;
  /** Whether it depends on what a person said. */
  readonly isPersonal: boolean;
  /** For an object that the steps build. */
  readonly members?: ReadonlyMap<string, Value>;
}

/** What a value may be, and in which cases. */
export type Value = ReadonlyMap<Term, Decision>;

/** A comparison that only a run can settle. */
interface Fact {
  readonly subject: Term;
  readonly operator: "==" | ">" | "<";
  readonly other: Term;
}

const isUnknown = (term: Term): term is Unknown => typeof term === "object" && term !== null;
const keyOf = (term: Term): unknown => (isUnknown(term) ? [term.number] : term);

/** Whether a comparison of two constants holds. Undefined for any other, and for the order of texts. */
function verdictOf({ subject, operator, other }: Fact): boolean | undefined {
  if (isUnknown(subject) || isUnknown(other)) return undefined;
  if (operator === "==") return subject === other;
  if (typeof subject !== "number" || typeof other !== "number") return undefined;
  return operator === ">" ? subject > other : subject < other;
}

/** These constants, and a value on each side of every number. An infinity also stands for any other text. */
function samplesAround(constants: readonly Term[]): Term[] {
  const numbers = constants.filter((one) => typeof one === "number").sort((a, b) => a - b);
  const between = numbers.map((number, index) => (number + (numbers[index + 1] ?? Number.POSITIVE_INFINITY)) / 2);
  return [...constants, ...between, Number.NEGATIVE_INFINITY];
}

export function constant(term: Term): Value {
  return new Map([[term, ALWAYS]]);
}

export class Conditions extends Decisions {
  readonly #unknowns = new Map<string, Unknown>();
  readonly #facts: Fact[] = [];
  readonly #factNumbers = new Map<string, number>();
  /** Every value of the terms that have only a few. */
  readonly #ranges = new Map<Term, Term[]>();

  /** The same of what a person may say, as it first was. */
  readonly #firstAnswers = new Map<Term, Term[]>();

  /** The value that this name stands for in both versions. A later `type` replaces an earlier one. */
  named(name: string, type: Schema = {}, isPersonal = false): Value {
    const term = this.#unknown(name, [], { isPersonal });
    const earlier = isPersonal && this.#ranges.get(term);
    if (earlier && !this.#firstAnswers.has(term)) this.#firstAnswers.set(term, earlier);
    this.#limit(term, type, true);
    for (const { name, schema, isPresent } of fieldsOf(type))
      this.#limit(this.#unknown("get", [constant(term), constant(name)]), schema, isPresent);
    return constant(term);
  }

  /** The value that holds in each of some cases, which do not overlap. */
  oneOf(cases: readonly (readonly [Decision, Value])[]): Value {
    const value = new Map<Term, Decision>();
    for (const [outer, part] of cases) {
      for (const [term, inner] of part) {
        const when = this.any([value.get(term) ?? NEVER, this.and(outer, inner)]);
        if (when !== NEVER) value.set(term, when);
      }
    }
    return value;
  }

  either(test: Decision, ifSo: Value, ifNot: Value): Value {
    return this.oneOf([
      [test, ifSo],
      [this.not(test), ifNot],
    ]);
  }

  orElse(value: Value, fallback: Value): Value {
    return this.either(this.equals(value, null), fallback, value);
  }

  object(members: ReadonlyMap<string, Value>): Value {
    return constant(this.#unknown(`{${[...members.keys()]}}`, [...members.values()], { members }));
  }

  /** The result of an operation whose meaning is not looked into. */
  computed(operator: string, operands: readonly Value[]): Value {
    return constant(this.#unknown(operator, operands));
  }

  field(value: Value, name: string): Value {
    const under = (term: Term): Value => {
      if (term === null) return constant(null);
      const members = isUnknown(term) ? term.members : undefined;
      if (members) return members.get(name) ?? constant(null);
      return this.computed("get", [constant(term), constant(name)]);
    };
    return this.oneOf([...value].map(([term, when]) => [when, under(term)]));
  }

  equals(value: Value, term: Term): Decision {
    return this.#compare(value, "==", constant(term));
  }

  evaluate(expression: Expression, read: (name: string) => Value): Value {
    if (typeof expression !== "object" || expression === null) return constant(expression);
    const value = (operand: Expression): Value => this.evaluate(operand, read);
    const decision = this.#decide(expression, value);
    if (decision !== undefined) return this.either(decision, constant(true), constant(false));
    const [operator, ...operands] = expression as readonly [string, ...Expression[]];
    switch (expression[0]) {
      case "var":
        return read(expression[1]);
      case "if":
        return this.either(this.equals(value(expression[1]), true), value(expression[2]), value(expression[3]));
      case "??":
        return this.orElse(value(expression[1]), value(expression[2]));
      case "object":
        return this.object(new Map(Object.entries(expression[1]).map(([name, member]) => [name, value(member)])));
      case "get": {
        const [, target, ...keys] = expression;
        if (!keys.every((key) => typeof key === "string")) break;
        return keys.reduce((outer: Value, key) => this.field(outer, key), value(target));
      }
    }
    return this.computed(operator, operands.map(value));
  }

  /** Whether `wide` provably holds whenever `narrow` does. */
  isWithin(narrow: Decision, wide: Decision): boolean {
    let outside = this.and(narrow, this.not(wide));
    const facts = [...this.factsOf(outside)].sort((a, b) => a - b).flatMap((number) => this.#facts[number] ?? []);
    // The facts about one subject hold only in the combinations that some value of it gives.
    for (const [subject, related] of groupedBy(facts, (fact) => (isUnknown(fact.other) ? [] : [fact.subject]))) {
      const samples = this.#ranges.get(subject) ?? samplesAround(related.map(({ other }) => other));
      const combinations = samples.map((sample) =>
        related.reduce((all, fact) => {
          const [holds, verdict] = [this.#holds(fact), verdictOf({ ...fact, subject: sample })];
          return verdict === undefined ? all : this.and(all, verdict ? holds : this.not(holds));
        }, ALWAYS),
      );
      outside = this.and(outside, this.any(combinations));
    }
    return outside === NEVER;
  }

  /** A decision of the first version, which holds for an answer that only the second offers if it held for every other. */
  forNewAnswers(decision: Decision): Decision {
    let strict = decision;
    for (const [subject, answers] of this.#firstAnswers) {
      const facts = [...this.factsOf(strict)].filter((number) => this.#facts[number]?.subject === subject);
      if (facts.length === 0 || this.#ranges.get(subject)?.every((answer) => answers.includes(answer))) continue;
      const cases = answers.map((answer) => {
        const verdicts = facts.flatMap((number) => {
          const verdict = verdictOf({ ...(this.#facts[number] as Fact), subject: answer });
          return verdict === undefined ? [] : [[number, verdict] as const];
        });
        return this.given(strict, new Map(verdicts));
      });
      const isKnown = this.any(answers.map((answer) => this.equals(constant(subject), answer)));
      strict = this.choose(isKnown, strict, this.all(cases));
    }
    return strict;
  }

  /** Whether what a person says plays a part in a decision. */
  isPersonal(decision: Decision): boolean {
    return [...this.factsOf(decision)].some((number) => {
      const { subject = null, other = null } = this.#facts[number] ?? {};
      return [subject, other].some((term) => isUnknown(term) && term.isPersonal);
    });
  }

  /** When an operation that gives a boolean holds. Undefined for any other. */
  #decide(operation: Operation, value: (operand: Expression) => Value): Decision | undefined {
    const [operator, left = null, right = null] = operation as readonly [string, ...Expression[]];
    const holds = (operand: Expression): Decision => this.equals(value(operand), true);
    switch (operator) {
      case "!":
        return this.not(holds(left));
      case "&&":
        return this.and(holds(left), holds(right));
      case "||":
        return this.any([holds(left), holds(right)]);
      case "nullish":
        return this.equals(value(left), null);
      case "==":
      case ">":
      case "<":
        return this.#compare(value(left), operator, value(right));
      case "!=":
      case "<=":
      case ">=":
        return this.not(
          this.#compare(value(left), ({ "!=": "==", "<=": ">", ">=": "<" } as const)[operator], value(right)),
        );
      default:
        return undefined;
    }
  }

  #compare(left: Value, operator: Fact["operator"], right: Value): Decision {
    return this.any(
      [...left].flatMap(([subject, one]) =>
        [...right].map(([other, two]) => this.and(this.and(one, two), this.#holds({ subject, operator, other }))),
      ),
    );
  }

  #holds(fact: Fact): Decision {
    const { subject, operator, other } = fact;
    // A comparison is written one way round, with its constant last.
    if (isUnknown(other) && (!isUnknown(subject) || other.number < subject.number)) {
      const turned = ({ "==": "==", ">": "<", "<": ">" } as const)[operator];
      return this.#holds({ subject: other, operator: turned, other: subject });
    }
    const verdict = verdictOf(fact);
    if (verdict !== undefined) return verdict ? ALWAYS : NEVER;
    if (isUnknown(subject) && subject.members && other === null) return NEVER;
    const key = JSON.stringify([keyOf(subject), operator, keyOf(other)]);
    const number = this.#factNumbers.get(key) ?? this.#facts.push(fact) - 1;
    this.#factNumbers.set(key, number);
    return this.fact(number);
  }

  #unknown(operator: string, operands: readonly Value[], more: Partial<Unknown> = {}): Unknown {
    const parts = operands.map((value) => [...value].map(([term, when]) => JSON.stringify([keyOf(term), when])).sort());
    const key = JSON.stringify([operator, parts]);
    const unknown = this.#unknowns.get(key) ?? {
      number: this.#unknowns.size,
      isPersonal: operands.some((value) =>
        [...value].some(([term, when]) => (isUnknown(term) && term.isPersonal) || this.isPersonal(when)),
      ),
      ...more,
    };
    this.#unknowns.set(key, unknown);
    return unknown;
  }

  #limit(term: Term, type: Schema, isPresent: boolean): void {
    const values = membersOf(type).flatMap((member) => finiteValues(member) ?? [{}]);
    if (values.every((value) => typeof value !== "object" || value === null))
      this.#ranges.set(term, isPresent ? values : [...values, null]);
    else this.#ranges.delete(term);
  }
}
