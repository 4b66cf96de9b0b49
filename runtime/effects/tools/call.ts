import { AgentError, OutcomeUnknownError } from "../../api/errors.js";
import type { Awaitable, ToolCall } from "../../api/options.js";
import type { ActedCall } from "../../api/sessions.js";
import type { JsonObject } from "../../contract/json.js";
import { RUN_STOPPED } from "../../contract/names.js";
import { describeActs } from "../../core/acts.js";
import type { Call, CallIn, CallOutcome } from "../../core/call-state.js";
import type { Outcome } from "../../core/inputs.js";
import { featuresOf } from "../../features/registry.js";
import { validate } from "../../schema/validate.js";
import type { LazySignal } from "../../support/async.js";
import { signalOf, unlessAborted, withDeadline } from "../../support/async.js";
import { copy } from "../../support/json.js";
import { describeError, errorCode, propertiesOf } from "../../support/unknown.js";
import { type EffectContext, middlewaresFor, runContext, safeMessage, throughLayers } from "../context.js";
import { checkedArguments } from "./checked-arguments.js";
import { isIdempotent, needsApproval } from "./plan.js";
import { withoutKeys } from "./redaction.js";
import type { Tool, Toolbox } from "./toolbox.js";

/** Faults in the host's set-up, which the model can do nothing about. */
export const SET_UP_FAULT: RegExp = /^(missing|mcp|api)-/;

export function toolOf(toolbox: Toolbox, call: Call): Tool {
  const tool = toolbox.tools.get(call.name);
  if (!tool) throw new Error(`The function ${call.name} is no longer available.`);
  return tool;
}

/** A result as its caller may see it: valid, plain JSON, and without `!` fields. */
export function checkedResult(tool: Tool, result: unknown, fault = "ran, but its result is invalid"): CallOutcome {
  const { properties } = tool.result;
  const declaresNothing = properties && Object.keys(properties).length === 0;
  const checked = validate(tool.result, declaresNothing || result === undefined ? {} : result, "handler");
  return checked.ok ? { value: checked.value } : { error: `${tool.name} ${fault}: ${checked.problems}` };
}

/** A checked result, with what a model gets in its place. */
function presented({ definition }: Toolbox, tool: Tool, call: Call, result: unknown): Awaitable<CallOutcome> {
  const outcome = checkedResult(tool, tool.toJson ? tool.toJson(result) : result);
  if ("error" in outcome || definition.steps) return outcome;
  if (tool.present) return tool.present(result, call).then((shown) => ({ ...outcome, ...shown }));
  const shown = featuresOf(definition)
    .find(({ showResult }) => showResult)
    ?.showResult?.(tool, outcome.value);
  return shown ? { ...outcome, ...shown } : outcome;
}

/** Runs `last` inside the agent's middleware. What comes out has yet to be checked. */
function insideMiddleware(
  context: EffectContext,
  toolbox: Toolbox,
  tool: Tool,
  call: Call,
  last: (args: JsonObject) => Promise<unknown>,
): Promise<unknown> {
  const layers = middlewaresFor(context, toolbox.agent, "wrapToolCall");
  // Checked again, since background work is taken over without asking whether a deploy has changed its functions.
  const stored = checkedArguments(tool.input, call.arguments, "caller");
  if (layers.length === 0) return last(stored);
  const ctx = runContext(context, call.id);
  const run = throughLayers<ToolCall, unknown>(
    layers,
    (layer, passed, next) => layer.wrapToolCall?.(passed, next, ctx),
    async (passed) => {
      const args = checkedArguments(tool.input, passed.arguments, "caller");
      const changed = JSON.stringify(args) !== JSON.stringify(stored);
      if (changed && (call.needsApproval || (await needsApproval(context, toolbox, tool, call.id, args)))) {
        throw new Error("Not run: a middleware changed the arguments, and nobody has approved the new ones.");
      }
      // A slow middleware must not start a call that was cancelled meanwhile.
      context.signal.throwIfAborted();
      return last(args);
    },
  );
  return run({ name: call.name, callId: call.id, arguments: copy(call.arguments) });
}

/** Runs `last` inside the agent's middleware, and checks what comes out. */
async function throughMiddleware(
  context: EffectContext,
  toolbox: Toolbox,
  call: Call,
  last: (args: JsonObject) => Promise<unknown>,
): Promise<CallOutcome> {
  const tool = toolOf(toolbox, call);
  return presented(toolbox, tool, call, await insideMiddleware(context, toolbox, tool, call, last));
}

/**
 * Starts a call in the very tick in which the lease is known to hold. A sibling's handler may have blocked the event
 * loop for so long that another process has taken this call over.
 */
export function underLease(context: EffectContext, start: () => unknown): unknown {
  context.signal.throwIfAborted();
  const confirming = context.checkLease();
  return confirming ? confirming.then(() => underLease(context, start)) : start();
}

/** Runs a call's handler, or else its sandbox or its source's tool. */
function execute(
  context: EffectContext,
  toolbox: Toolbox,
  call: Call,
  args: JsonObject,
  signal: LazySignal,
  onSend: () => void,
): unknown {
  const { handler } = toolOf(toolbox, call);
  if (handler) return underLease(context, () => handler(args, runContext(context, call.id, signal)));
  const run = featuresOf(toolbox.definition).find((feature) => feature.execute)?.execute;
  if (!run) throw notAFunction(call);
  return run(context, toolbox, call, args, signal, onSend);
}

export function notAFunction({ name }: Call): Error {
  return new Error(`${name} is no longer a function.`);
}

/** Gives `work` a signal that also fires after `ms`, and stops waiting for it then. */
async function withTimeout<Result>(
  outer: AbortSignal,
  ms: number,
  work: (signal: AbortSignal) => Promise<Result>,
): Promise<Result> {
  const controller = new AbortController();
  const abort = (): void => controller.abort(outer.reason);
  outer.addEventListener("abort", abort);
  try {
    return await withDeadline(unlessAborted(work(controller.signal), outer), ms, () => {
      controller.abort(new OutcomeUnknownError(`The call timed out after ${ms} ms.`));
      throw controller.signal.reason;
    });
  } finally {
    outer.removeEventListener("abort", abort);
  }
}

/** What the model must know, beside its message, of an error after which something may have happened all the same. */
function caveatOf(error: unknown, isRepeatable: boolean): string {
  const { name, code, calls, cause } = propertiesOf(error);
  // That of an agent which the handler ran.
  if (name === "AgentError") return describeActs(calls as ActedCall[]);
  const isCutOff = /timeout|timedout|connreset|socket/i.test([name, code, propertiesOf(cause).code].join());
  return isCutOff && !isRepeatable ? "\nIt may have acted all the same, so find out before you call it again." : "";
}

export async function runTool(context: EffectContext, toolbox: Toolbox, call: CallIn<"tool">): Promise<Outcome> {
  const tool = toolOf(toolbox, call);
  const { entry } = tool;
  const timeoutMs = "timeoutMs" in entry ? entry.timeoutMs : undefined;
  const isRepeatable = call.action.idempotent && isIdempotent(entry);
  // A call that was cut off or failed is here because it was idempotent then, which a deploy may have taken back.
  const hasBegun = call.takeovers || call.action.delayMs;
  if (hasBegun && !isRepeatable) return { type: "unknown" };
  const isDecided = hasBegun || call.needsApproval || call.decisions.length > 0;
  const hasNewRule = entry.approval && !isDecided && call.action.approval !== JSON.stringify(entry.approval);
  if (hasNewRule && (await needsApproval(context, toolbox, tool, call.id, call.arguments)))
    return { type: "unapproved" };
  // Noted inside the middleware, which may wrap the error in one of its own.
  let mayHaveActed = false;
  let hasRun = false;
  let caveat = "";
  const attempt = async (args: JsonObject): Promise<unknown> => {
    let isSent = tool.handler !== undefined;
    const work = (signal: LazySignal): unknown =>
      execute(context, toolbox, call, args, signal, () => {
        isSent = true;
      });
    try {
      const result = await (timeoutMs === undefined
        ? work(context.signal)
        : withTimeout(signalOf(context.signal), timeoutMs, async (signal) => work(signal)));
      hasRun = true;
      return result;
    } catch (error) {
      if (errorCode(error) === "input-required") {
        const advice =
          "Nobody can answer a run that a handler started. Make that agent a child in the YAML, whose pauses reach the caller.";
        context.emit({
          type: "warning",
          message: `The handler of ${call.name} ran an agent that paused for a person. ${advice}`,
        });
        throw new Error(
          `${call.name} stopped halfway, because it needs a person. Do not call it again, and do not report it as done.`,
        );
      }
      if (errorCode(error) === "outcome-unknown") {
        if (!isSent && entry.kind === "source") throw new Error(`${describeError(error)} It had not been sent.`);
        mayHaveActed = true;
      }
      if (error instanceof AgentError && SET_UP_FAULT.test(error.code))
        context.emit({ type: "warning", message: error.message, code: error.code });
      caveat = caveatOf(error, isRepeatable);
      throw error;
    }
  };
  try {
    const outcome = presented(toolbox, tool, call, await insideMiddleware(context, toolbox, tool, call, attempt));
    const given = outcome instanceof Promise ? await outcome : outcome;
    return { type: "result", outcome: withoutKeys(context, call.name, given) };
  } catch (error) {
    if (mayHaveActed && !isRepeatable) {
      // Whoever decides needs to know what a server answered. A handler's own error may hold anything.
      if (entry.kind === "source")
        context.emit({ type: "warning", message: `${call.name}: ${safeMessage(context.bindings, error)}` });
      return { type: "unknown" };
    }
    if (caveat) throw new Error(describeError(error) + caveat);
    if (!hasRun || isRepeatable) throw error;
    throw new Error(`${call.name} ran, so do not call it again, but its result was withheld: ${describeError(error)}`);
  }
}

interface Suspended {
  readonly resume: (outcome: CallOutcome) => void;
  readonly done: () => Promise<Outcome>;
}

const STOPPED: CallOutcome = { error: RUN_STOPPED };

async function unwrap(pending: CallOutcome | Promise<CallOutcome>): Promise<unknown> {
  const outcome = await pending;
  if ("error" in outcome) throw new Error(outcome.error);
  return copy(outcome.value);
}

/**
 * Middleware around calls of inline children. A child is a thread, which may pause and end in another process, so the
 * middleware is held at `next()` while it runs. Where it could not be held, it runs again with the child's result ready.
 */
export class ChildMiddleware {
  readonly #suspended = new Map<string, Suspended>();

  enter(context: EffectContext, toolbox: Toolbox, call: Call): Promise<Outcome> {
    return new Promise((resolve) => {
      let child: Promise<CallOutcome> | undefined;
      const done: Promise<Outcome> = throughMiddleware(context, toolbox, call, (args) => {
        child ??= new Promise((resume) => this.#suspended.set(call.id, { resume, done: () => done }));
        resolve({ type: "entered", arguments: args });
        return unwrap(child);
      })
        .catch((error: unknown): CallOutcome => ({ error: safeMessage(context.bindings, error) }))
        .then((outcome): Outcome => ({ type: "result", outcome }));
      done.then(resolve);
    });
  }

  async leave(context: EffectContext, toolbox: Toolbox, call: CallIn<"leave">): Promise<Outcome> {
    const outcome = call.childOutcome;
    const held = this.#suspended.get(call.id);
    if (!held)
      return { type: "result", outcome: await throughMiddleware(context, toolbox, call, () => unwrap(outcome)) };
    this.#suspended.delete(call.id);
    held.resume(outcome);
    return held.done();
  }

  /** Lets go of middleware whose call has ended without it, so that its own clean-up runs. */
  stop(callId: string): void {
    this.#suspended.get(callId)?.resume(STOPPED);
    this.#suspended.delete(callId);
  }
}
