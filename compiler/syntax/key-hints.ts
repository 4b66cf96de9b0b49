import type { JsonSchema } from "../../runtime/contract/json.js";
import type { Source } from "../diagnostics/source.js";
import { didYouMean, listOf, lookalikeHint, nearest, quote } from "../diagnostics/wording.js";
import { plainName } from "../model/naming.js";
import { CONFIG_FILE, sourceKind } from "../model/paths.js";
import { PROVIDER_NAMES, providerNamed } from "../model/providers.js";
import type { Place } from "./place.js";
import { type FileKind, SCHEMAS } from "./schemas/index.js";
import { kindsWithKey, STEP_KINDS } from "./schemas/steps.js";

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
  extends: ["inherits", "inherit", "base", "parent"],
  without: ["exclude", "excludeTools", "except", "omit", "disallowedTools"],
  vars: ["variables", "systemPromptArgs"],
  when: ["if", "condition"],
  timeoutMs: ["timeout"],
  handler: ["execute", "func", "implementation"],
  only: ["include", "tools", "allowedTools", "operations"],
  maxOutputTokens: ["maxTokens"],
  baseURL: ["url", "endpoint", "apiBase"],
  out: ["output", "outDir"],
  mcpServers: ["mcp", "servers"],
  apis: ["api", "openapi"],
  spec: ["openapi", "file", "path", "document"],
  steps: ["flow", "workflow", "pipeline", "tasks", "nodes"],
  id: ["name", "label"],
  inputs: ["with", "args", "arguments"],
  if: ["when", "condition"],
  each: ["forEach", "for", "map"],
  do: ["steps", "body"],
  max: ["maxIterations", "times", "limit"],
  function: ["tool", "call"],
  retries: ["retry"],
  onError: ["catch", "fallback"],
};

/** The key that was probably meant, among those that this map takes and does not have yet. */
export function intendedKey(key: string, open: readonly string[]): string | undefined {
  const plain = plainName(key);
  const isPeerOf = (ours: string): boolean =>
    PEER_SPELLINGS[ours]?.some((word) => word.toLowerCase() === plain) ?? false;
  return open.find(isPeerOf) ?? nearest(key, open);
}

export function isStepSchema({ title }: JsonSchema): boolean {
  return typeof title === "string" && title.endsWith(" step");
}

/** For a key that belongs to another kind of step than the one that takes the `allowed` keys. */
export function stepKeyHint(key: string, allowed: readonly string[]): string | undefined {
  if (key === "if") return "A step has no condition of its own. Put it under the `then` of an `if` step.";
  if (["while", "until", "repeat"].includes(key))
    return "Write a `loop` with a `max`, and leave it with `break: condition`.";
  if (STEP_KINDS.some((kind) => kind === key)) return "A step does one thing. Start the next one with `- `.";
  if (key === "approval" || key === "idempotent" || key === "timeoutMs") {
    return `${quote(key)} belongs on the callee's entry, under the flow's \`functions\`.`;
  }
  const owners = kindsWithKey(key);
  if (owners.length === 0) return undefined;
  return `${quote(key)} goes with ${listOf(owners, "or")}. The keys here are ${listOf(allowed)}.`;
}

export const FLOW_HINT = "Inside `{ }` and `[ ]`, text with a comma, a brace or a bracket needs quotes.";

/** Top-level keys that other tools' files have, and that mean nothing here. */
const METADATA_KEYS = ["version", "apiVersion", "kind", "author", "license", "tags", "labels", "metadata"];

/** Says which map of the same file a key belongs in, unless it fits too many to tell. */
export function misplacedHint(key: string, { path }: Source): string | undefined {
  const places = placesOf(key, kindOf(path));
  return places && `${quote(key)} belongs ${places}. Check its indentation.`;
}

/** Says that a key belongs in another kind of file: a setting in an agent, or an agent's key in the settings. */
function otherFileHint(key: string, { path }: Source): string | undefined {
  const kind = kindOf(path);
  if (kind !== "agent" && Object.hasOwn(SCHEMAS.agent.properties ?? {}, key)) {
    return `${quote(key)} belongs in an agent's own file.`;
  }
  const places = kind === "config" ? undefined : placesOf(key, "config");
  return places && `${quote(key)} belongs ${places}${places.includes(CONFIG_FILE) ? "" : `, in ${CONFIG_FILE}`}.`;
}

export interface UnknownKey {
  readonly key: string;
  /** The map that has the key. */
  readonly owner: Place;
  /** The keys that this map takes, and those of them that it lacks. */
  readonly allowed: readonly string[];
  readonly open: readonly string[];
  readonly intended: string | undefined;
}

/** The most likely cause of a key that its map does not take. */
export function unknownKeyHint({ key, owner, allowed, open, intended }: UnknownKey): string {
  const { source, parent } = owner;
  const unspaced = /^(\w+):(\S)/.exec(key);
  if (unspaced) return `Put a space after the colon of ${quote(`${unspaced[1]}:`)}.`;
  if (/\w[ ?]+[\w-]/.test(key) && !intended) return lookalikeHint(key) ?? FLOW_HINT;
  if (key === "models" && allowed.includes("model") && !parent) {
    return `Presets are declared under \`models\` in ${CONFIG_FILE}. An agent names one of them, as in \`model: main\`.`;
  }
  if (key === "limits" && !parent) {
    return "`limits` is an option of the agent's factory, as in `{ limits: { cost: 1 } }`. For `agentc run`, put it in the bindings.";
  }
  const mayBeOfPackage = key === "version" && allowed.includes("package") && !open.includes("package");
  if (!parent && METADATA_KEYS.includes(key) && !mayBeOfPackage) {
    return `agentc has no use for it. Remove it, or rename it to ${quote(`x-${key}`)}, which is ignored.`;
  }
  return (
    lookalikeHint(key) ??
    (intended && (intended === nearest(key, open) ? didYouMean(key, open) : `Did you mean ${quote(intended)}?`)) ??
    misplacedHint(key, source) ??
    otherFileHint(key, source) ??
    `The keys here are ${allowed.map(quote).join(", ")}.`
  );
}

/** What to write in place of a `provider` that is not one of agentc's. */
export function providerHint(written: string): string {
  const meant = providerNamed(written) ?? nearest(written, PROVIDER_NAMES);
  if (meant) return `Did you mean ${quote(meant)}?`;
  return "For a service or local server with OpenAI's API, use `openai-compatible` and its `baseURL`. For any other, pass a model to the factory.";
}

function kindOf(path: string): FileKind {
  return path === CONFIG_FILE ? "config" : (sourceKind(path) ?? "lock");
}

const ownersByKind = new Map<FileKind, Map<string, Set<string>>>();

/** The maps of one kind of file that take a key, as words such as "in a group". Undefined for none, or for over three. */
function placesOf(key: string, kind: FileKind): string | undefined {
  const owners = ownersByKind.get(kind) ?? collectOwners(SCHEMAS[kind]);
  ownersByKind.set(kind, owners);
  const places = [...(owners.get(key) ?? [])];
  return places.length > 0 && places.length <= 3 ? places.join(" or ") : undefined;
}

function collectOwners(schema: JsonSchema): Map<string, Set<string>> {
  const found = new Map<string, Set<string>>();
  const visit = (value: unknown): void => {
    if (typeof value !== "object" || value === null) return;
    const { title, properties, $schema }: JsonSchema = { ...value };
    if (typeof title === "string" && !isStepSchema({ title })) {
      const where = `${$schema ? "at the top level of" : "in"} ${title}`;
      for (const key of Object.keys(properties ?? {})) found.set(key, (found.get(key) ?? new Set()).add(where));
    }
    Object.values(value).forEach(visit);
  };
  visit(schema);
  return found;
}
