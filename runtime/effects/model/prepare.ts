// The start of a round: its system prompt, its tools and its opening message.

import type { AgentDefinition, RoundFacts } from "../../contract/definition.js";
import type { JsonObject, JsonValue, Media } from "../../contract/json.js";
import { DEFAULT_MAX_TURNS } from "../../contract/limits.js";
import { declaredPrompt, type FilledPart, offeredTools, systemPrompt } from "../../contract/model-view.js";
import type { Prepared } from "../../core/inputs.js";
import { MAIL_TAG } from "../../core/notices.js";
import {
  currentInput,
  isOfFormat1,
  type MediaReference,
  type RoundConfig,
  roundOf,
  type Setup,
  type State,
  setupOf,
  type Thread,
  type UserPart,
} from "../../core/state.js";
import { evaluatorOf, featuresOf, type RoundDraft } from "../../features/registry.js";
import { field, only } from "../../support/json.js";
import { memoised } from "../../support/memo.js";
import { asText, delimited } from "../../support/text.js";
import { type EffectContext, inHook, roundContext } from "../context.js";
import { inputFor } from "../round-values.js";
import type { Toolbox } from "../tools/toolbox.js";
import { CACHE_MARK } from "./cache-marks.js";
import { findModels } from "./choose.js";
import { windowOf } from "./context-window.js";

function mediaParts(input: string, value: JsonValue): MediaReference[] {
  return ([value].flat() as Media[]).map(({ mimeType }, index) => ({
    type: "media",
    mediaType: mimeType,
    input,
    index,
  }));
}

/** The parts of the user message that carry a round's input. Inputs marked `cache` come first. */
function inputParts(agent: AgentDefinition, input: JsonObject, draft: RoundDraft, tags: readonly string[]): UserPart[] {
  const cached: UserPart[] = [];
  const rest: UserPart[] = [];
  for (const [name, schema] of Object.entries(agent.input.properties ?? {})) {
    const value = field(input, name);
    if (value === undefined) continue;
    const parts = agent.cache?.includes(name) ? cached : rest;
    const about = typeof schema === "object" && schema.description ? `${name}: ${schema.description}\n` : "";
    if (agent.media?.includes(name)) {
      parts.push({ type: "text", text: `${about}The input ${name} is attached.` }, ...mediaParts(name, value));
      continue;
    }
    const text = about + delimited(name, draft.previews.get(name) ?? asText(value), tags);
    const brief = draft.inPrompt.includes(name) && { brief: `${about}The input ${name} is in your instructions.\n` };
    parts.push({ type: "text", text, ...brief });
  }
  const lastCached = cached.at(-1);
  if (lastCached) lastCached.providerOptions = CACHE_MARK;
  return [...cached, ...rest];
}

async function authoredPrompt(context: EffectContext, { agent }: Toolbox, declared: string): Promise<string> {
  if (!agent.options.systemPrompt) return declared;
  return inHook(agent, "systemPrompt", async () => {
    const prompt = await agent.options.systemPrompt?.(Object.assign(roundContext(context), { declared }));
    if (typeof prompt !== "string") throw new Error("it must return a string");
    return prompt;
  });
}

/** For each definition, by the facts of the round. */
const toolListsOf = memoised((_agent: AgentDefinition): Setup["tools"][] => []);

export function toolsFor(agent: AgentDefinition, facts: RoundFacts): Setup["tools"] {
  const lists = toolListsOf(agent);
  const index = Number(facts.interactive) + 2 * Number(facts.keepsInputs);
  // Strict modes refuse optional fields and bounds, and some APIs turn strict on unless told not to.
  lists[index] ??= offeredTools(agent, facts).map((tool) => ({ type: "function", ...tool, strict: false }));
  return lists[index];
}

/** The inputs that a round's model has yet to read. */
function newInput(state: State, thread: Thread): JsonObject | undefined {
  if (thread.inputRound !== thread.round) return undefined;
  const input = currentInput(state, thread);
  const { refilled } = roundOf(state, thread);
  return refilled ? only(input, refilled) : input;
}

/** Fixes the prompt and the tools of a new round, and writes its first message. */
export async function prepareRound(context: EffectContext, toolbox: Toolbox): Promise<Prepared> {
  const { state, thread } = context;
  const { from: historyFrom, gapFrom, summary } = context.history;
  const { definition } = toolbox;
  const { systemPrompt: parts = [] } = definition;
  const filled = evaluatorOf(definition)?.fillPrompt(context, parts) ?? (parts as readonly FilledPart[]);
  const declared = declaredPrompt(definition, inputFor(context), filled);
  const authored = await authoredPrompt(context, toolbox, declared);
  const system = systemPrompt(definition, authored);
  const tags = [...Object.keys(definition.input.properties ?? {}), MAIL_TAG];
  // A hook may have dropped the declared prompt, and its inputs with it.
  const inserted = authored.includes(declared.trim()) ? parts : [];
  // An input inside a branch does not count: a later round on the same input may take the other one.
  const inPrompt = inserted.flatMap((part) => (typeof part === "object" && "input" in part ? part.input : []));
  const input = newInput(state, thread);
  const [model] = findModels(context.bindings, toolbox.agent, thread.kind === "root");
  const { tokens: window } = windowOf(context, model);
  const draft: RoundDraft = { input, inPrompt, window, previews: new Map(), notes: [] };
  for (const feature of featuresOf(definition)) feature.prepare?.(draft, definition, thread);
  const opening = input ? inputParts(definition, input, draft, tags) : [];
  for (const name of roundOf(state, thread).refilled ?? [])
    if (input?.[name] === undefined) opening.push({ type: "text", text: `The input ${name} is now absent.\n` });
  if (input && opening.length === 0) opening.push({ type: "text", text: "Begin." });
  for (const text of draft.notes) opening.push({ type: "text", text });

  const previous = thread.config;
  const keepsInputs = draft.previews.size > 0 || previous?.keepsInputs === true || thread.resultCount > 0;
  const tools = toolsFor(definition, { interactive: state.session.settings.interactive, keepsInputs });
  const setup: Setup = { system, tools };
  const isSameSetup = previous && JSON.stringify(setupOf(state, thread)) === JSON.stringify(setup);
  const config: RoundConfig = {
    setup: isSameSetup ? previous.setup : thread.round,
    maxTurns: definition.maxTurns ?? DEFAULT_MAX_TURNS,
    ...(gapFrom < thread.round && { gapFrom }),
    historyFrom,
    ...(summary && { summary: summary.id }),
    reasoningFrom:
      isSameSetup && !isOfFormat1(previous) && previous.historyFrom === historyFrom && previous.summary === summary?.id
        ? previous.reasoningFrom
        : thread.messageCount,
    keepsInputs,
    tags,
    ...(inPrompt.length > 0 && { holdsInput: true }),
    ...(toolbox.agent.options.checkOutput && { hasCheckOutput: true }),
    hasOnComplete: toolbox.agent.options.onComplete !== undefined,
  };
  const { largeResults } = draft;
  // An agent with no functions has no tool to read with, and gets a person's long answer whole.
  if (largeResults && tools.some(({ name }) => name === largeResults.reader)) config.largeResults = largeResults;
  return { type: "prepared", config, opening, ...(!isSameSetup && { setup }) };
}
