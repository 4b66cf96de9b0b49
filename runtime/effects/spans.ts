import type { LanguageModel, Message } from "../api/models.js";
import type { TokenUsage } from "../api/sessions.js";
import type { Outcome } from "../core/inputs.js";
import type { Call, State, Thread } from "../core/state.js";
import { entriesOf, visibleMessages } from "../core/transcript.js";
import type { Site } from "./site.js";
import { hasTracer, type Span, startSpan, usageAttributes } from "./tracing.js";

/** Where the conventions name a provider differently from the AI SDK. */
const PROVIDER_NAMES: Record<string, string> = {
  "amazon-bedrock": "aws.bedrock",
  azure: "azure.ai.openai",
  google: "gcp.gen_ai",
  mistral: "mistral_ai",
  xai: "x_ai",
};

function common({ state, thread }: Site): Record<string, string | undefined> {
  const sessionId = state.session.settings.stored ? thread.sessionId : undefined;
  return { "gen_ai.agent.name": thread.agent, "gen_ai.conversation.id": sessionId };
}

function isTraced({ host }: Site): boolean {
  return hasTracer() && host.options.telemetry?.enabled !== false;
}

/** Prompt text, arguments and results go into spans only when the host asks. */
function content({ host }: Site, value: () => unknown): string | undefined {
  return host.options.telemetry?.recordContent ? JSON.stringify(value()) : undefined;
}

/** A message in the form that the GenAI conventions give. */
function conventional({ role, content: parts }: Message): object {
  return {
    role,
    parts: parts.flatMap((part): object[] => {
      if (part.type === "tool-call")
        return [{ type: "tool_call", id: part.toolCallId, name: part.toolName, arguments: part.input }];
      if (part.type === "tool-result")
        return [{ type: "tool_call_response", id: part.toolCallId, response: part.output.value }];
      return "text" in part ? [{ type: part.type, content: part.text }] : [];
    }),
  };
}

async function within(site: Site, span: Span | undefined, work: () => Promise<Outcome>): Promise<Outcome> {
  if (!span) return work();
  try {
    const outcome = await span.around(work);
    if (outcome.type === "result") {
      const { outcome: result } = outcome;
      const attributes = {
        "gen_ai.tool.call.result": content(site, () => ("value" in result ? result.value : result)),
      };
      span.end(attributes, "error" in result ? "tool-error" : undefined);
    } else if (outcome.type === "reply") span.end(usageAttributes(outcome.usage));
    else if (outcome.type === "failed") span.end(usageAttributes(outcome.usage), outcome.error.code);
    else span.end({}, "outcome-unknown");
    return outcome;
  } catch (error) {
    const { code, name } = Object(error);
    span.end({}, site.signal.aborted ? "aborted" : String(code ?? name ?? "error"));
    throw error;
  }
}

export function inModelSpan(site: Site, model: LanguageModel, work: () => Promise<Outcome>): Promise<Outcome> {
  if (!isTraced(site)) return work();
  const [provider = ""] = String(model.provider).split(".");
  const span = startSpan("chat", model.modelId, site.thread.trace, {
    ...common(site),
    "gen_ai.provider.name": PROVIDER_NAMES[provider] ?? provider,
    "gen_ai.request.model": model.modelId,
    "gen_ai.input.messages": content(site, () => visibleMessages(entriesOf(site.state, site.thread)).map(conventional)),
  });
  return within(site, span, work);
}

export function inToolSpan(site: Site, call: Call, work: () => Promise<Outcome>): Promise<Outcome> {
  if (!isTraced(site)) return work();
  const span = startSpan("execute_tool", call.name, site.thread.trace, {
    ...common(site),
    "gen_ai.tool.name": call.name,
    "gen_ai.tool.call.id": call.id,
    "gen_ai.tool.call.arguments": content(site, () => call.arguments),
  });
  return within(site, span, work);
}

/** The spans of the rounds that this process has opened. Each lasts until its round ends or pauses. */
export class RoundSpans {
  private readonly open = new Set<{ span: Span; thread: Thread; round: number; before: TokenUsage }>();

  start(site: Site): Span | undefined {
    const { thread } = site;
    const span = isTraced(site) ? startSpan("invoke_agent", thread.agent, thread.trace, common(site)) : undefined;
    if (span) this.open.add({ span, thread, round: thread.round, before: { ...thread.usage } });
    return span;
  }

  /** Ends the spans of rounds that are no longer running; all of them when there is no state to go on. */
  prune(state: State | undefined): void {
    for (const entry of this.open) {
      // A finished inline child has left the state, but the object still tells how it ended.
      const current = state?.threads[entry.thread.id];
      if (current?.status === "running" && current.round === entry.round) continue;
      const { usage, error } = current ?? entry.thread;
      const inputTokens = usage.inputTokens - entry.before.inputTokens;
      const outputTokens = usage.outputTokens - entry.before.outputTokens;
      entry.span.end(usageAttributes({ ...usage, inputTokens, outputTokens }), error?.code);
      this.open.delete(entry);
    }
  }
}
