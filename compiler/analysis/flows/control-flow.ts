// Walks a flow's steps in the order in which they can run, and so finds what each can read and which paths end.

import type { Expression } from "../../../runtime/contract/expression.js";
import type { Step } from "../../../runtime/contract/flow.js";
import { Reporter } from "../../diagnostics/reporter.js";
import { quote } from "../../diagnostics/wording.js";
import { defined } from "../../model/objects.js";
import type { Schema } from "../../model/schemas.js";
import { BROKEN, testedNames } from "../expressions/checker.js";
import { type Expected, needs } from "../expressions/expectation.js";
import { checkCondition, checkValue, type Scope, textAt } from "../expressions/index.js";
import type { Narrowings } from "../expressions/scope.js";
import {
  ANYTHING,
  itemSchema,
  joinTypes,
  listSchema,
  NO_VALUE,
  NOTHING,
  NULL,
  objectSchema,
  optional,
  present,
  STRING,
  unionOf,
} from "../expressions/value-types.js";
import type { Member } from "../functions/members.js";
import { Knowledge, PathState, type StepValue } from "./knowledge.js";
import { LoopExits } from "./loop-exits.js";
import {
  type Block,
  blockOf,
  blocksAround,
  DEFAULT_CONCURRENCY,
  type FlowOutline,
  foreignHeader,
  itemName,
  stepsWithin,
  type WrittenStep,
} from "./outline.js";
import { reportUntyped } from "./self-reads.js";
import {
  type CallDefaults,
  checkAsk,
  checkCallStep,
  checkText,
  checkValueStep,
  type StepContext,
} from "./simple-steps.js";
import { checkSwitch } from "./switch.js";

/** All that a flow's steps refer to. */
export interface FlowContext extends CallDefaults {
  readonly outline: FlowOutline;
  /** The flow's inputs and context. */
  readonly scope: Scope;
  readonly callees: ReadonlyMap<WrittenStep, Member>;
  /** The `type` of each `value` step that has one. */
  readonly statedTypes: ReadonlyMap<WrittenStep, Schema | "broken">;
  readonly output: Expected | undefined;
}

/** What running a step or a block comes to. `value` is undefined when nothing after it can run. */
interface Outcome<Lowered> {
  readonly lowered: Lowered;
  readonly value: StepValue | undefined;
}

interface Branch extends Outcome<Step[]> {
  readonly state: PathState;
}

const ERROR = present(
  objectSchema([
    ["code", present(STRING)],
    ["message", present(STRING)],
  ]),
);

/** Each trial learns the type of at least one more step that is read before it runs. */
const MOST_TRIALS = 32;

export class FlowWalker {
  /** The written step behind each lowered one, and the type of its value. */
  readonly origins = new Map<Step, readonly [WrittenStep, StepValue | undefined]>();
  readonly #flow: FlowContext;
  readonly #knowledge: Knowledge;
  #reporter: Reporter;
  #isTrial = false;
  /** The exits of each open loop. */
  readonly #loops: LoopExits[] = [];

  constructor(flow: FlowContext, reporter: Reporter) {
    this.#flow = flow;
    this.#reporter = reporter;
    this.#knowledge = new Knowledge(flow.outline, flow.scope);
  }

  /** `isComplete` says that every path ends in `return` or `fail`, or may. */
  walk(): { steps: Step[]; isComplete: boolean } {
    const { lowered, value, state } = this.#block(this.#flow.outline.root, new PathState());
    return { steps: lowered, isComplete: value === undefined || state.mayHaveEnded };
  }

  /** Runs a block in `state`, which it adds to. A block that is not written does nothing. */
  #block(block: Block | undefined, state: PathState): Branch {
    const lowered: Step[] = [];
    let value: StepValue | undefined = "none";
    for (const [index, step] of block?.steps.entries() ?? []) {
      const previous = block?.steps[index - 1];
      if (value === undefined && previous) {
        this.#unreachable(step, previous);
        this.#knowledge.passOver(block?.steps.slice(index) ?? []);
        break;
      }
      const outcome = this.#step(step, state);
      value = outcome.value;
      this.#knowledge.define(step, value ?? "none", state);
      const named = { ...defined({ id: step.data.id }), ...outcome.lowered };
      if (!this.#isTrial) this.origins.set(named, [step, value]);
      lowered.push(named);
    }
    return { lowered, value, state };
  }

  #unreachable(step: WrittenStep, previous: WrittenStep): void {
    if (!step.kind || previous.place.isDamaged) return;
    const isEndless = previous.kind === "loop" && !previous.data.else;
    this.#reporter.report("invalid-value", step.place.at(step.kind).key, "This step can never run.", {
      hint: isEndless
        ? "Give the loop a `break`, or `else: []` to go on after `max` passes."
        : "Remove it, or move it up. If it belongs to an outer list, indent it less.",
      related: [[previous.place.at(previous.kind ?? "").key, "no path leads past this"]],
    });
  }

  #step(step: WrittenStep, state: PathState): Outcome<Step> {
    const context: StepContext = { step, scope: this.#knowledge.scopeAt(step, state), reporter: this.#reporter };
    switch (step.kind) {
      case undefined:
        state.mayHaveEnded = true;
        this.#loops.at(-1)?.add(state);
        return { lowered: { kind: "value", value: null }, value: "broken" };
      case "agent":
      case "function":
        return this.#call(context, state);
      case "value":
        return checkValueStep(context, this.#flow.statedTypes.get(step));
      case "ask":
        return checkAsk(context);
      case "say":
      case "fail":
        return {
          lowered: { kind: step.kind, text: checkText(context, step.kind) },
          value: step.kind === "say" ? "none" : undefined,
        };
      case "return": {
        const { expression } = checkValue(
          step.data.return,
          step.place.at("return"),
          context.scope,
          this.#reporter,
          this.#flow.output,
        );
        return { lowered: { kind: "return", value: expression }, value: undefined };
      }
      case "if":
        return this.#if(context, state);
      case "switch":
        return this.#switch(context, state);
      case "loop":
        return this.#loop(step, state);
      case "break":
        return this.#break(context, state);
      case "each":
        return this.#each(context, state);
      case "parallel":
        return this.#parallel(step, state);
    }
  }

  /** The state in which one block of a step begins. The ids of its other blocks are cleared. */
  #enter(step: WrittenStep, block: Block | undefined, state: PathState): PathState {
    return this.#knowledge.forget(state, (other) =>
      blocksAround(other).some((one) => one.owner === step && one !== block),
    );
  }

  /** A new state in which some facts hold. Without facts, what a broken test reads is not checked further. */
  #assume(state: PathState, facts: Narrowings | undefined, text: string, scope: Scope): PathState {
    const next = new PathState(state);
    if (facts) return this.#knowledge.narrow(next, facts);
    if (!this.#isTrial) for (const name of testedNames({ text }, scope)) next.own.set(name, { type: "unsure" });
    return next;
  }

  #condition(
    { step, scope, reporter }: StepContext,
    key: "if" | "break",
    state: PathState,
  ): [Expression, PathState, PathState] {
    const text = String(step.data[key]);
    const { expression, type, outcomes } = checkCondition(textAt(text, step.place.at(key)), scope, reporter);
    const assume = (facts: Narrowings): PathState => this.#assume(state, type && facts, text, scope);
    return [expression, assume(outcomes.whenTrue), assume(outcomes.whenFalse)];
  }

  /** Goes on after the branches that do not end. The value is that of whichever ran. */
  #rejoin(state: PathState, branches: readonly Branch[]): StepValue | undefined {
    const open = branches.filter(({ value }) => value !== undefined);
    if (open.length === 0) return undefined;
    this.#knowledge.join(
      state,
      open.map((branch) => branch.state),
    );
    if (open.some(({ value }) => value === "broken")) return "broken";
    if (open.every(({ value }) => value === "none")) return "none";
    return joinTypes(open.map(({ value }) => (typeof value === "object" ? value : optional(NOTHING))));
  }

  #call(context: StepContext, state: PathState): Outcome<Step> {
    const { step } = context;
    const { lowered, value } = checkCallStep(context, this.#flow.callees.get(step), this.#flow);
    const onError = blockOf(step, "onError");
    if (!onError) return { lowered, value };
    const failed = this.#knowledge.forget(new PathState(state), (other) => other === step);
    const handled = this.#block(onError, failed.withLocal("error", ERROR));
    const succeeded: Branch = { lowered: [], value, state: this.#enter(step, undefined, new PathState(state)) };
    const recovered: Branch = { ...handled, value: handled.value && "none", state: handled.state.snapshot(state) };
    return { lowered: { ...lowered, onError: handled.lowered }, value: this.#rejoin(state, [succeeded, recovered]) };
  }

  #if(context: StepContext, state: PathState): Outcome<Step> {
    const { step } = context;
    const [condition, holds, fails] = this.#condition(context, "if", state);
    const [first, second] = [blockOf(step, "then"), blockOf(step, "else")];
    const one = this.#block(first, this.#enter(step, first, holds));
    const other = this.#block(second, this.#enter(step, second, fails));
    const lowered = defined({ kind: "if", condition, steps: one.lowered, else: second && other.lowered });
    return { lowered, value: this.#rejoin(state, [one, other]) };
  }

  #switch(context: StepContext, state: PathState): Outcome<Step> {
    const { step, scope } = context;
    const { subject, facts } = checkSwitch(context);
    const branches = step.blocks.map((block) => {
      const known = this.#assume(state, facts.get(block), step.data.switch ?? "", scope);
      return { block, ...this.#block(block, this.#enter(step, block, known)) };
    });
    const cases = branches.flatMap(({ block: { label }, lowered }) =>
      label === undefined ? [] : [{ label, steps: lowered }],
    );
    const otherwise = branches.find(({ block }) => block.key === "default")?.lowered;
    const lowered = defined({ kind: "switch", subject, cases, default: otherwise });
    const value = this.#rejoin(state, branches);
    if (branches.length > 0 && !step.place.at("cases").isDamaged) return { lowered, value };
    state.mayHaveEnded = true;
    return { lowered, value: "broken" };
  }

  #loop(step: WrittenStep, state: PathState): Outcome<Step> {
    const [body, after] = [blockOf(step, "loop"), blockOf(step, "else")];
    const isOutermost = this.#loops.length === 0;
    if (isOutermost) this.#learnTypes(step, state);
    const { pass, exits } = this.#pass(step, state);
    if (isOutermost) reportUntyped(this.#knowledge.unknownReads, this.#flow, this.#reporter);
    const repeated = body ? stepsWithin(body) : [];
    const settled = (end: PathState): PathState => this.#knowledge.settle(end, repeated);
    const branches = exits
      .states()
      .map((exit): Branch => ({ lowered: [], value: "none", state: this.#enter(step, body, settled(exit)) }));
    const [stranded] = pass.value === undefined ? (after?.steps ?? []) : [];
    const last = body?.steps.at(-1);
    if (stranded && last) this.#unreachable(stranded, last);
    if (stranded) this.#knowledge.passOver(after?.steps ?? []);
    const exhausted = after && pass.value !== undefined ? this.#block(after, settled(pass.state)) : undefined;
    const value = this.#rejoin(state, exhausted ? [...branches, exhausted] : branches);
    const lowered = defined({ kind: "loop", max: step.data.max ?? 1, steps: pass.lowered, else: exhausted?.lowered });
    return { lowered, value: value && "none" };
  }

  /** One pass stands for all: it begins knowing nothing of the loop's own steps but their types. */
  #pass(step: WrittenStep, state: PathState): { pass: Branch; exits: LoopExits } {
    const exits = new LoopExits(state);
    this.#loops.push(exits);
    const pass = this.#block(blockOf(step, "loop"), this.#enter(step, undefined, new PathState(state)));
    this.#loops.pop();
    return { pass, exits };
  }

  /** A step may read a later one, whose type is known only once that is checked. Trials find those types in silence. */
  #learnTypes(step: WrittenStep, state: PathState): void {
    const [knowledge, reporter] = [this.#knowledge, this.#reporter];
    [this.#isTrial, this.#reporter] = [true, new Reporter()];
    for (let trial = 0; trial < MOST_TRIALS; trial++) {
      const known = knowledge.knownCount;
      knowledge.unknownReads.clear();
      this.#pass(step, state);
      if (knowledge.unknownReads.size === 0 || knowledge.knownCount === known) break;
    }
    knowledge.unknownReads.clear();
    [this.#isTrial, this.#reporter] = [false, reporter];
  }

  #break(context: StepContext, state: PathState): Outcome<Step> {
    const { step, reporter } = context;
    const [condition, holds, fails] = this.#condition(context, "break", state);
    const lowered: Step = { kind: "break", condition };
    const around = blocksAround(step).filter(({ key }) => key === "loop" || key === "do" || key === "parallel");
    const loop = around.some(({ key }) => key === "loop") ? this.#loops.at(-1) : undefined;
    loop?.add(holds);
    if (around[0]?.key !== "loop") {
      const message = loop
        ? `A \`break\` cannot leave ${quote(around[0]?.owner?.kind ?? "")}, whose steps run at once.`
        : "This `break` is not inside a `loop`.";
      reporter.report("invalid-value", step.place.at("break").key, message, {
        hint: loop
          ? "Move it after that step."
          : "To end the flow, use `return`. To skip items of a list, use `filter`.",
      });
      return { lowered, value: "none" };
    }
    this.#knowledge.join(state, [fails]);
    return { lowered, value: condition === true ? undefined : "none" };
  }

  #each({ step, scope, reporter }: StepContext, state: PathState): Outcome<Step> {
    const list = foreignHeader(step)
      ? BROKEN
      : checkValue(step.data.each, step.place.at("each"), scope, reporter, needs("`each`", listSchema(ANYTHING)));
    const as = itemName(step);
    const item = list.type ? present(itemSchema(list.type.schema)) : "broken";
    // The list may be empty, so nothing that a pass shows holds afterwards.
    const { lowered: steps, value } = this.#block(blockOf(step, "do"), state.withLocal(as, item));
    const concurrency = step.data.concurrency ?? DEFAULT_CONCURRENCY;
    const lowered: Step = { kind: "each", list: list.expression, as, concurrency, steps };
    if (value === "broken") return { lowered, value };
    const last = value === "none" ? present(NO_VALUE) : (value ?? present(NOTHING));
    return { lowered, value: present(listSchema(last.isOptional ? unionOf([last.schema, NULL]) : last.schema)) };
  }

  #parallel(step: WrittenStep, state: PathState): Outcome<Step> {
    const branches = step.blocks.map((block) => this.#block(block, new PathState(state)));
    for (const branch of branches) {
      for (const [name, entry] of branch.state.own) state.own.set(name, entry);
      state.mayHaveEnded ||= branch.state.mayHaveEnded;
    }
    const lowered: Step = { kind: "parallel", steps: branches.flatMap((branch) => branch.lowered) };
    return { lowered, value: branches.every(({ value }) => value !== undefined) ? "none" : undefined };
  }
}
