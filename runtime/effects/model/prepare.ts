import { AgentError } from "../../api/errors.js";
import type { FilePart, TextPart } from "../../api/models.js";
import type { AgentDefinition } from "../../contract/definition.js";
import type { JsonObject, JsonValue, Media } from "../../contract/json.js";
import { DEFAULT_INPUT_CHARS, DEFAULT_MAX_TURNS } from "../../contract/limits.js";
import { declaredPrompt, systemPrompt } from "../../contract/system-prompt.js";
import { offeredTools } from "../../contract/tool-list.js";
import { excerpt } from "../../core/excerpt.js";
import type { Outcome } from "../../core/inputs.js";
import { currentInput, entryAt, type Setup } from "../../core/state.js";
import { field, omit } from "../../support/json.js";
import { asText } from "../../support/text.js";
import { describeError } from "../../support/unknown.js";
import { type EffectContext, roundContext } from "../context.js";
import type { Toolbox } from "../tools/toolbox.js";

type Part = TextPart | FilePart;

/** The providers that cache only when asked. The others cache any repeated prefix. */
const CACHE_POINT = {
  anthropic: { cacheControl: { type: "ephemeral" } },
  bedrock: { cachePoint: { type: "default" } },
};

export interface Opening {
  readonly parts: Part[];
  /** Whether an input was left out of it. */
  readonly keepsInputs: boolean;
}

function fileParts(value: JsonValue): FilePart[] {
  return ([value].flat() as Media[]).map(({ mimeType, ...source }) => ({
    type: "file",
    mediaType: mimeType,
    ...source,
  }));
}

/** The user message that carries a round's input. */
export function openingMessage(agent: AgentDefinition, input: JsonObject): Opening {
  const { inputChars = DEFAULT_INPUT_CHARS } = agent;
  const cached: Part[] = [];
  const rest: Part[] = [];
  let keepsInputs = false;
  for (const [name, schema] of Object.entries(agent.input.properties ?? {})) {
    const value = field(input, name);
    if (value === undefined) continue;
    const parts = agent.cache?.includes(name) ? cached : rest;
    const about = typeof schema === "object" && schema.description ? `${name}: ${schema.description}\n` : "";
    if (agent.media?.includes(name)) {
      parts.push({ type: "text", text: `${about}The input ${name} is attached.` }, ...fileParts(value));
      continue;
    }
    const whole = asText(value);
    const kept = agent.contextFields?.includes(name) || (inputChars !== false && whole.length > inputChars);
    keepsInputs ||= kept;
    parts.push({ type: "text", text: `${about}<${name}>\n${kept ? excerpt(name, value) : whole}\n</${name}>\n` });
  }
  const lastCached = cached.at(-1);
  if (lastCached) lastCached.providerOptions = CACHE_POINT;
  const parts = [...cached, ...rest];
  return { parts: parts.length > 0 ? parts : [{ type: "text", text: "Begin." }], keepsInputs };
}

async function authoredPrompt(site: EffectContext, { agent, definition }: Toolbox): Promise<string> {
  const declared = declaredPrompt(definition, currentInput(site.state, site.thread));
  if (!agent.bindings.systemPrompt) return declared;
  try {
    const prompt = await agent.bindings.systemPrompt(Object.assign(roundContext(site), { declared }));
    if (typeof prompt !== "string") throw new Error("it must return a string");
    return prompt;
  } catch (cause) {
    const message = `The systemPrompt hook of ${definition.name} failed: ${describeError(cause)}`;
    if (site.thread.kind === "root") throw new AgentError("hook-failed", message, { cause });
    site.emit({ type: "warning", message });
    return declared;
  }
}

function historyStart({ state, thread }: EffectContext, historyRounds: number | undefined): number {
  if (historyRounds === undefined) return 0;
  let index = thread.messageCount;
  while (index > 0 && entryAt(state, thread, index - 1).round >= thread.round - historyRounds) index--;
  return index;
}

/** Fixes the prompt and the tools of a new round, and writes its first message. */
export async function prepareRound(site: EffectContext, toolbox: Toolbox): Promise<Outcome> {
  const { state, thread } = site;
  const { definition } = toolbox;
  const system = systemPrompt(definition, await authoredPrompt(site, toolbox));
  const input = thread.inputRound === thread.round ? currentInput(state, thread) : undefined;
  const opening: Opening = input ? openingMessage(definition, input) : { parts: [], keepsInputs: false };
  if (definition.discovery && definition.catalogue) {
    const readable = Object.values(
      omit(input ?? {}, [...(definition.media ?? []), ...(definition.contextFields ?? [])]),
    );
    const likely = definition.catalogue.likelyModules(
      definition,
      [...thread.mailbox, ...readable.map(asText)].join("\n"),
    );
    if (likely.length > 0) opening.parts.push({ type: "text", text: `Modules that may fit: ${likely.join(", ")}.` });
  }
  const previous = state.setups[thread.id];
  const keepsInputs = opening.keepsInputs || previous?.keepsInputs === true || thread.resultCount > 0;
  const tools = offeredTools(definition, { interactive: state.session.settings.interactive, keepsInputs }).map(
    // Strict modes refuse optional fields and bounds, and some APIs turn strict on unless told not to.
    (tool) => ({ type: "function" as const, ...tool, strict: false }),
  );
  const historyFrom = historyStart(site, definition.historyRounds);
  const extendsPrevious =
    previous?.system === system &&
    previous.historyFrom === historyFrom &&
    JSON.stringify(previous.tools) === JSON.stringify(tools);
  const setup: Setup = {
    system,
    tools,
    maxTurns: definition.maxTurns ?? DEFAULT_MAX_TURNS,
    historyFrom,
    reasoningFrom: extendsPrevious ? previous.reasoningFrom : thread.messageCount,
    keepsInputs,
    hasOnComplete: toolbox.agent.bindings.onComplete !== undefined,
  };
  return { type: "prepared", setup, opening: opening.parts };
}
