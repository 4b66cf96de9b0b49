import type { FilePart, TextPart } from "../api/models.js";
import type { AgentDefinition } from "../contract/definition.js";
import type { JsonObject, JsonValue, Media } from "../contract/json.js";
import { DEFAULT_INPUT_CHARS } from "../contract/limits.js";
import { asText } from "../contract/system-prompt.js";
import { excerpt } from "../core/excerpt.js";
import { field } from "../objects.js";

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
