import type { Environment } from "./definition.js";
import type { JsonValue } from "./json.js";

/** `${NAME}` or `${NAME:-default}`. */
export const ENV_REFERENCE: RegExp = /\$\{([A-Za-z_]\w*)(?::-([^}]*))?\}/g;

/** Shorter values, such as a port or "true", are no secrets, and hiding them would garble ordinary text. */
const SHORTEST_SECRET = 6;

export interface Expansion<Value> {
  readonly value: Value;
  /** Variables that have neither a value nor a default. */
  readonly missing: readonly string[];
  /** The values that were read, for `redact`. */
  readonly secrets: readonly string[];
}

/** Replaces references in every string of a JSON value. A variable's own value is never expanded again. */
export function expandEnvironment<Value>(value: Value, env: Environment): Expansion<Value> {
  const missing = new Set<string>();
  const secrets = new Set<string>();
  const lookUp = (_reference: string, name: string, fallback: string | undefined): string => {
    const found = env[name];
    if (typeof found === "string" && found !== "") {
      secrets.add(found);
      return found;
    }
    if (fallback === undefined) missing.add(name);
    return fallback ?? "";
  };
  const expanded: Value = JSON.parse(JSON.stringify(value), (_key, part: JsonValue) =>
    typeof part === "string" ? part.replace(ENV_REFERENCE, lookUp) : part,
  );
  return { value: expanded, missing: [...missing], secrets: [...secrets] };
}

const SECRET_NAME = /KEY|TOKEN|SECRET|PASSW|CREDENTIAL|_PASS$|_PAT$|AUTH(?!OR(?!IZ))/i;
const URL_PASSWORD = /:\/\/[^/@:]*:([^/@]+)@/;

/** The credentials in an environment and in the process's own: variables that are named like one, and passwords in URLs. */
export function secretsIn(env: Environment): string[] {
  return [...Object.entries(env), ...Object.entries(globalThis.process?.env ?? {})].flatMap(([name, value]) => {
    if (typeof value !== "string") return [];
    return SECRET_NAME.test(name) ? value : (URL_PASSWORD.exec(value)?.[1] ?? []);
  });
}

export function redact(text: string, secrets: readonly string[]): string {
  return secrets
    .filter((secret) => secret.length >= SHORTEST_SECRET)
    .sort((a, b) => b.length - a.length)
    .reduce((rest, secret) => rest.replaceAll(secret, "[redacted]"), text);
}
