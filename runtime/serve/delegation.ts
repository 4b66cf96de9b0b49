// What MCP and A2A share. Both let another agent hand over one round, name it later, and learn what it waits for.

import { AgentError } from "../api/errors.js";
import type { InputRequest, SessionRound } from "../api/sessions.js";
import type { JsonSchema } from "../contract/json.js";
import { checkKeys } from "../effects/option-names.js";
import type { PublicEvent, PublicSession } from "../remote/http.js";
import { canonical, mapSubschemas } from "../schema/structure.js";
import { validate } from "../schema/validate.js";
import { describeError, errorCode, propertiesOf } from "../support/unknown.js";
import { checkedValue, HttpError, sessionNotFound } from "./errors.js";
import type { ServedAgent } from "./served-agent.js";

/** Imports the module that uses an optional peer. If that is not installed, the error says how to install it. */
export async function withPeer<Module>(name: string, major: number, load: () => Promise<Module>): Promise<Module> {
  try {
    return await load();
  } catch (error) {
    if (!errorCode(error)?.endsWith("MODULE_NOT_FOUND") || !describeError(error).includes(name)) throw error;
    const message = `This protocol needs the package ${name}. Install it: npm install ${name}@${major}`;
    throw new HttpError(500, { code: "missing-package", message });
  }
}

export function checkProtocolOptions(name: string, options: object, properties: Record<string, JsonSchema>): void {
  checkKeys(name, options, Object.keys(properties));
  const checked = validate({ properties }, options, "caller");
  if (!checked.ok) throw new AgentError("invalid-options", `The options of ${name} are invalid: ${checked.problems}`);
}

/** A round, with the requests that it waits for. */
export interface FoundRound extends SessionRound {
  readonly sessionId: string;
  readonly requests: readonly InputRequest[];
}

/** A round's public name. It grants nothing, since it is looked up in the caller's own scope. */
export function roundId({ sessionId, round }: { sessionId: string; round: number }): string {
  return `${sessionId}:${round}`;
}

export function roundsOf({ sessionId, rounds, pending }: PublicSession): FoundRound[] {
  return rounds.map((round) => ({ ...round, sessionId, requests: round.status === "paused" ? pending : [] }));
}

/** The round of a `roundId`. Throws a 404 if the caller has none. */
export async function findRound(agent: ServedAgent, id: string): Promise<FoundRound> {
  const [, sessionId, digits] = /^(\P{Cc}{1,200}):([1-9]\d{0,8})$/u.exec(id) ?? [];
  const number = Number(digits);
  const session = sessionId && (await agent.getSession(sessionId, { rounds: { limit: 1, before: number + 1 } }));
  const [round] = session ? roundsOf(session) : [];
  if (round?.round !== number) throw sessionNotFound();
  return round;
}

/**
 * An id for the session of a request that names none. A repeat of the request gets the same, and so runs nothing twice.
 * Requests with one id and different values of `qualifier` get different sessions.
 */
export async function sessionIdFor(agent: ServedAgent, requestId: string, qualifier: unknown): Promise<string> {
  // Checked first, since `canonical` has no limit on depth.
  const value = checkedValue({}, qualifier, "invalid-input", "The input");
  const bytes = new TextEncoder().encode(canonical([agent.name, requestId, value]));
  const digest = new Uint8Array(await crypto.subtle.digest("SHA-256", bytes), 0, 16);
  return Array.from(digest, (byte) => byte.toString(16).padStart(2, "0")).join("");
}

/** A signature without the recursive types that only its hidden fields use. */
export function withUsedTypes({ $defs = {}, ...root }: JsonSchema): JsonSchema {
  const used = new Map<string, JsonSchema>();
  const visit = (schema: JsonSchema): JsonSchema => {
    const name = typeof schema.$ref === "string" ? schema.$ref.replace("#/$defs/", "") : "";
    const target = propertiesOf($defs)[name] as JsonSchema | undefined;
    if (target && !used.has(name)) {
      used.set(name, target);
      visit(target);
    }
    return mapSubschemas(schema, visit);
  };
  visit(root);
  return used.size > 0 ? { ...root, $defs: Object.fromEntries(used) } : root;
}

export function summaryOf({ name, definition }: ServedAgent): string {
  return definition.description ?? `Runs the agent ${name}.`;
}

/** A line for a caller that is waiting, if the event deserves one. */
export function progressOf(event: PublicEvent): string | undefined {
  if (event.type === "message") return event.text;
  return event.type === "tool-call" ? `Calling ${event.name}` : undefined;
}
