import { asText, clip } from "../support/text.js";
import type { AgentDefinition, GroupDefinition } from "./definition.js";
import type { JsonObject } from "./json.js";
import { SUMMARY_CHARS } from "./limits.js";
import { FINISH } from "./names.js";
import { type FunctionModule, hiddenModules, modulesOf } from "./tool-list.js";

/** Below this length a cut description says nothing. */
const SHORTEST_SUMMARY = 24;

/** The YAML prompt with its inputs inserted. An agent that has none falls back on its descriptions. */
export function declaredPrompt(agent: AgentDefinition, input: JsonObject): string {
  if (!agent.systemPrompt)
    return [...new Set([agent.description, agent.input.description])].filter(Boolean).join("\n\n");
  const inserted = (name: string): string => (Object.hasOwn(input, name) ? asText(input[name] ?? null) : "");
  return agent.systemPrompt.map((part) => (typeof part === "string" ? part : inserted(part.input))).join("");
}

/** The author's prompt, followed by what the runtime needs the model to know. */
export function systemPrompt(agent: AgentDefinition, authored: string): string {
  const hidden = hiddenModules(agent);
  const described = modulesOf(agent).filter((module) => (!agent.discovery || module.alwaysInclude) && about(module));
  return [
    authored.trimEnd(),
    described.length > 0 && `Your tools come in groups:\n${summaries(described)}`,
    hidden.length > 0 &&
      `More functions are in these modules. Get their schemas with discover, then call them with invoke.\n${summaries(hidden)}`,
    agent.textOutput === undefined
      ? `When you are done, call ${FINISH} with your answer.`
      : `When you are done, reply with the ${agent.textOutput} alone, or call ${FINISH} with it.`,
  ]
    .filter(Boolean)
    .join("\n\n");
}

function about({ title, description, selectionCriteria }: GroupDefinition): string {
  return [
    title && (description || selectionCriteria ? title.replace(/\.?$/, ".") : title),
    description,
    selectionCriteria && `Use for: ${selectionCriteria}`,
  ]
    .filter(Boolean)
    .join(" ")
    .replace(/\s+/g, " ")
    .trim();
}

/** One line a module within the budget: descriptions shrink and go before any namespace does. */
function summaries(modules: readonly FunctionModule[]): string {
  const lines = modules.map((module) => ({
    head: `- ${module.namespace}: `,
    text: about(module) || module.functions.map((entry) => entry.name).join(", "),
  }));
  const room = lines.reduce((left, { head }) => left - head.length - 1, SUMMARY_CHARS);
  const share = fairShare(
    lines.map(({ text }) => text.length),
    room,
  );
  if (share >= SHORTEST_SUMMARY) {
    return lines.map(({ head, text }) => head + (text.length > share ? `${clip(text, share - 1)}…` : text)).join("\n");
  }
  const names = modules.map((module) => module.namespace).join(", ");
  if (names.length <= SUMMARY_CHARS) return names;
  const more = ", and more that a query finds";
  return names.slice(0, names.lastIndexOf(", ", SUMMARY_CHARS - more.length)) + more;
}

/** The greatest length to cut each text to, so that all of them fit the room. */
function fairShare(lengths: number[], room: number): number {
  let left = room;
  for (const [index, length] of lengths.sort((a, b) => a - b).entries()) {
    const share = Math.floor(left / (lengths.length - index));
    if (length > share) return share;
    left -= length;
  }
  return Number.POSITIVE_INFINITY;
}
