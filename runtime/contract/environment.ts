import type { Environment } from "./definition.js";
import type { JsonValue } from "./json.js";

/** `${NAME}` or `${NAME:-default}`. */
export const ENV_REFERENCE: RegExp = /\$\{([A-Za-z_]\w*)(?::-([^}]*))?\}/g;

export interface Expansion<Value> {
  readonly value: Value;
  /** Variables that have neither a value nor a default. */
  readonly missing: readonly string[];
  /** The values that were read, for `redact`. */
  readonly secrets: readonly string[];
}

/** A copy of a JSON value with each of its strings converted. */
export function mapStrings<Value>(value: Value, convert: (text: string) => string): Value {
  return JSON.parse(JSON.stringify(value), (_key, part: JsonValue) =>
    typeof part === "string" ? convert(part) : part,
  );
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
  const expanded = mapStrings(value, (text) => text.replace(ENV_REFERENCE, lookUp));
  return { value: expanded, missing: [...missing], secrets: [...secrets] };
}
