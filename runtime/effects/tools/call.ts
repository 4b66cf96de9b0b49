import { AgentError, OutcomeUnknownError } from "../../api/errors.js";
import type { ToolCall } from "../../api/options.js";
import type { JsonObject } from "../../contract/json.js";
import type { Outcome } from "../../core/inputs.js";
import type { Call, CallOutcome, State } from "../../core/state.js";
import { keptValues } from "../../features/large-values/index.js";
import { validate } from "../../schema/validate.js";
import { copy } from "../../support/json.js";
import { describeError } from "../../support/unknown.js";
import { member } from "../bindings.js";
import { type EffectContext, middlewaresFor, runContext, throughLayers } from "../context.js";
import { checkedArguments, needsApproval } from "./arguments.js";
import type { Tool, Toolbox } from "./toolbox.js";

/** Faults in the host's set-up, which the model can do nothing about. */
export const SET_UP_FAULT: RegExp = /^(missing|mcp)-/;

export function toolOf(toolbox: Toolbox, call: Call): Tool {
  const tool = toolbox.tools.get(call.name);
  if (!tool) throw new Error(`The function ${call.name} is no longer available.`);
  return tool;
}

/** A result as its caller may see it: valid, plain JSON, and without `!` fields. */
export function checkedResult(tool: Tool, result: unknown): CallOutcome {
  const { properties } = tool.result;
  const declaresNothing = properties !== undefined && Object.keys(properties).length === 0;
  const checked = validate(tool.result, declaresNothing || result === undefined ? {} : result, "handler");
  return checked.ok
    ? { value: checked.value }
    : { error: `${tool.name} ran, but its result is invalid: ${checked.problems}` };
}

/** Runs `last` inside the agent's middleware, and checks what comes out. */
export async function throughMiddleware(
  site: EffectContext,
  toolbox: Toolbox,
  call: Call,
  last: (args: JsonObject) => Promise<unknown>,
): Promise<CallOutcome> {
  const tool = toolOf(toolbox, call);
  const layers = middlewaresFor(site, toolbox.agent, "wrapToolCall");
  // Checked again, since background work is taken over without asking whether a deploy has changed its functions.
  if (layers.length === 0)
    return checkedResult(tool, await last(checkedArguments(tool.input, call.arguments, "caller")));
  const ctx = runContext(site, call.id);
  const run = throughLayers<ToolCall, unknown>(
    layers,
    (layer, passed, next) => layer.wrapToolCall?.(passed, next, ctx),
    async (passed) => {
      const args = checkedArguments(tool.input, passed.arguments, "caller");
      const changed = JSON.stringify(args) !== JSON.stringify(call.arguments);
      if (changed && (call.needsApproval || (await needsApproval(site, tool, call.id, args)))) {
        throw new Error("Not run: a middleware changed the arguments, and nobody has approved the new ones.");
      }
      // A slow middleware must not start a call that was cancelled meanwhile.
      site.signal.throwIfAborted();
      return last(args);
    },
  );
  return checkedResult(tool, await run({ name: call.name, callId: call.id, arguments: copy(call.arguments) }));
}

async function execute(
  site: EffectContext,
  toolbox: Toolbox,
  call: Call,
  args: JsonObject,
  signal: AbortSignal,
): Promise<unknown> {
  const { entry, handler } = toolOf(toolbox, call);
  const { host, state, thread } = site;
  if (entry.kind === "sandbox")
    return entry.sandbox.run({ code: String(args.code), inputs: keptValues(state, thread), signal });
  const ctx = runContext(site, call.id, signal);
  if (handler) return handler(args, ctx);
  if (entry.kind !== "mcp") throw new Error(`${call.name} is no longer a function.`);
  const { agent } = toolbox;
  const holder = [agent.bindings, agent.tree.options, host.options].find(({ mcp }) => member(mcp, entry.server.name));
  const headers = (await holder?.mcp?.[entry.server.name]?.headers(ctx)) ?? {};
  const { scope } = state.session.settings;
  return host.connections(entry.server).call({ tool: entry.tool, arguments: args, scope, headers, signal });
}

function withTimeout<Result>(
  outer: AbortSignal,
  ms: number,
  work: (signal: AbortSignal) => Promise<Result>,
): Promise<Result> {
  return new Promise((resolve, reject) => {
    const controller = new AbortController();
    const end = (): void => {
      clearTimeout(timer);
      outer.removeEventListener("abort", cancel);
    };
    const cancel = (): void => {
      end();
      const reason = outer.aborted ? outer.reason : new OutcomeUnknownError(`The call timed out after ${ms} ms.`);
      reject(reason);
      controller.abort(reason);
    };
    const timer = setTimeout(cancel, ms);
    outer.addEventListener("abort", cancel);
    work(controller.signal).then(resolve, reject).finally(end);
  });
}

export async function runTool(site: EffectContext, toolbox: Toolbox, call: Call): Promise<Outcome> {
  const { entry } = toolOf(toolbox, call);
  const timeoutMs = "timeoutMs" in entry ? entry.timeoutMs : undefined;
  // Noted inside the middleware, which may wrap the error in one of its own.
  let mayHaveActed = false;
  const attempt = async (args: JsonObject): Promise<unknown> => {
    const work = (signal: AbortSignal): Promise<unknown> => execute(site, toolbox, call, args, signal);
    try {
      return await (timeoutMs === undefined ? work(site.signal) : withTimeout(site.signal, timeoutMs, work));
    } catch (error) {
      mayHaveActed ||= Object(error).code === "outcome-unknown";
      if (error instanceof AgentError && SET_UP_FAULT.test(error.code))
        site.emit({ type: "warning", message: error.message });
      throw error;
    }
  };
  try {
    return { type: "result", outcome: await throughMiddleware(site, toolbox, call, attempt) };
  } catch (error) {
    if (mayHaveActed && call.action.kind === "tool" && !call.action.idempotent) return { type: "unknown" };
    throw error;
  }
}

interface Suspended {
  readonly thread: string;
  readonly resume: (outcome: CallOutcome) => void;
  readonly done: () => Promise<Outcome>;
}

const STOPPED: CallOutcome = { error: "The run was stopped." };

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
  private readonly suspended = new Map<string, Suspended>();

  enter(site: EffectContext, toolbox: Toolbox, call: Call): Promise<Outcome> {
    return new Promise((resolve) => {
      let child: Promise<CallOutcome> | undefined;
      const done: Promise<Outcome> = throughMiddleware(site, toolbox, call, (args) => {
        child ??= new Promise((resume) =>
          this.suspended.set(call.id, { thread: site.thread.id, resume, done: () => done }),
        );
        resolve({ type: "entered", arguments: args });
        return unwrap(child);
      })
        .catch((error: unknown): CallOutcome => ({ error: describeError(error) }))
        .then((outcome): Outcome => ({ type: "result", outcome }));
      done.then(resolve);
    });
  }

  async leave(site: EffectContext, toolbox: Toolbox, call: Call): Promise<Outcome> {
    const outcome = call.childOutcome ?? STOPPED;
    const held = this.suspended.get(call.id);
    if (!held) return { type: "result", outcome: await throughMiddleware(site, toolbox, call, () => unwrap(outcome)) };
    this.suspended.delete(call.id);
    held.resume(outcome);
    return held.done();
  }

  /** Lets go of middleware whose call has ended without it, so that its own clean-up runs. */
  prune(state: State): void {
    for (const [id, held] of this.suspended) {
      if (state.threads[held.thread]?.calls.some((call) => call.id === id && call.phase !== "done")) continue;
      this.suspended.delete(id);
      held.resume(STOPPED);
    }
  }
}
