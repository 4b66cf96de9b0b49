// Walks an agent and the flows below it as one program, and finds the cases in which each call with side effects is made.

import type { Expression } from "../../../runtime/contract/expression.js";
import type { CallStep, Step } from "../../../runtime/contract/flow.js";
import { CONTEXT_PREFIX, dottedName, TODAY } from "../../../runtime/contract/names.js";
import { field } from "../../../runtime/support/json.js";
import type { Agent, Callable, Project } from "../../model/ir.js";
import { fieldsOf, type Schema } from "../../model/schemas.js";
import { argumentsOf, calleeOf } from "../../model/steps.js";
import { expressionOf } from "./approval-operands.js";
import { type Conditions, constant, type Value } from "./conditions.js";
import { ALWAYS, type Decision, NEVER, TooComplex } from "./decisions.js";
import type { Version } from "./function-changes.js";
import { codeOf } from "./safeguards.js";

/** Each step that calls a flow walks it again. */
const MOST_STEPS = 50_000;

/** A step that brings in a value from outside: a question, a call, the items of an `each`, or a loop's previous pass. */
export interface Source {
  readonly owner: string;
  readonly id: string | undefined;
  /** The type of a question, or the code that a call runs. */
  readonly kind: string;
  /** What it asks or passes. */
  readonly text: string;
  /** The name of its entry, if that has an approval. */
  readonly approved?: string | undefined;
}

/** Gives the nth source its name. `wasApproved` names the entry whose approval it had in the other version. */
export type Naming = (index: number) => { readonly name: string; readonly wasApproved?: string | undefined };

/** A call of a function that is not `idempotent`. */
export interface Effect {
  readonly owner: string;
  readonly entry: Callable;
  /** When the steps come to it. */
  readonly reached: Decision;
  /** When its own approval, or that of an agent around it, is sure to ask. */
  readonly held: Decision;
}

/** One run of a flow. */
interface Round {
  readonly agent: Agent;
  /** The agents above it, which it may call again. */
  readonly above: readonly Agent[];
  readonly names: Map<string, Value>;
  readonly held: Decision;
  readonly returns: [Decision, Value][];
  /** Where the innermost loop is left. */
  readonly breaks: Decision[];
}

/** When the flow goes on after a step, and the step's value. */
type After = readonly [goesOn: Decision, value: Value];

const ABSENT = constant(null);

export class CallPaths {
  readonly sources: Source[] = [];
  readonly effects: Effect[] = [];
  readonly #project: Project;
  readonly #logic: Conditions;
  readonly #naming: Naming;
  readonly #context: Value;
  readonly #outsiders = new Map<string, Value>();
  #steps = 0;

  constructor({ agent, project }: Version, logic: Conditions, naming: Naming) {
    this.#project = project;
    this.#logic = logic;
    this.#naming = naming;
    const { input, context = {} } = agent.settings;
    const given = (name: string, type: Schema): Map<string, Value> => {
      const value = logic.named(name, type);
      return this.#withDefaults(type, (field) => logic.field(value, field));
    };
    this.#context = logic.object(given("context", context));
    this.#run(agent, given("input", input), ALWAYS, NEVER, []);
  }

  #withDefaults(type: Schema, given: (name: string) => Value): Map<string, Value> {
    return new Map(
      fieldsOf(type).map(({ name, schema: { default: fallback }, isRequired }) => [
        name,
        isRequired || fallback === undefined || typeof fallback === "object"
          ? given(name)
          : this.#logic.orElse(given(name), constant(fallback as boolean | number | string)),
      ]),
    );
  }

  /** Returns the ways in which the agent gives an output. Undefined if it has a model, which may call anything or nothing. */
  #run(
    agent: Agent,
    names: Map<string, Value>,
    reached: Decision,
    held: Decision,
    above: readonly Agent[],
  ): Round["returns"] | undefined {
    if (above.includes(agent)) return undefined;
    const round: Round = { agent, above, names, held, returns: [], breaks: [] };
    if (agent.flow) {
      const [goesOn] = this.#block(agent.flow.steps, round, reached);
      return [...round.returns, [goesOn, ABSENT]];
    }
    const children = agent.persistentAgents.map(
      (child): Callable => ({ ...child, description: "", target: { kind: "agent", ...child } }),
    );
    for (const entry of [...agent.functions, ...children]) {
      const written = this.#logic.named(`${agent.name} gives ${codeOf(entry)}`, entry.input);
      this.#enter(entry, (name) => this.#logic.field(written, name), round, reached);
    }
    return undefined;
  }

  /** Notes a call, or the calls below it. Returns what `#run` does, for a flow. */
  #enter(
    entry: Callable,
    given: (name: string) => Value,
    round: Round,
    reached: Decision,
  ): Round["returns"] | undefined {
    if (++this.#steps > MOST_STEPS) throw new TooComplex();
    const { target, approval, inputs = {} } = entry;
    const args = this.#withDefaults(entry.input, (name) => {
      const filled = expressionOf(Object.hasOwn(inputs, name) && inputs[name]);
      return filled === undefined ? given(name) : this.#evaluate(filled, round);
    });
    const when = typeof approval === "object" ? approval.when : approval === "required";
    const held = this.#logic.any([round.held, this.#test(when, { ...round, names: args })]);
    const child = target.kind === "agent" && this.#project.agents.get(target.agent);
    if (child) return this.#run(child, args, reached, held, [...round.above, round.agent]);
    if (!entry.idempotent) this.effects.push({ owner: round.agent.name, entry, reached, held });
    return undefined;
  }

  #evaluate(expression: Expression, round: Round): Value {
    return this.#logic.evaluate(expression, (name) => {
      if (name.startsWith(CONTEXT_PREFIX)) return this.#logic.field(this.#context, name.slice(CONTEXT_PREFIX.length));
      return round.names.get(name) ?? (name === "context" ? this.#context : this.#outside(round, name));
    });
  }

  /** A value that no step has given yet, such as `$today` or what a loop's previous pass left. It may have been renamed. */
  #outside(round: Round, name: string): Value {
    const key = name === TODAY ? name : `${round.agent.name} ${name}`;
    const value =
      this.#outsiders.get(key) ??
      this.#logic.named(name === TODAY ? name : this.#source(round, name, "carried", null).name);
    this.#outsiders.set(key, value);
    return value;
  }

  #test(condition: Expression, round: Round): Decision {
    return this.#logic.equals(this.#evaluate(condition, round), true);
  }

  #source(round: Round, id: string | undefined, kind: string, text: Expression, approved?: string): ReturnType<Naming> {
    return this.#naming(
      this.sources.push({ owner: round.agent.name, id, kind, text: JSON.stringify(text), approved }) - 1,
    );
  }

  #block(steps: readonly Step[], round: Round, reached: Decision): After {
    let after: After = [reached, ABSENT];
    for (const step of steps) {
      after = this.#step(step, round, after[0]);
      if (step.id !== undefined) round.names.set(step.id, after[1]);
    }
    return after;
  }

  /** Runs the first of some blocks whose test holds. The steps of the others are absent afterwards. */
  #branches(blocks: readonly (readonly [Decision, readonly Step[]])[], round: Round, reached: Decision): After {
    const logic = this.#logic;
    let rest = ALWAYS;
    const taken = blocks.map(([test, steps]) => {
      const when = logic.and(rest, test);
      rest = logic.and(rest, logic.not(test));
      const names = new Map(round.names);
      return { when, names, after: this.#block(steps, { ...round, names }, logic.and(reached, when)) };
    });
    for (const { when, names } of taken)
      for (const [id, value] of names) if (!round.names.has(id)) round.names.set(id, logic.either(when, value, ABSENT));
    return [
      logic.any(taken.map(({ after }) => after[0])),
      logic.oneOf(taken.map(({ when, after }) => [when, after[1]])),
    ];
  }

  #step(step: Step, round: Round, reached: Decision): After {
    const logic = this.#logic;
    const type = round.agent.flow?.sources.get(step)?.value?.schema;
    switch (step.kind) {
      case "call":
        return this.#call(step, type, round, reached);
      case "ask":
        return [reached, logic.named(this.#source(round, step.id, `ask ${step.type}`, step.question).name, type, true)];
      case "value":
        return [reached, this.#evaluate(step.value, round)];
      case "if": {
        const test = this.#test(step.condition, round);
        return this.#branches(
          [
            [test, step.steps],
            [ALWAYS, step.else ?? []],
          ],
          round,
          reached,
        );
      }
      case "switch": {
        const subject = this.#evaluate(step.subject, round);
        const cases = step.cases.map(({ label, steps }) => {
          const isText = label !== "true" && label !== "false";
          return [logic.equals(subject, isText ? label : label === "true"), steps] as const;
        });
        return this.#branches([...cases, [ALWAYS, step.default ?? []]], round, reached);
      }
      case "loop": {
        // One pass stands for them all. Without an `else`, the round fails unless it breaks.
        const breaks: Decision[] = [];
        const [spent] = this.#block(step.steps, { ...round, breaks }, reached);
        const [goesOn] = step.else ? this.#block(step.else, round, spent) : [NEVER];
        return [logic.any([...breaks, goesOn]), ABSENT];
      }
      case "break": {
        const test = this.#test(step.condition, round);
        round.breaks.push(logic.and(reached, test));
        return [logic.and(reached, logic.not(test)), ABSENT];
      }
      case "each": {
        const { name } = this.#source(round, step.as, "each", step.list);
        const names = new Map(round.names).set(step.as, logic.named(name));
        const [passed, value] = this.#block(step.steps, { ...round, names }, reached);
        const isEmpty = logic.equals(logic.named(`${name} is empty`), true);
        return [logic.choose(isEmpty, reached, passed), logic.computed("each", [value])];
      }
      case "parallel": {
        const ends = step.steps.map((member) => this.#block([member], round, reached)[0]);
        return [logic.all([reached, ...ends]), ABSENT];
      }
      case "return":
        round.returns.push([reached, this.#evaluate(step.value, round)]);
        return [NEVER, ABSENT];
      case "fail":
        return [NEVER, ABSENT];
      case "say":
        return [reached, ABSENT];
    }
  }

  #call(step: CallStep, type: Schema | undefined, round: Round, reached: Decision): After {
    const logic = this.#logic;
    const entry = calleeOf(round.agent, step);
    if (!entry) return [reached, ABSENT];
    const title = `${round.agent.name} ${dottedName(entry)}`;
    const { name, wasApproved } = this.#source(round, step.id, codeOf(entry), step.inputs, entry.approval && title);
    // A change to an entry's approval has a finding of its own, so here it counts as unchanged.
    const isAllowed =
      entry.approval || wasApproved === title
        ? logic.equals(logic.named(`${name} is approved`, {}, true), true)
        : ALWAYS;
    const written = argumentsOf(step);
    const given = (key: string): Value => this.#evaluate(field(written, key) ?? null, round);
    const started = logic.and(reached, isAllowed);
    const returns = this.#enter(entry, given, round, entry.target.kind === "agent" ? started : reached);
    const ended = returns ? logic.any(returns.map(([when]) => when)) : started;
    const value = returns ? logic.oneOf(returns) : logic.named(name, type);
    if (!step.onError) return [ended, value];
    const worked = logic.and(ended, logic.not(logic.equals(logic.named(`${name} fails`), true)));
    const [recovered] = this.#branches([[logic.not(worked), step.onError]], round, reached);
    // A block that only fails in other words guards no more than the failure itself does.
    return [recovered === NEVER ? ended : logic.any([worked, recovered]), logic.either(worked, value, ABSENT)];
  }
}
