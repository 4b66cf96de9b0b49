import { converted, PLAIN_WORDS, passwordIn, redact, SHORTEST_SECRET, spellings } from "../contract/credentials.js";
import type { Environment } from "../contract/definition.js";
import { ENV_REFERENCE, expandEnvironment } from "../contract/environment.js";
import type { JsonObject, JsonValue } from "../contract/json.js";
import type { HttpSettings, StdioSettings, StringMap } from "./settings.js";

/** The values that a connection was given, grouped by where they are hidden. Connection errors hide them all. */
export interface PrivateValues {
  /** Never shown anywhere. */
  readonly secrets: readonly string[];
  /** Files and folders. Tool results need them, but they differ between machines, so the lock leaves them out. */
  readonly paths: readonly string[];
  /** Plain settings, such as `production`. Hiding them would garble results and schemas. */
  readonly settings: readonly string[];
}

const CREDENTIAL_NAME = /key|token|secret|pass|pwd|auth|cred|cookie|session|private|\bpat\b|_pat\b/i;
const BARE_ORIGIN = /^https?:\/\/[\w.:-]+\/?$/;
/** An origin, and a path whose segments are too short to be a key. */
const PLAIN_ADDRESS = /^https?:\/\/[\w.:-]+(\/[\w.-]{0,11})*$/;

/** The last word of a name that can only be a credential's, unlike `MAX_TOKENS`, `AUTH_MODE` or `SORT_KEY`. */
const SURE_NAME =
  /(passw(or)?d|passphrase|pwd|secret|token|(api|access|secret|private)[-_]?key|authorization|cookie|(\b|_)(pass|pin))$/i;
const SWITCH = /^(true|false|yes|no|on|off|none|null|\d)$/i;

/** Whether a header names a tenant or a setting, as `X-Org-Id: 100200` does. Results hold such values for their own reasons. */
function isSetting(name: string, value: string): boolean {
  return !CREDENTIAL_NAME.test(name) && (/[-_]id$/i.test(name) || /^\d{1,12}$/.test(value) || PLAIN_WORDS.test(value));
}

/** Whatever else reaches an HTTP server through a variable or a run's headers counts as a credential. */
export function privateHttpValues(declared: HttpSettings, env: Environment, runHeaders: StringMap): PrivateValues {
  const headers = Object.entries(declared.headers ?? {});
  const sent = [
    ...headers.flatMap(([name, text]) =>
      referencedValues(text, env).map((value) => [`${text} ${name}`, value] as const),
    ),
    ...Object.entries(runHeaders),
  ];
  const valuesOf = (areSettings: boolean): string[] =>
    sent.flatMap(([name, value]) => (isSetting(name, value) === areSettings ? value : []));
  const values = [...referencedValues(declared.url, env), ...valuesOf(false)];
  const named = namedSecrets([["", declared.url], ...headers], env).concat(
    namedSecrets(Object.entries(runHeaders), {}),
  );
  return { secrets: [...values.flatMap(longSpellings), ...named], paths: [], settings: valuesOf(true) };
}

/** The same for an API, but for a plain address: responses link to it, and a model must be able to read those links. */
export function privateApiValues(declared: HttpSettings, env: Environment, runHeaders: StringMap): readonly string[] {
  const isPlain = PLAIN_ADDRESS.test(expandEnvironment(declared.url, env).value);
  return privateHttpValues(isPlain ? { ...declared, url: "" } : declared, env, runHeaders).secrets;
}

/** A process also takes ordinary settings, so a value is a secret unless both its name and its shape say otherwise. */
export function privateStdioValues(
  declared: StdioSettings,
  env: Environment,
  isPath: (value: string) => boolean,
): PrivateValues {
  const { command, args = [], cwd = "" } = declared;
  const named: (readonly [name: string, text: string])[] = [
    ["", command],
    ["", cwd],
    // A flag names the argument after it.
    ...args.map((arg, index) => [/^-[\w-]+$/.exec(args[index - 1] ?? "")?.[0] ?? "", arg] as const),
    ...Object.entries(declared.env ?? {}),
  ];
  const found = { secrets: namedSecrets(named, env), paths: [] as string[], settings: [] as string[] };
  for (const [name, text] of named) {
    for (const value of referencedValues(text, env)) {
      if (isPath(value)) found.paths.push(value);
      else if (CREDENTIAL_NAME.test(`${name} ${text}`)) found.secrets.push(...longSpellings(value));
      else if (PLAIN_WORDS.test(value) || BARE_ORIGIN.test(value)) found.settings.push(value);
      else found.secrets.push(...longSpellings(value));
    }
  }
  return found;
}

/**
 * The values whose place says that they are credentials: under a name such as `DB_PASSWORD`, after `--token=`, or as a
 * URL's password. These count however short they are, and also when they come from a default in the YAML.
 */
function namedSecrets(settings: readonly (readonly [name: string, text: string])[], env: Environment): string[] {
  return settings.flatMap(([name, declared]) => {
    const text = expandEnvironment(declared, env).value;
    const inner = Array.from(
      text.matchAll(/(?:^|[?&; ])([\w.-]+)(?:=|: ?)([^&;]+)/g),
      ([, key = "", value = ""]) => [key, value] as const,
    );
    const values = [[name, text] as const, ...inner].flatMap(([key, value]) => (SURE_NAME.test(key) ? value : []));
    return [...values, ...passwordIn(text)]
      .filter((value) => !SWITCH.test(value) && !value.startsWith("--"))
      .flatMap(allSpellings);
  });
}

function referencedValues(text: string, env: Environment): string[] {
  return [...text.matchAll(ENV_REFERENCE)].flatMap(([, name = ""]) => env[name] || []);
}

/** Adds each spelling with its quotes doubled, as CSV does with `"`, and SQL and YAML with `'`. */
function allSpellings(secret: string): string[] {
  const quoted = spellings(secret).flatMap((text) => [text, text.replaceAll('"', '""'), text.replaceAll("'", "''")]);
  return [...new Set(quoted)];
}

function longSpellings(secret: string): string[] {
  return allSpellings(secret).filter((text) => text.length >= SHORTEST_SECRET && secret.length >= SHORTEST_SECRET);
}

/** Hides secrets in a text. A short one is hidden only as a whole word, so that it does not garble longer ones. */
export function hideSecrets(text: string, secrets: readonly string[]): string {
  return secrets
    .filter((secret) => secret.length < SHORTEST_SECRET && text.includes(secret))
    .map(
      (secret) => new RegExp(`(?<![\\p{L}\\d[])${secret.replace(/[$()*+./?[\\\]^{|}]/g, "\\$&")}(?![\\p{L}\\d])`, "gu"),
    )
    .reduce((rest, word) => rest.replace(word, "[redacted]"), redact(text, secrets));
}

/** Whether a file's bytes, as `atob` gives them, hold a secret. A very short one would be found in any file by chance. */
export function holdsSecret(bytes: string, secrets: readonly string[]): boolean {
  return secrets.some((secret) => secret.length > 3 && asBytes(secret).some((form) => bytes.includes(form)));
}

/** A text in Latin-1, UTF-8 and both orders of UTF-16, with one character for each byte. */
function asBytes(text: string): string[] {
  const units = text.split("").map((unit) => [unit.charCodeAt(0) >> 8, unit.charCodeAt(0) & 0xff]);
  const encoded = [new TextEncoder().encode(text), units.flat(), units.flatMap((pair) => [...pair].reverse())];
  return [text, ...encoded.map((bytes) => String.fromCharCode(...bytes))];
}

/** Whether an object is a file such as `{ mimeType, data }`, with a secret in the bytes that its base64 stands for. */
function isFileWithSecret({ mimeType, mediaType = mimeType, data }: JsonObject, secrets: readonly string[]): boolean {
  if (typeof mediaType !== "string" || typeof data !== "string") return false;
  return holdsSecret(converted(atob, data.replace(/^data:[^,]*,/, "")), secrets);
}

/** Hides secrets in every string, key, number and file of a JSON value. */
export function redactJson<Value>(value: Value, secrets: readonly string[]): Value {
  if (secrets.length === 0) return value;
  const distinct = [...new Set(secrets)];
  return JSON.parse(JSON.stringify(value), (_key, part: JsonValue) => {
    if (typeof part === "string") return hideSecrets(part, distinct);
    if (typeof part === "number") return distinct.includes(`${part}`) ? "[redacted]" : part;
    if (typeof part !== "object" || part === null || Array.isArray(part)) return part;
    if (isFileWithSecret(part, distinct)) part.data = "[redacted]";
    return Object.fromEntries(Object.entries(part).map(([key, inner]) => [redact(key, distinct), inner]));
  });
}
