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
  return withoutEach(JSON.stringify(whole), secrets, redact, () => 0);
}

/**
 * A JSON copy with `[redacted 1]`, `[redacted 2]` and so on, so that a reader can tell whether two secrets are the same.
 * The numbers follow the order in which secrets are met, and so say nothing of their values.
 */
export function redactedWithNumbers(whole: object, secrets: readonly string[]): object {
  const text = JSON.stringify(whole);
  const markers = new Map<string, string>();
  let count = 0;
  const markerOf = (secret: string): string => {
    // A marker that the value itself spells out would pass for the secret.
    while (!markers.has(secret)) {
      const marker = `[redacted ${++count}]`;
      if (!text.includes(marker)) markers.set(secret, marker);
    }
    return String(markers.get(secret));
  };
  const inText = (part: string, found: string[]): string =>
    found.toSorted((a, b) => b.length - a.length).reduce((rest, secret) => rest.replaceAll(secret, markerOf), part);
  return withoutEach(text, secrets, inText, markerOf);
}

/** Parses JSON, with the secrets in its texts, keys and numbers replaced. */
function withoutEach<Value>(
  json: string,
  secrets: readonly string[],
  inText: (text: string, found: string[]) => string,
  forNumber: (secret: string) => JsonValue,
): Value {
  const found = secrets.filter(
    (secret) => secret.length >= SHORTEST_SECRET && json.includes(JSON.stringify(secret).slice(1, -1)),
  );
  return JSON.parse(json, (_key, value: JsonValue) => {
    if (typeof value === "number" && found.includes(`${value}`)) return forNumber(`${value}`);
    if (typeof value === "string") return inText(value, found);
    if (!isObject(value)) return value;
    return Object.fromEntries(Object.entries(value).map(([key, part]) => [inText(key, found), part]));
  });
}
