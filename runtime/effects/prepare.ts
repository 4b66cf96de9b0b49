import type { Toolbox } from "../binding/toolbox.js";
import { DEFAULT_MAX_TURNS } from "../contract/limits.js";
import { asText, declaredPrompt, systemPrompt } from "../contract/system-prompt.js";
import { offeredTools } from "../contract/tool-list.js";
import type { Outcome } from "../core/inputs.js";
import { currentInput, entryAt, type Setup } from "../core/state.js";
import { AgentError, describeError } from "../errors.js";
import { omit } from "../objects.js";
import { type Opening, openingMessage } from "./opening.js";
import { roundContext, type Site } from "./site.js";

async function authoredPrompt(site: Site, { agent, definition }: Toolbox): Promise<string> {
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

function historyStart({ state, thread }: Site, historyRounds: number | undefined): number {
  if (historyRounds === undefined) return 0;
  let index = thread.messageCount;
  while (index > 0 && entryAt(state, thread, index - 1).round >= thread.round - historyRounds) index--;
  return index;
}

/** Fixes the prompt and the tools of a new round, and writes its first message. */
export async function prepareRound(site: Site, toolbox: Toolbox): Promise<Outcome> {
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
