// Keeps credentials out of what is written down about a run.

import { redact, SHORTEST_SECRET, secretsIn, spellings } from "../../../runtime/contract/credentials.js";
import type { Environment } from "../../../runtime/contract/definition.js";
import { expandEnvironment } from "../../../runtime/contract/environment.js";
import { isObject, type JsonValue } from "../../../runtime/contract/json.js";
import type { Project } from "../../model/ir.js";

/**
 * Every spelling of the environment's credentials, and of the key-like values that presets and tool sources read. It goes
 * by agentc.yaml, so it gives the same whichever agents were loaded.
 */
export function projectSecrets({ presets, declaredSources }: Project, env: Environment = process.env): string[] {
  const { secrets: named } = expandEnvironment([presets, declaredSources.map(({ settings }) => settings)], env);
  return [...secretsIn(env), ...named.filter((value) => /\d/.test(value) && value.length >= 20).flatMap(spellings)];
}

/** A JSON copy with `[redacted]` for each secret, in keys too, and 0 for one that is a number. */
export function redacted<Value extends object>(whole: Value, secrets: readonly string[]): Value {
  const text = JSON.stringify(whole);
  const found = secrets.filter((secret) => text.includes(JSON.stringify(secret).slice(1, -1)));
  return JSON.parse(text, (_key, value: JsonValue) => {
    if (typeof value === "number" && `${value}`.length >= SHORTEST_SECRET && found.includes(`${value}`)) return 0;
    if (typeof value === "string") return redact(value, found);
    if (!isObject(value)) return value;
    return Object.fromEntries(Object.entries(value).map(([key, part]) => [redact(key, found), part]));
  });
}
