import type { JsonSchema } from "../../runtime/contract/json.js";
import { lookalikeHint, nearest, quote } from "../diagnostics/wording.js";
import { SCHEMAS } from "./schemas/index.js";

/** For each key, what other agent tools call it. */
const PEER_SPELLINGS: { readonly [ours: string]: readonly string[] } = {
  functions: ["tools", "toolsets", "agents", "subagents", "children", "handoffs"],
  systemPrompt: ["instructions", "instruction", "prompt", "system", "systemMessage", "backstory"],
  maxTurns: ["maxSteps", "maxIterations", "maxIter"],
  signature: ["input", "inputs", "output", "outputs", "parameters", "inputSchema", "outputSchema", "schema", "returns"],
  model: ["llm", "modelId", "modelName"],
  description: ["desc", "goal", "summary"],
  name: ["id"],
  namespace: ["name", "group"],
  approval: ["needsApproval", "requiresApproval", "requireApproval", "confirm"],
  timeoutMs: ["timeout"],
  handler: ["execute", "func", "implementation"],
  only: ["include", "tools", "allowedTools"],
  maxOutputTokens: ["maxTokens"],
  baseURL: ["url", "endpoint", "apiBase"],
  out: ["output", "outDir"],
  mcpServers: ["mcp", "servers"],
};

/** The key that was probably meant, among those that this map takes and does not have yet. */
export function intendedKey(key: string, open: readonly string[]): string | undefined {
  const plain = key.toLowerCase().replace(/[-_]/g, "");
  const isPeerOf = (ours: string): boolean =>
    PEER_SPELLINGS[ours]?.some((word) => word.toLowerCase() === plain) ?? false;
  return open.find(isPeerOf) ?? nearest(key, open);
}

export const FLOW_HINT = "Inside `{ }` and `[ ]`, text with a comma, a brace or a bracket needs quotes.";

let owners: Map<string, Set<string>> | undefined;

/** Says where a key that is valid somewhere else belongs, unless it fits too many places to tell. */
export function misplacedHint(key: string): string | undefined {
  owners ??= collectOwners();
  const places = [...(owners.get(key) ?? [])];
  return places.length > 0 && places.length <= 3
    ? `${quote(key)} belongs ${places.join(" or ")}. Check its indentation.`
    : undefined;
}

export function unknownKeyHint(key: string, intended: string | undefined, allowed: readonly string[]): string {
  const unspaced = /^(\w+):(\S)/.exec(key);
  if (unspaced) return `Put a space after the colon of ${quote(`${unspaced[1]}:`)}.`;
  if (/\w[ ?]+[\w-]/.test(key) && !intended) return lookalikeHint(key) ?? FLOW_HINT;
  const suggestion = intended && `Did you mean ${quote(intended)}?`;
  return (
    lookalikeHint(key) ?? suggestion ?? misplacedHint(key) ?? `The keys here are ${allowed.map(quote).join(", ")}.`
  );
}

function collectOwners(): Map<string, Set<string>> {
  const found = new Map<string, Set<string>>();
  const visit = (value: unknown): void => {
    if (typeof value !== "object" || value === null) return;
    const { title, properties, $schema }: JsonSchema = { ...value };
    if (typeof title === "string") {
      const where = `${$schema ? "at the top level of" : "in"} ${title}`;
      for (const key of Object.keys(properties ?? {})) found.set(key, (found.get(key) ?? new Set()).add(where));
    }
    Object.values(value).forEach(visit);
  };
  [SCHEMAS.agent, SCHEMAS.config].forEach(visit);
  return found;
}
