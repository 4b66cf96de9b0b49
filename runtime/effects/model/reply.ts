import type { Source } from "../../api/events.js";
import type { AssistantPart, ModelResponse, ResponsePart, ToolCallPart } from "../../api/models.js";
import type { Failure } from "../../api/sessions.js";
import type { AgentDefinition } from "../../contract/definition.js";
import type { JsonObject } from "../../contract/json.js";
import { FINISH, WIRE_NAME } from "../../contract/names.js";
import type { Outcome, Reply } from "../../core/inputs.js";
import { callIdAt } from "../../core/state.js";
import { isProviderPart, shownText } from "../../core/transcript.js";
import { parseJson } from "../../schema/numbers.js";
import { canonical } from "../../schema/structure.js";
import { validate } from "../../schema/validate.js";
import { copy } from "../../support/json.js";
import { asText, clip, textOfParts } from "../../support/text.js";
import type { EffectContext } from "../context.js";
import { planCall } from "../tools/plan.js";
import type { Toolbox } from "../tools/toolbox.js";
import { warnOnce } from "./call.js";
import type { ChosenModel } from "./choose.js";
import { retractDeltas } from "./deltas.js";
import { fileSource } from "./files.js";
import { hasCallsOfTwoModels, isCommentary } from "./model-rules.js";
import { takeCallId } from "./prompt.js";
import { malformedCall } from "./provider-errors.js";
import { spentOn } from "./spent.js";
import { splitThought, textVerdict } from "./text-reply.js";

export const CUT_SHORT: Record<string, string> = {
  length: "was cut off at its token limit. Raise maxOutputTokens, or ask for less",
  "content-filter": "was stopped by the provider's content filter",
  error: "ended in an error",
  interrupted: "was interrupted",
};

/** Packages pass on any reason that they do not know as "other". Its reply is whole only if it says no more than "stopped". */
const STOPPED =
  /^(?!.*(max|limit|many|length|err|not|filter|safety))(.*(stop|tool|function|(\b|_)(end|eo|complet|finish|done|normal|succe))|(other|unknown|null|none|compaction)?$)/i;

function whyCutShort(
  { finishReason, content }: ModelResponse,
  { name, internal }: AgentDefinition,
): Failure | undefined {
  const { unified, raw = "" } = finishReason;
  const overflowed = /^model_(context_window_exceeded|length)$/.test(raw);
  const why = overflowed || (unified === "other" && !STOPPED.test(raw)) ? "was cut off" : CUT_SHORT[unified];
  if (!why) return undefined;
  // OpenAI's models refuse in words, and end as usual. A reply that a filter broke off is not repeated.
  const said = unified === "content-filter" && /^(stop)?$/.test(raw) && !internal && textOfParts(content).trim();
  return {
    code: overflowed ? "context-overflow" : "model-failed",
    message: `The reply of ${name} ${why}${said ? `: ${clip(asText(said), 300)}` : `${raw && ` (${raw})`}.`}`,
  };
}

const ANY_OBJECT = { type: "object" } as const;

/** A call's arguments, or why they cannot be read. Providers send no text for a tool that has no parameters. */
function parseArguments({ input, mayBeRounded }: ResponsePart): JsonObject | string {
  if (mayBeRounded) return "A number of over 15 digits cannot be held exactly. Send it as a string.";
  const parsed = parseJson(input?.trim() || "{}");
  const checked = parsed.ok ? validate(ANY_OBJECT, parsed.value, "model") : parsed;
  return checked.ok ? (checked.value as JsonObject) : `The arguments must be one JSON object: ${checked.problems}.`;
}

/** The part to keep in the transcript, for any but a result, or a call of one of the agent's functions. */
function keptPart(part: ResponsePart): AssistantPart | undefined {
  const { type, text = "" } = part;
  if (type === "text" && isCommentary(part.providerMetadata))
    return text.trim() ? { type: "reasoning", text } : undefined;
  if (type === "text" || type === "reasoning") return text || part.providerMetadata ? { type, text } : undefined;
  // Anthropic's package opens every stream with a part that only repeats the response's id and usage.
  if (type === "custom" && part.kind !== "anthropic.message_start") return { type, kind: String(part.kind) };
  if (type === "tool-call" && part.providerExecuted) {
    const { toolCallId = "", toolName = "" } = part;
    const input = parseArguments({ ...part, mayBeRounded: false });
    return { type, toolCallId, toolName, input: typeof input === "string" ? {} : input, providerExecuted: true };
  }
  if (type === "file" || type === "reasoning-file")
    return { type, mediaType: String(part.mediaType), ...fileSource(part.data) };
  return undefined;
}

/** A source without the provider's metadata, which may hold the whole page. */
function sourceOf({ sourceType, id, url, title, mediaType, filename }: ResponsePart): Source {
  return copy({ sourceType, id, url, title, mediaType, filename }) as Source;
}

/** Anthropic refuses a history with a blank text block, and both it and OpenAI one with reasoning that led to nothing. */
function acceptable(content: AssistantPart[]): AssistantPart[] {
  const isBlank = (part: AssistantPart): boolean => part.type === "text" && !part.text.trim();
  if (content.every((part) => part.type === "reasoning" || part.type === "custom" || isBlank(part))) return [];
  // Signed reasoning must come back among the very blocks that it came with.
  return content.some((part) => part.providerOptions && part.type === "reasoning")
    ? content
    : content.filter((part) => part.providerOptions || !isBlank(part));
}

/** The content with all of its text replaced, in the place of the first. */
function withText(content: readonly AssistantPart[], text: string): AssistantPart[] {
  const first = text && content.find((part) => part.type === "text");
  return content.flatMap((part) => (part.type !== "text" ? [part] : part === first ? [{ ...part, text }] : []));
}

/** Turns a model's response into what the reducer takes: a message to keep, and calls that have been checked. */
export async function readReply(
  context: EffectContext,
  toolbox: Toolbox,
  response: ModelResponse,
  chosen: ChosenModel,
): Promise<Outcome> {
  const { definition } = toolbox;
  const { model, usage } = spentOn(response, chosen);
  const { limits } = context.state.session.settings;
  if (usage.totalTokens === 0 && (limits.tokens ?? limits.cost) !== undefined)
    warnOnce(context, `${model} reports no tokens, so limits.tokens and limits.cost cannot count its calls.`);
  const { raw = "" } = response.finishReason;
  const unread = malformedCall(raw) ? raw : hasCallsOfTwoModels(response) && "the model changed";
  if (unread) {
    const problem = `Your tool call could not be read (${unread}). Make it again, with arguments that fit its schema.`;
    retractDeltas(context, problem);
    return { type: "reply", content: [], model, usage, calls: [], verdict: { problem } };
  }
  const error = whyCutShort(response, definition);
  if (error) return { type: "failed", model, usage, error };
  const provided = response.content.some(isProviderPart) ? await context.loadAiSdkPart() : undefined;
  let content: AssistantPart[] = [];
  const planned: ReturnType<typeof planCall>[] = [];
  const hasSeveralCalls = response.content.filter(({ type }) => type === "tool-call").length > 1;
  const usedIds = new Set<string>();
  const seenCalls = hasSeveralCalls ? new Set<string>() : undefined;
  for (const part of response.content) {
    let kept = part.type === "tool-result" && !part.preliminary ? provided?.providerResult(part) : keptPart(part);
    if (part.type === "tool-call" && !part.providerExecuted) {
      const id = callIdAt(context.thread, context.thread.messageCount, planned.length);
      const args = parseArguments(part);
      const name = String(part.toolName);
      // A server that repeats a call under its id means one call. Some give every call "" or "0", which says nothing.
      const key = seenCalls ? canonical([/^0?$/.test(part.toolCallId ?? "") ? id : part.toolCallId, name, args]) : "";
      if (seenCalls?.has(key)) continue;
      seenCalls?.add(key);
      // Results are paired by id, and history that holds an illegal name is refused for ever after.
      const toolCallId = takeCallId(usedIds, part.toolCallId);
      const toolName =
        name === FINISH || WIRE_NAME.test(name) ? name : (toolbox.tools.get(name)?.wireName ?? "invalid_name");
      const call: ToolCallPart = {
        type: "tool-call",
        toolCallId,
        toolName,
        input: typeof args === "string" ? {} : args,
      };
      planned.push(planCall(context, toolbox, id, call, args));
      kept = call;
    }
    if (kept && part.providerMetadata) kept.providerOptions = copy(part.providerMetadata) as JsonObject;
    if (kept) content.push(kept);
  }
  const { tag, thought, rest } = splitThought(textOfParts(content));
  if (tag) content = withText(content, rest);
  if (thought.trim()) content.unshift({ type: "reasoning", text: thought.trim() });
  // What a model says before its provider's tools have run is no part of its answer.
  const from = content.findLastIndex(isProviderPart) + 1;
  const answer = from > 0 ? textOfParts(content.slice(from)) : rest;
  const verdict =
    planned.length === 0 && raw !== "pause_turn" ? textVerdict(toolbox, answer.trim() ? answer : rest) : undefined;
  // The host reads the transcript, where only the arguments of a call can have their `!` fields taken out.
  const { internal } = definition;
  if (internal && verdict && "output" in verdict) content = withText(content, JSON.stringify(verdict.output));
  const reply: Reply = { type: "reply", content: acceptable(content), model, usage, calls: [] };
  // They are being planned side by side, and none of them rejects.
  for (const call of planned) reply.calls.push(await call);
  const sources = response.content.filter(({ type }) => type === "source").map(sourceOf);
  if (sources.length > 0) reply.sources = sources;
  if (chosen.place) reply.fallback = chosen.place;
  if (provided) reply.providerCalls = provided.endedCalls(context, toolbox, content.filter(isProviderPart));
  if (verdict) reply.verdict = verdict;
  let withheld = !context.listening || context.thread.kind !== "root";
  for (const judged of [verdict, ...reply.calls.map(({ plan }) => plan)]) {
    if (!judged || !("problem" in judged)) continue;
    // The number that could not be read may be that of a `!` field.
    if (internal) judged.problem = judged.problem.replace(/\S+(?= cannot be held)/, "a number");
    retractDeltas(context, judged.problem);
    withheld = true;
  }
  if (internal) {
    reply.internal = internal;
    for (const type of ["reasoning", "text"] as const) {
      const text = !withheld && shownText({ message: { role: "assistant", content: reply.content }, internal }, type);
      if (text) context.emit({ type: `${type}-delta`, text });
    }
  }
  return reply;
}
