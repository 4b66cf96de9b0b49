import { AgentError } from "../api/errors.js";
import type { Limits } from "../api/options.js";
import { DEFAULT_LIMITS } from "../contract/limits.js";
import type { AgentBindings } from "../effects/bindings.js";
import { findModel } from "../effects/model/choose.js";
import { validate } from "../schema/validate.js";

const LONGEST_ID = 200;
/** A child's id holds the names of all its ancestors. */
export const LONGEST_CHILD_ID = 1_500;

/** Stores keep ids as text, where a NUL or half a character would be cut or replaced, and two ids could become one. */
export function checkId(option: string, id: unknown, longest: number = LONGEST_ID): string {
  if (typeof id === "string" && id.length > 0 && id.length <= longest && !/[\p{Cc}\p{Cs}]/u.test(id)) return id;
  throw new AgentError(
    "invalid-options",
    `${option} must be text of 1 to ${longest} characters, with no control character.`,
  );
}

export function checkScope(scope: unknown): string {
  return scope === undefined ? "" : checkId("scope", scope);
}

const count = { type: "integer", minimum: 0 } as const;
const NUMERIC_OPTIONS = {
  properties: {
    limits: {
      type: "object",
      properties: { modelCalls: count, depth: count, children: count },
      additionalProperties: false,
    },
    maxRetries: count,
    leaseMs: { type: "integer", minimum: 100, maximum: 3_600_000 },
  },
} as const;

/** The tree's limits, once the numbers among its options have proved sound. */
export function checkedLimits({ options: { limits, maxRetries, leaseMs } }: AgentBindings): Limits {
  const checked = validate(NUMERIC_OPTIONS, { limits, maxRetries, leaseMs }, "caller");
  if (!checked.ok) throw new AgentError("invalid-options", `Invalid options: ${checked.problems}`);
  return { ...DEFAULT_LIMITS, ...(checked.value as { limits?: Partial<Limits> }).limits };
}

const runnable = new WeakSet<AgentBindings>();

/** Finds a missing handler or model anywhere in the tree before anything has run. */
export function checkRunnable(bindings: AgentBindings): void {
  if (runnable.has(bindings)) return;
  for (const agent of bindings.bindAll()) findModel(bindings, agent, false);
  findModel(bindings, bindings.root, true);
  runnable.add(bindings);
}
