// Takes a flow as far as it can go without waiting. It runs inside a transaction, so a step's value, its events and the
// calls that follow from it are committed together or not at all.

import type { Failure } from "../../api/sessions.js";
import type { Expression } from "../../contract/expression.js";
import type { EachStep, LoopStep } from "../../contract/flow.js";
import { carriedIn } from "../../contract/flow-carried.js";
import type { StepNode } from "../../contract/flow-program.js";
import { caseKey, isValueUsed } from "../../contract/flow-program.js";
import type { JsonObject, JsonSchema, JsonValue } from "../../contract/json.js";
import { DEFAULT_LIMITS } from "../../contract/limits.js";
import { isCutOff } from "../../core/acts.js";
import type { CallIn } from "../../core/call-state.js";
import type { Branch, Fork, PinnedFlow } from "../../core/flow-state.js";
import { isDeciding } from "../../core/flow-state.js";
import type { Thread } from "../../core/state.js";
import { callsOf, recordOf, unreachable } from "../../core/state.js";
import type { Transaction } from "../../core/transaction.js";
import { spentBudget } from "../../core/turns.js";
import { withDefaults } from "../../effects/round-values.js";
import { validate } from "../../schema/validate.js";
import { omit } from "../../support/json.js";
import { ExpressionError } from "../expressions/evaluate.js";
import { despiteAdded } from "./added-fields.js";
import { type Branches, ERROR, LIST, passKey, passKeys } from "./branches.js";
import type { FlowCaller } from "./calls.js";
import {
  callOf,
  errorOfCall,
  failedChildIn,
  mayHaveActed,
  openQuestion,
  openStepCall,
  releaseCall,
  resumeChild,
  retryCall,
  StepError,
  shareTurn,
  structuredResult,
  wasDenied,
} from "./calls.js";
import { announce, completeFlow, failFlow, resumeAfterOutage } from "./endings.js";

/** Steps that wait for nothing are committed this many at a time, so that a long loop can still be aborted. */
const STEPS_PER_COMMIT = 2_000;

/** Thrown to end the round from inside a step, past any `onError`. */
class RoundFailure extends Error {
  readonly code: Failure["code"];

  constructor(code: Failure["code"], message: string) {
    super(message);
    this.code = code;
  }
}

export class Interpreter {
  private readonly caller: FlowCaller;
  private readonly tx: Transaction;
  private readonly thread: Thread;
  private readonly branches: Branches;
  private readonly pinned: PinnedFlow;

  constructor(caller: FlowCaller) {
    this.caller = caller;
    this.tx = caller.tx;
    this.thread = caller.thread;
    this.branches = caller.branches;
    this.pinned = caller.pinned;
  }

  /** Moves every branch that can move. `hasDecided` says that the thread's `decide` effect has just ended. */
  run(hasDecided: boolean): void {
    const { tx, thread } = this;
    const { flow } = this.branches;
    if (flow.isResumed) resumeAfterOutage(this.caller);
    for (let budget = STEPS_PER_COMMIT; budget > 0 && isDeciding(thread); budget--) {
      const branch = this.nextToMove();
      if (!branch) break;
      flow.outage = undefined;
      this.move(branch);
    }
    if (!isDeciding(thread)) return;
    const needsEffect = flow.outage === undefined && flow.branches.some((branch) => !this.isWaiting(branch));
    const hasEffect = thread.step === "decide" && !hasDecided;
    thread.step = needsEffect ? "decide" : "calls";
    tx.toAdvance.delete(thread);
    if (needsEffect && !hasEffect) tx.renewThread(thread);
    else tx.touch(thread);
  }

  private nextToMove(): Branch | undefined {
    const { branches, outage } = this.branches.flow;
    if (outage === undefined) return branches.find((branch) => this.canMove(branch));
    return this.isActing() ? undefined : branches.find(({ id }) => id === outage);
  }

  /** Whether stopping the open calls would leave the round unfit to be carried on. */
  private isActing(): boolean {
    const { state } = this.tx;
    return callsOf(state, this.thread).some((call) => mayHaveActed(state, call));
  }

  /** Whether a branch waits for its call or for its own branches, so that nothing is to be decided about it. */
  private isWaiting(branch: Branch): boolean {
    if (branch.phase === "fork") return (branch.fork?.open ?? 0) > 0;
    const phase = branch.phase === "call" && callOf(this.tx.state, branch).phase;
    return phase !== false && phase !== "done" && phase !== "proposed";
  }

  /** Of those that do not wait, the `decide` effect must first run a proposed call's hooks, or read passes' values. */
  private canMove(branch: Branch): boolean {
    const { state } = this.tx;
    if (branch.phase === "call") return callOf(state, branch).phase === "done";
    return !this.isWaiting(branch) && passKeys(this.thread, branch).every((key) => state.values.get(key) !== undefined);
  }

  private move(branch: Branch): void {
    const node = this.branches.nodeOf(branch);
    try {
      const { phase } = branch;
      if (phase === "begin") announce(this.caller, branch, node);
      if (phase === "begin" || phase === "again") this.begin(branch, node);
      else if (phase === "fork") this.join(branch, node);
      else if (phase === "call") this.takeResult(branch, node);
      else if (phase === "ended") this.finish(branch, node, undefined, "onError");
      else {
        branch.phase = "call";
        resumeChild(this.caller, callOf(this.tx.state, branch));
      }
    } catch (error) {
      if (error instanceof RoundFailure) failFlow(this.caller, branch, { code: error.code, message: error.message });
      else if (error instanceof StepError) this.recover(branch, node, error);
      else if (error instanceof ExpressionError)
        this.recover(branch, node, new StepError("invalid-value", error.message));
      else throw error;
    }
  }

  /** Counts a step against `limits.steps`. */
  private count(branch: Branch): void {
    const { settings, totals } = this.tx.state.session;
    const { steps = DEFAULT_LIMITS.steps } = settings.limits;
    totals.steps = (totals.steps ?? 0) + 1;
    branch.hasCounted = true;
    this.tx.mark("session", "totals");
    if (totals.steps > steps)
      throw new RoundFailure("limit-exceeded", `The run reached its limit of ${steps} steps (limits.steps).`);
  }

  private begin(branch: Branch, node: StepNode): void {
    const { tx, thread, branches, caller } = this;
    const { step } = node;
    const compute = (expression: Expression): JsonValue | undefined => branches.evaluate(branch, expression);
    branch.phase = "again";
    if (step.kind === "call" || step.kind === "ask" || step.kind === "value" || step.kind === "say") this.count(branch);
    switch (step.kind) {
      case "call":
      case "ask":
        if (step.kind === "ask") openQuestion(caller, branch, step);
        else openStepCall(caller, branch, step);
        branch.phase = "call";
        break;
      case "value": {
        const value = compute(step.value);
        this.finish(
          branch,
          node,
          step.schema && value !== undefined ? this.checked(step.schema, value, "invalid-value") : value,
        );
        break;
      }
      case "say":
        tx.emit(thread, { type: "message", text: String(compute(step.text)) });
        this.finish(branch, node, undefined);
        break;
      case "if":
        this.enter(branch, node, compute(step.condition) ? "then" : "else");
        break;
      case "switch": {
        const subject = compute(step.subject);
        const key = subject === undefined ? undefined : caseKey(String(subject));
        this.enter(branch, node, key !== undefined && node.blocks.has(key) ? key : "default");
        break;
      }
      case "loop":
        this.forgetSkipped(branch, node);
        branch.loops[node.number] = 0;
        this.enter(branch, node, "loop");
        break;
      case "break":
        if (compute(step.condition)) this.leaveLoop(branch, node);
        else this.finish(branch, node, undefined);
        break;
      case "each":
        this.forkPasses(branch, node, step, compute(step.list));
        break;
      case "parallel": {
        const members = node.blocks.get("parallel")?.nodes ?? [];
        for (const member of members) branches.add(member, branch);
        Object.assign(branch, { phase: "fork", fork: { started: members.length, open: members.length } });
        break;
      }
      case "return":
        this.complete(branch, compute(step.value));
        break;
      case "fail":
        throw new RoundFailure("flow-failed", String(compute(step.text)));
      default:
        unreachable(step);
    }
  }

  /** Goes to the first step of one of a step's blocks. One that is empty or missing ends the step. */
  private enter(branch: Branch, node: StepNode, key: string): void {
    const [first] = node.blocks.get(key)?.nodes ?? [];
    const { kind } = node.step;
    if (kind === "if" || kind === "switch") this.forgetSkipped(branch, node, key);
    if (first) this.goTo(branch, first);
    else {
      const isKept = carriedIn(this.branches.program, node)[0]?.from === node.number;
      this.finish(branch, node, isKept ? this.branches.get(branch, node) : undefined, key);
    }
  }

  /** Makes absent the values inside a step, but for those of the block that runs and those that are carried. */
  private forgetSkipped(branch: Branch, node: StepNode, key = ""): void {
    const { branches } = this;
    if (node.last > node.number)
      branches.forgetInside(branch, node, [node.blocks.get(key), ...carriedIn(branches.program, node)]);
  }

  private goTo(branch: Branch, { number }: StepNode): void {
    branch.step = number;
    branch.phase = "begin";
  }

  /** Records the end of a step. `key` names the block of it that ran, if one did. */
  private close(branch: Branch, node: StepNode, value: JsonValue | undefined, key?: string): void {
    const { branches } = this;
    const { kind, id } = node.step;
    branch.step = node.number;
    branch.phase = "ended";
    if (kind === "loop") delete branch.loops[node.number];
    // After a loop's `else`, the values of its last pass still stand.
    if (kind === "call" || kind === "each" || (kind === "loop" && key !== "else"))
      this.forgetSkipped(branch, node, key);
    if (id !== undefined) branches.set(branch, node, value);
    // A step that failed was announced before its `onError` ran.
    if (key === "onError") branches.set(branch, node, undefined, ERROR);
    else announce(this.caller, branch, node, "completed");
  }

  /** Ends a step, and goes on after it. */
  private finish(branch: Branch, node: StepNode, value: JsonValue | undefined, key?: string): void {
    const { parent, next } = node;
    this.close(branch, node, value, key);
    if (parent?.step.kind === "parallel") this.endBranch(branch, parent, value);
    else if (next) this.goTo(branch, next);
    else if (!parent) this.complete(branch, {});
    else if (parent.step.kind === "each") this.endBranch(branch, parent, value);
    else if (node.key === "loop") this.nextPass(branch, parent as StepNode<LoopStep>);
    else
      this.finish(
        branch,
        parent,
        parent.step.kind === "if" || parent.step.kind === "switch" ? value : undefined,
        node.key,
      );
  }

  /** A pass without a counted step counts as one, so that `limits.steps` bounds every loop. */
  private countPass(branch: Branch): void {
    if (!branch.hasCounted) this.count(branch);
    branch.hasCounted = undefined;
  }

  private nextPass(branch: Branch, loop: StepNode<LoopStep>): void {
    const passes = (branch.loops[loop.number] ?? 0) + 1;
    this.countPass(branch);
    branch.loops[loop.number] = passes;
    if (passes < loop.step.max || loop.step.else) this.enter(branch, loop, passes < loop.step.max ? "loop" : "else");
    else
      throw new RoundFailure(
        "limit-exceeded",
        `The loop ${loop.name} of ${this.thread.agent} made its ${passes} passes without a break.`,
      );
  }

  private leaveLoop(branch: Branch, start: StepNode): void {
    let node = start;
    this.close(branch, node, undefined);
    for (; node.parent && node.key !== "loop"; node = node.parent) this.close(branch, node.parent, undefined, node.key);
    if (node.parent) this.finish(branch, node.parent, undefined, "loop");
  }

  private forkPasses(branch: Branch, node: StepNode, { concurrency }: EachStep, list: JsonValue | undefined): void {
    if (!Array.isArray(list)) throw new StepError("invalid-value", "What it goes through is not a list.");
    const fork: Fork = { started: 0, open: 0, ...(isValueUsed(node) && { collects: true }) };
    this.branches.set(branch, node, list, LIST);
    Object.assign(branch, { phase: "fork", fork });
    while (fork.open < concurrency && this.startPass(branch, node, fork));
  }

  /** Starts the next pass of an `each`, if there is one. */
  private startPass(branch: Branch, each: StepNode, fork: Fork): boolean {
    const [first] = each.blocks.get("do")?.nodes ?? [];
    if (!first || fork.started === this.branches.listOf(branch, each).length) return false;
    this.branches.add(first, branch, fork.started++);
    fork.open++;
    return true;
  }

  private endBranch(branch: Branch, forkNode: StepNode, value: JsonValue | undefined): void {
    const parent = this.branches.parentOf(branch);
    if (!parent?.fork) throw new Error("A branch has lost its parent");
    if (branch.pass !== undefined) this.countPass(branch);
    parent.hasCounted = true;
    this.branches.remove(branch);
    parent.fork.open--;
    if (branch.pass === undefined) return;
    if (parent.fork.collects) this.tx.put("values", passKey(this.thread, parent, branch.pass), value ?? null);
    this.startPass(parent, forkNode, parent.fork);
  }

  private join(branch: Branch, node: StepNode): void {
    const values = passKeys(this.thread, branch).map((key) => recordOf(this.tx.state.values, key));
    const value = branch.fork?.collects ? values : undefined;
    branch.fork = undefined;
    this.branches.set(branch, node, undefined, LIST);
    this.finish(branch, node, value);
  }

  private checked(schema: JsonSchema, value: JsonValue | undefined, code: string, receiver?: JsonSchema): JsonValue {
    const result = validate(schema, value, "caller");
    if (result.ok) return result.value;
    const fitted = despiteAdded(this.caller, value, schema, receiver);
    if (fitted === undefined) throw new StepError(code, result.problems);
    return fitted;
  }

  private complete(branch: Branch, output: JsonValue | undefined): void {
    const { definition } = this.caller.context;
    const valid = this.checked(this.pinned.output, output, "invalid-output", definition.output) as JsonObject;
    const shown = omit(omit(withDefaults(definition.output, valid), this.pinned.internal), definition.internal);
    completeFlow(this.caller, branch, shown);
  }

  private takeResult(branch: Branch, node: StepNode): void {
    const { state } = this.tx;
    const { step } = node;
    const call = callOf(state, branch) as CallIn<"done">;
    if (!("value" in call.outcome)) {
      const error = errorOfCall(state, call, "error" in call.outcome ? call.outcome.error : "");
      if (step.kind === "call" && retryCall(this.caller, branch, step, call, error)) return;
      throw error;
    }
    const output = step.kind === "call" && isValueUsed(node) ? step.output : undefined;
    const value = output ? structuredResult(output, call.name, call.outcome.value) : call.outcome.value;
    if (step.kind === "call") shareTurn(this.caller, step, call, value);
    releaseCall(this.tx, branch);
    this.finish(branch, node, step.kind === "ask" ? (value as JsonObject).answer : value);
  }

  /** Runs a failed step's `onError`, or else fails the round. */
  private recover(branch: Branch, node: StepNode, error: StepError): void {
    const { branches, thread } = this;
    const { state } = this.tx;
    const { code, message } = error;
    const child = failedChildIn(state, branch);
    const cause = child?.error;
    // An `onError` could repeat such a call, or hide it from the person who must find out what it did.
    const cutOff = cause?.calls?.find(isCutOff);
    if (wasDenied(error, child)) thread.deniedIn = thread.round;
    const hasOnError = node.blocks.has("onError");
    if (!hasOnError || cutOff) {
      if (cause?.retryable && this.isActing()) {
        branches.flow.outage = branch.id;
        return;
      }
      const skipped = hasOnError
        ? `\nIts onError did not run, since ${cutOff?.name} was stopped and may have acted.`
        : "";
      const failure: Failure = {
        // The budget is the whole tree's, so no one step is at fault.
        code: code === "limit-exceeded" && spentBudget(state) ? code : "step-failed",
        message: `The step ${node.name} of ${thread.agent} failed (${code}): ${message}${skipped}`,
      };
      failFlow(this.caller, branch, failure, { code, message }, cause?.retryable);
      return;
    }
    announce(this.caller, branch, node, "failed", { code, message });
    releaseCall(this.tx, branch);
    branches.set(branch, node, undefined);
    branches.set(branch, node, { code, message }, ERROR);
    // Going on may fail too, so it is left to the next move.
    const [first] = node.blocks.get("onError")?.nodes ?? [];
    if (first) this.goTo(branch, first);
    else branch.phase = "ended";
  }
}
