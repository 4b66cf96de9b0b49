// Finds the credentials in an environment, and hides them in text.

import type { Environment } from "./definition.js";

/** Shorter values, such as a port or "true", are no secrets, and hiding them would garble ordinary text. */
export const SHORTEST_SECRET = 6;

const SECRET_NAME =
  /KEY|TOKEN|SECRET|PASS(W|PH)|CRED(S|ENTIAL)|AUTH(?!OR(?!IZ))|COOKIE|WEBHOOK|CONN\w*STR|(^|_)(PASS|PAT|PW|DSN|SALT|SAS|SIG)$|_PWD/i;
/** Settings about a credential, such as `MAX_TOKENS` or `COOKIE_DOMAIN`. */
const SETTING_NAME = /MAX_\w*TOKENS$|_(DOMAIN|HOST|TTL|TIMEOUT|LIMIT|NAME|FILE|MODE|TYPE|PROVIDER)$/i;
/** The shape of an ordinary setting, such as `production` or `us-east-1`. */
export const PLAIN_WORDS: RegExp = /^[A-Za-z][a-z]{0,14}([-_ /][A-Za-z][a-z]{0,14}){0,3}(-?\d)?$/;

/**
 * Every spelling of the credentials in an environment and in the process's own: variables that are named like one, and
 * in any other, a URL's password or a parameter that is named like one.
 */
export function secretsIn(env: Environment): string[] {
  return variablesOf(env)
    .flatMap(([name, value]) =>
      SECRET_NAME.test(name) && !SETTING_NAME.test(name)
        ? value
        : [...passwordIn(value), ...parametersIn(value, () => false)],
    )
    .flatMap(spellings);
}

export const SHORTEST_PASSWORD = 8;
const SHORTEST_KEY = 16;
const NUMBER_OR_FILE = /^(\d+|(\.+|~)\/.*|[\w.:-]*[\\/].*\.\w{1,5})$/;
const KEY_NAME =
  /(KEY|TOKEN|SECRET|PASS(WORD|WD|PHRASE)|_(PASS|PWD|PAT)|CREDENTIALS|AUTHORIZATION|COOKIE)(_(PROD\w*|LIVE|STAGING|DEV|TEST|R[OW]|\d+))?$|(API_KEY|SECRET_KEY|BEARER_TOKEN)_(?!ID|FILE|NAME|HEADER)/i;
/** A part of a URL that is long and has capitals, as the token in a chat service's webhook does. */
const RANDOM_PART = /(?<=[/=])(?=[\w-]*[A-Z])[\w-]{20,}/g;
/** Keys that are published, and those that a signed link must hold. */
const SHOWN_NAME = /(^|_)PUBLI(C|SHABLE)_|SAS_TOKEN|AWS_SESSION|(AWS|S3|MINIO|R2|SPACES)_ACCESS_KEY$/i;

/**
 * The credentials that are too distinct to be in ordinary data by chance, each with the name of its variable. They are
 * fewer than `secretsIn` finds, since a result that is redacted by mistake is a wrong result.
 */
export function keysIn(env: Environment): Map<string, string> {
  const keys = new Map<string, string>();
  for (const [name, whole] of variablesOf(env)) {
    const isNamed = KEY_NAME.test(name) && !SHOWN_NAME.test(name);
    const shortest = /PASS|PWD|SECRET/i.test(name) || !isNamed ? SHORTEST_PASSWORD : SHORTEST_KEY;
    const parts = isNamed ? [whole.replace(/^bearer /i, "").trim(), ...linesOfKey(whole)] : [];
    const inUrl = passwordIn(whole).flatMap((password) => [password, converted(decodeURIComponent, password)]);
    const inSettings = Array.from(whole.matchAll(/(?:password|pwd|accountkey)=([^&;]+)/gi), ([, value = ""]) => value);
    const inWebhook = (/WEBHOOK/i.test(name) && whole.match(RANDOM_PART)) || [];
    for (const key of [...parts, ...inUrl, ...inSettings, ...inWebhook]) {
      if (key.length < shortest || PLAIN_WORDS.test(key) || NUMBER_OR_FILE.test(key)) continue;
      for (const text of [key, JSON.stringify(key).slice(1, -1), converted(encodeURIComponent, key) || key])
        keys.set(text, name);
    }
  }
  return keys;
}

/** The long lines of a key such as a PEM file, which may be shown in part. A variable often spells its line breaks `\n`. */
function linesOfKey(key: string): string[] {
  const lines = key.split(/\r?\n|\\n/);
  return lines.length > 1 ? lines.filter((line) => line.length >= 32) : [];
}

function variablesOf(env: Environment): (readonly [name: string, value: string])[] {
  return Object.entries(env)
    .concat(Object.entries(globalThis.process?.env ?? {}))
    .filter((entry): entry is [string, string] => typeof entry[1] === "string");
}

export function passwordIn(url: string): string[] {
  return /:\/\/[^/:@]*:([^/@]+)@/.exec(url)?.slice(1) ?? [];
}

/** The values in a query, cookie or connection string that are named like a credential, or that pass `isSecret`. */
function parametersIn(text: string, isSecret: (value: string) => boolean): string[] {
  return [...text.matchAll(/(?:^|[?&;] *)([\w.-]+)=([^&;]{6,})/g)].flatMap(([, name = "", value = ""]) =>
    SECRET_NAME.test(name) || /^pwd|pass|session/i.test(name) || isSecret(value) ? value : [],
  );
}

/** The forms in which a secret may be repeated: without its `Bearer`, as a part of a URL or cookie, or encoded. */
export function spellings(secret: string): string[] {
  const whole = secret.trim();
  const [, basic, credential = ""] = /^(?:(basic)|bearer|token) +(.+)/i.exec(whole) ?? [];
  const login = basic ? converted(atob, credential) : "";
  // Some services take their key as a segment of the path.
  const segments = /^https?:\/\/[^/]+([^?#]*)/.exec(whole)?.[1]?.split("/") ?? [];
  return [
    whole,
    credential,
    login,
    login.replace(/.*?:/, ""),
    ...passwordIn(whole),
    ...parametersIn(whole, (value) => !PLAIN_WORDS.test(value)),
    ...segments.filter((segment) => segment.length >= 12 && !PLAIN_WORDS.test(segment)),
    ...linesOfKey(whole),
  ]
    .flatMap((text) => [text, converted(decodeURIComponent, text)])
    .flatMap(encodings)
    .filter(Boolean);
}

/** The text as JSON, a URL, HTML and base64 have it. */
function encodings(text: string): string[] {
  const json = JSON.stringify(text).slice(1, -1);
  const base64 = (offset: number): string => converted(btoa, " ".repeat(offset) + text);
  return [
    text,
    json,
    json.replaceAll("/", "\\/"),
    json.replace(/[^ -~]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`),
    `${new URLSearchParams({ "": text })}`.slice(1),
    converted(encodeURIComponent, text),
    text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;").replaceAll('"', "&quot;"),
    base64(0).replaceAll("=", ""),
    // Inside a longer text, such as `user:secret`, it starts at one of three offsets and shares the digits at its ends.
    ...[0, 1, 2]
      .map((offset) =>
        base64(offset)
          .slice(offset && offset + 1)
          .replace(/.=+$/, ""),
      )
      .filter((digits) => digits.length >= SHORTEST_SECRET),
  ];
}

/** The converted text, or "" if it is not in the form that the conversion takes. */
export function converted(convert: (text: string) => string, text: string): string {
  try {
    return convert(text);
  } catch {
    return "";
  }
}

export function redact(text: string, secrets: readonly string[]): string {
  return secrets
    .filter((secret) => secret.length >= SHORTEST_SECRET)
    .sort((a, b) => b.length - a.length)
    .reduce((rest, secret) => rest.replaceAll(secret, "[redacted]"), text);
}
