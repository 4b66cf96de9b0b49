import type { ScopeOptions } from "../api/agent.js";
import { AgentError } from "../api/errors.js";
import type { Limits } from "../api/options.js";
import type { JsonSchema } from "../contract/json.js";
import { DEFAULT_LIMITS, MAX_TIMEOUT_MS } from "../contract/limits.js";
import { TIERS } from "../contract/tiers.js";
import { STATUSES } from "../core/state.js";
import type { AgentBindings, RootOptions } from "../effects/bindings.js";
import { checkPriced, findModels } from "../effects/model/choose.js";
import { checkKeys, checkSpelling } from "../effects/option-names.js";
import { featuresOf } from "../features/registry.js";
import { validate } from "../schema/validate.js";
import { propertiesOf } from "../support/unknown.js";

const LONGEST_ID = 200;
/** A child's id holds the names of all its ancestors. */
export const LONGEST_CHILD_ID = 1_500;

/**
 * Stores keep ids as text, where a NUL or half a character would be cut or replaced, and two ids could become one.
 * Only the runtime makes an id that needs `longest`, so the message gives the limit for the host's own.
 */
export function checkId(option: string, id: unknown, longest: number = LONGEST_ID): string {
  if (typeof id === "string" && id.length > 0 && id.length <= longest && !/[\p{Cc}\p{Cs}]/u.test(id)) return id;
  throw new AgentError(
    "invalid-options",
    `${option} must be text of 1 to ${LONGEST_ID} characters, with no control character.`,
  );
}

/** The scope among some options, or "" if they have no such key. */
export function checkScope(options: ScopeOptions | undefined): string {
  if (!options || !("scope" in options)) return "";
  if (options.scope !== undefined) return checkId("scope", options.scope);
  const message = "scope is undefined, so this would reach the sessions that have none. For those, leave the key out.";
  throw new AgentError("invalid-options", message);
}

const CALL_KEYS = ["sessionId", "scope", "requestId", "context", "signal"];
const START_KEYS = [...CALL_KEYS, "interactive", "replaces", "supersede", "keepUnknown", "recap", "filled", "note"];
const REPLY_KEYS = [...CALL_KEYS, "answers", "decisions", "by", "note"];
/** `sessionId` passes wherever it does no harm, so that one object can name a session for every method. */
const METHOD_KEYS = {
  forward: [...START_KEYS, "onEvent"],
  start: START_KEYS,
  resume: [...REPLY_KEYS, "state", "onEvent"],
  startResume: REPLY_KEYS,
  watch: ["scope", "sessionId", "after", "round", "replies", "deltas", "live", "signal"],
  getSession: ["scope", "sessionId", "rounds"],
  listSessions: ["scope", "limit", "cursor", "status", "before"],
  deleteSessions: ["scope", "before", "allScopes"],
  deleteSession: ["scope", "sessionId"],
  abort: ["scope", "sessionId"],
  recover: ["scope", "signal"],
  close: ["graceMs"],
};

export function checkOptions(method: keyof typeof METHOD_KEYS, options: object | undefined): void {
  checkKeys(method, options, METHOD_KEYS[method]);
  checkKeys("rounds", propertiesOf(options).rounds, ["limit", "before"]);
  for (const [key, value] of Object.entries(options ?? {})) {
    if (value !== undefined && Object.hasOwn(METHOD_VALUES, key)) checkValues({ [key]: value }, METHOD_SCHEMA);
  }
}

const AGENT_KEYS = [
  ...["functions", "approvals", "systemPrompt", "requestFunctions", "requestAgents", "updateInputs", "middlewares"],
  ...["checkOutput", "onComplete", "mcp", "apis"],
];
const ROOT_KEYS = [
  ...AGENT_KEYS,
  ...["modules", "agents", "models", "store", "limits", "sharedMiddlewares", "maxRetries", "leaseMs", "env"],
  ...["telemetry", "stream", "modelTimeoutMs", "contextWindow"],
];

const count = { type: "integer", minimum: 0 } as const;
const positive = { ...count, minimum: 1 } as const;
const amount = { type: "number", minimum: 0 } as const;
const METHOD_VALUES = {
  interactive: { type: "boolean" },
  graceMs: { type: "number", minimum: 0, maximum: MAX_TIMEOUT_MS },
  by: { type: "string" },
  supersede: { type: "object" },
  keepUnknown: { type: "boolean" },
  recap: { type: "string" },
  filled: { type: "array", items: { type: "string" } },
  replies: { type: "boolean" },
  deltas: { type: "boolean" },
  live: { type: "boolean" },
  after: count,
  round: positive,
  rounds: { type: "object", properties: { limit: count, before: positive }, additionalProperties: false },
  limit: positive,
  status: { enum: STATUSES },
  allScopes: { type: "boolean" },
} as const;
const METHOD_SCHEMA = { properties: METHOD_VALUES };
const OPTION_VALUES = {
  limits: {
    type: "object",
    properties: {
      modelCalls: count,
      depth: count,
      children: count,
      steps: count,
      parallelCalls: positive,
      tokens: count,
      cost: amount,
    },
    additionalProperties: false,
  },
  maxRetries: count,
  modelTimeoutMs: { type: "integer", minimum: 1, maximum: MAX_TIMEOUT_MS },
  contextWindow: positive,
  stream: { type: "boolean" },
  leaseMs: { type: "integer", minimum: 100, maximum: 3_600_000 },
} as const;

const MODEL_VALUES = {
  price: {
    type: "object",
    properties: { input: amount, output: amount, cacheRead: amount, cacheWrite: amount },
    required: ["input", "output"],
    additionalProperties: false,
  },
  cache: { type: "boolean" },
  contextWindow: positive,
  maxRetries: count,
} as const;

function checkValues(values: object, schema: JsonSchema): { limits?: Partial<Limits> } {
  const checked = validate(schema, values, "caller");
  if (!checked.ok) throw new AgentError("invalid-options", `Invalid options: ${checked.problems}`);
  return checked.value as object;
}

const WRAPPERS = ["wrapModelCall", "wrapToolCall"];

function checkHooks({ middlewares = [], sharedMiddlewares = [], mcp, apis }: RootOptions): void {
  for (const layer of [middlewares, sharedMiddlewares].flat()) {
    checkSpelling("A middleware", layer, WRAPPERS);
    // Beside a wrapper, it may keep a name or a state.
    if (!WRAPPERS.some((name) => name in propertiesOf(layer))) checkKeys("A middleware", layer, WRAPPERS);
  }
  for (const [option, sources] of Object.entries({ mcp, apis }))
    for (const [name, own] of Object.entries(sources ?? {})) checkKeys(`${option}.${name}`, own, ["headers"]);
}

/** Checks a factory's options, and gives the tree's limits. */
export function checkedLimits({ options, root: { definition } }: AgentBindings): Limits {
  const { limits, maxRetries, leaseMs, stream, modelTimeoutMs, contextWindow } = propertiesOf(options);
  checkKeys(definition.name, options, ROOT_KEYS);
  checkKeys("limits", limits, Object.keys(OPTION_VALUES.limits.properties));
  checkKeys("telemetry", options.telemetry, ["enabled", "recordContent"]);
  checkSpelling("models", options.models, [...TIERS, ...Object.keys(definition.presets ?? {})]);
  for (const entry of Object.values(options.models ?? {}).flat()) {
    const { model, specificationVersion, ...settings } = propertiesOf(entry);
    if (!model || specificationVersion) continue;
    checkKeys("A model", settings, Object.keys(MODEL_VALUES));
    checkValues(settings, { properties: MODEL_VALUES });
  }
  checkHooks(options);
  for (const [name, own] of Object.entries(options.agents ?? {})) {
    checkKeys(`agents.${name}`, own, AGENT_KEYS);
    checkHooks(propertiesOf(own));
  }
  return {
    ...DEFAULT_LIMITS,
    ...checkValues(
      { limits, maxRetries, leaseMs, stream, modelTimeoutMs, contextWindow },
      { properties: OPTION_VALUES },
    ).limits,
  };
}

const runnable = new WeakSet<AgentBindings>();

/** Finds a missing handler or model anywhere in the tree before anything has run. */
export function checkRunnable(bindings: AgentBindings): void {
  if (runnable.has(bindings)) return;
  const descendants = bindings.bindAll();
  checkSpelling(
    "agents",
    bindings.options.agents,
    descendants.map(({ definition }) => definition.name),
  );
  const agents = [...descendants, bindings.root];
  for (const feature of new Set(agents.flatMap(({ definition }) => featuresOf(definition))))
    feature.checkOptions?.(agents);
  for (const agent of agents) {
    if (!agent.definition.steps)
      checkPriced(bindings.options.limits, findModels(bindings, agent, agent === bindings.root));
  }
  runnable.add(bindings);
}
