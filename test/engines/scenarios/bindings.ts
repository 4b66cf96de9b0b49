// Runs in the worker, which may be workerd: no Node built-ins here, and no state.

import type { Agent, JsonObject, RunContext, SessionStore } from "@agentc/core";
import { errorStep, type RecordedRequest, scriptedModel } from "@agentc/core/testing";
// `bundle` points this name at the compiler's output for one release.
import { createClerk, createCoordinator, createDesk, createKiosk, createOrders } from "scenario-agents";

export type RootName = "desk" | "coordinator" | "orders" | "kiosk";

export type Agents = Record<RootName, Agent<JsonObject, JsonObject>>;

/** What the journal learns of a model call. The whole prompt would make a long run quadratic. */
export interface ModelCall {
  agent: string;
  name: string;
  /** How many replies the transcript holds already. */
  turn: number;
  tools: string[];
  /** The `user` of the context that it is made under. */
  user: unknown;
  /** The messages since the latest reply. */
  news: RecordedRequest["prompt"];
}

export interface ToolCall {
  name: string;
  args: JsonObject;
  key: string;
  sessionId: string | undefined;
  /** The length of the root's `attachment` input, as the handler got it. */
  attachmentLength: number;
}

/** The runtime puts an assistant's message of its own before a user's that would follow a result or another user's. */
function isReply({ role, content }) {
  return role === "assistant" && !/^I have read the results|^\[That request/.test(content[0].text ?? "");
}

/** The root agents, with every handler and model reply coming from the journal at `journalUrl`. */
export function bindAgents(journalUrl: string, options: { store?: SessionStore; leaseMs?: number } = {}): Agents {
  async function ask(path: string, call: ModelCall | ToolCall | { name: string }, signal?: AbortSignal) {
    const response = await fetch(`${journalUrl}/${path}`, { method: "POST", body: JSON.stringify(call), signal });
    if (!response.ok) throw new Error(await response.text());
    return JSON.parse(await response.text());
  }

  async function script(request: RecordedRequest) {
    const { agent, name, prompt, tools, abortSignal, user } = request;
    const turn = prompt.filter(isReply).length;
    const news = prompt.slice(prompt.findLastIndex(isReply) + 1).filter(({ role }) => role !== "assistant");
    const reply = await ask(
      "model",
      { agent, name, turn, tools: tools.map((tool) => tool.name), news, user },
      abortSignal,
    );
    return reply.outage ? errorStep("Overloaded", { status: 529 })(request) : reply;
  }

  const handler =
    (name: string, { ignoresSignal = false } = {}) =>
    (args: JsonObject, ctx: RunContext) => {
      const { idempotencyKey: key, sessionId, input } = ctx;
      const signal = ignoresSignal ? undefined : ctx.signal;
      ctx.emit("calling", name);
      return ask(
        "tool",
        { name, args, key, sessionId, attachmentLength: String(input.attachment ?? "").length },
        signal,
      );
    };
  const handlers = (...names: string[]) => ({
    functions: Object.fromEntries(names.map((name) => [name, handler(name)])),
  });

  /** Lets the journal hold a hook, or make it throw. */
  const hook = (name: string, ctx: RunContext) => ask("hook", { name }, ctx.signal);

  const names = ["kiosk", "desk", "writer", "buyer", "coordinator", "critic", "researcher", "clerk"];
  const shared = {
    ...options,
    sharedMiddlewares: [{ wrapModelCall: (request, next, ctx) => next({ ...request, user: ctx.context.user }) }],
    models: { main: scriptedModel(Object.fromEntries(names.map((name) => [name, script]))) },
  };
  return {
    desk: createDesk({
      ...shared,
      ...handlers("lookUp", "charge", "refund"),
      agents: { writer: handlers("checkTone"), buyer: handlers("quote", "purchase") },
    }),
    coordinator: createCoordinator(shared),
    orders: createOrders({ ...shared, ...handlers("lookUp", "charge") }),
    kiosk: createKiosk({
      ...shared,
      limits: { modelCalls: 3 },
      functions: {
        ...handlers("lookUp", "tip").functions,
        charge: handler("charge", { ignoresSignal: true }),
        consult: () => createClerk({ models: shared.models }).forward({}),
      },
      approvals: { tip: (_, ctx) => hook("approval", ctx).then(() => false) },
      middlewares: [{ wrapToolCall: (call, next, ctx) => hook("middleware", ctx).then(() => next(call)) }],
      agents: { clerk: { systemPrompt: (ctx) => hook("systemPrompt", ctx).then(() => "Be brief.") } },
    }),
  };
}
