import type { Environment } from "../../contract/definition.js";
import { ENV_REFERENCE, redact } from "../../contract/environment.js";
import type { JsonValue } from "../../contract/json.js";
import type { HttpSettings, StdioSettings, StringMap } from "./endpoint.js";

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
const PLAIN_WORDS = /^[A-Za-z][a-z]{0,14}([-_ /][A-Za-z][a-z]{0,14}){0,3}(-?\d)?$/;
const BARE_ORIGIN = /^https?:\/\/[\w.:-]+\/?$/;

/** Whatever reaches an HTTP server through a variable or a run's headers counts as a credential. */
export function privateHttpValues(declared: HttpSettings, env: Environment, runHeaders: StringMap): PrivateValues {
  const texts = [declared.url, ...Object.values(declared.headers ?? {})];
  const values = [...texts.flatMap((text) => referencedValues(text, env)), ...Object.values(runHeaders)];
  return { secrets: values.flatMap(spellings), paths: [], settings: [] };
}

/** A process also takes ordinary settings, so a value is a secret unless both its name and its shape say otherwise. */
export function privateStdioValues(
  declared: StdioSettings,
  env: Environment,
  isPath: (value: string) => boolean,
): PrivateValues {
  const { command, args = [], cwd = "" } = declared;
  const namedTexts = [
    command,
    cwd,
    // A flag names the argument after it.
    ...args.map((arg, index) => `${/^-[\w-]+$/.exec(args[index - 1] ?? "") ?? ""} ${arg}`),
    ...Object.entries(declared.env ?? {}).map(([name, text]) => `${name} ${text}`),
  ];
  const found = { secrets: [] as string[], paths: [] as string[], settings: [] as string[] };
  for (const text of namedTexts) {
    for (const value of referencedValues(text, env)) {
      if (isPath(value)) found.paths.push(value);
      else if (CREDENTIAL_NAME.test(text)) found.secrets.push(...spellings(value));
      else if (PLAIN_WORDS.test(value) || BARE_ORIGIN.test(value)) found.settings.push(value);
      else found.secrets.push(...spellings(value));
    }
  }
  return found;
}

function referencedValues(text: string, env: Environment): string[] {
  return [...text.matchAll(ENV_REFERENCE)].flatMap(([, name = ""]) => env[name] || []);
}

/** The forms in which a server may repeat a secret: without its `Bearer`, as a part of a URL or cookie, or escaped. */
function spellings(secret: string): string[] {
  const whole = secret.trim();
  const credential = /^(?:bearer|basic|token) +(.+)/i.exec(whole)?.[1] ?? [];
  const password = /:\/\/[^/:@]*:([^/@]+)@/.exec(whole)?.[1] ?? [];
  const parameters = [...whole.matchAll(/(?:^|[?&;] *)([\w.-]+)=([^&;]+)/g)].flatMap(([, name = "", value = ""]) =>
    PLAIN_WORDS.test(value) && !CREDENTIAL_NAME.test(name) ? [] : value,
  );
  // A log may show only the last lines of a key.
  const lines = whole.split(/\r?\n/).filter((line) => line.length >= 32);
  return [whole, credential, password, parameters, lines]
    .flat()
    .flatMap((text) => [
      text,
      JSON.stringify(text).slice(1, -1),
      new URLSearchParams({ "": text }).toString().slice(1),
    ]);
}

/** Hides secrets in every string and key of a JSON value. */
export function redactJson<Value>(value: Value, secrets: readonly string[]): Value {
  if (secrets.length === 0) return value;
  const distinct = [...new Set(secrets)];
  return JSON.parse(JSON.stringify(value), (_key, part: JsonValue) => {
    if (typeof part === "string") return redact(part, distinct);
    if (typeof part !== "object" || part === null || Array.isArray(part)) return part;
    return Object.fromEntries(Object.entries(part).map(([key, inner]) => [redact(key, distinct), inner]));
  });
}
