// Runs in every host, which may be workerd: no Node built-ins here.

import { OutcomeUnknownError } from "@agentc/core";
import { scriptedModel } from "@agentc/core/testing";
import { longText, stepFor, task } from "./plans.js";

const rootOf = (ctx): string => ctx.sessionId.split("-agent-")[0];

/** What a host's handlers and model were asked, by root session. While a sample is made, it also holds calls open. */
export class Journal {
  private readonly sessions = new Map();
  private readonly freezing: boolean;

  constructor(freezing: boolean) {
    this.freezing = freezing;
  }

  /** The handlers' calls, each agent's latest prompt, and how many calls are being held. */
  read(sessionId: string) {
    if (!this.sessions.has(sessionId))
      this.sessions.set(sessionId, { calls: [], prompts: {}, held: 0, holds: this.freezing });
    return this.sessions.get(sessionId);
  }

  release(sessionId: string) {
    this.read(sessionId).holds = false;
  }

  /** It polls, since workerd lets no request settle a promise of another. */
  async hold(ctx, forever = false) {
    const session = this.read(rootOf(ctx));
    session.held++;
    while ((forever || session.holds) && !ctx.signal.aborted) await new Promise((wake) => setTimeout(wake, 50));
    session.held--;
  }
}

/** The root agents of `agents/`, from their generated index. */
export function bindAgents({ createLead, createBrief }, journal: Journal, options = {}) {
  const handler =
    (name: string) =>
    async ({ key, tenant }, ctx) => {
      const call = [name, key, tenant].filter(Boolean).join(" ");
      journal.read(rootOf(ctx)).calls.push({ call, idempotencyKey: ctx.idempotencyKey });
      if (key === "held") await journal.hold(ctx);
      if (key === "unknown") throw new OutcomeUnknownError("The line went dead.");
      return { text: key === "large" ? longText("result", 21_000) : `«${call}»` };
    };
  const [lookUp, charge, refund] = ["lookUp", "charge", "refund"].map(handler);
  const holdAt = async (plan: string, ctx) => ctx.input.task === task(plan) && (await journal.hold(ctx));

  async function wrapModelCall(request, next, ctx) {
    journal.read(rootOf(ctx)).prompts[ctx.path.join("/")] = request.prompt.filter(({ role }) => role !== "system");
    const { fate } = stepFor(request.prompt);
    if (fate === "held" || fate === "stuck") await journal.hold(ctx, fate === "stuck");
    return next();
  }

  function script({ prompt }) {
    const step = stepFor(prompt);
    if (step.fate === "refused") throw Object.assign(new Error("«refused»"), { statusCode: 400 });
    return step;
  }

  async function wrapToolCall(call, next, ctx) {
    if (call.name !== "helper") return next();
    await holdAt("enter", ctx);
    const { reply } = await next();
    await holdAt("leave", ctx);
    return { reply: `${reply} «through middleware»` };
  }

  const shared = {
    ...options,
    models: { main: scriptedModel({ lead: script, brief: script, scout: script, helper: script }) },
    sharedMiddlewares: [{ wrapModelCall }],
  };
  const helper = { functions: { lookUp, refund } };
  return {
    brief: createBrief({ ...shared, functions: { lookUp, refund } }),
    lead: createLead({
      ...shared,
      functions: { lookUp, charge, refund },
      agents: { helper, scout: { functions: { refund } } },
      middlewares: [{ wrapToolCall }],
      systemPrompt: (ctx) => holdAt("prepare", ctx).then(() => ctx.declared),
      onComplete: (_, ctx) => holdAt("complete", ctx),
    }),
  };
}
