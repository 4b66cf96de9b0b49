import { PLAIN_WORDS } from "../../runtime/contract/credentials.js";
import { ENV_REFERENCE } from "../../runtime/contract/environment.js";

const SECRET_WORD = "(?:(?:api|access|secret|private)[-_]?key|token|secret|passw(?:or)?d|authorization|cookie)";
const SECRET_NAME = new RegExp(`${SECRET_WORD}$`, "i");

/** Shapes that give a credential away wherever they stand. The first group is the secret. */
const SECRET_SHAPES = [
  /\b((?:sk-|[sr]k_live_|gh[opsu]_|github_pat_|glpat-|xox[abp]-|AKIA|AIza|eyJ)[\w.-]{12,})/g,
  /:\/\/[^\s/:@]*:([^\s/@]+)@/g,
  /\bBearer +([\w.~+/=-]+)/g,
  new RegExp(String.raw`(?:[?&]key|${SECRET_WORD})=([^\s&"',]+)`, "gi"),
];

const SECRET_ENTRY = new RegExp(String.raw`${SECRET_WORD}["']?\s*[:,]\s*("[^"]*"|'[^']*'|[^,}\]]+)`, "gi");

/** A default this short, such as `none` for a local server, is a placeholder. */
const LONGEST_PLACEHOLDER = 15;

/** Whether the value of the setting `name` spells out a credential instead of naming a variable. */
export function isLiteralSecret(name: string, value: string): boolean {
  const defaults = Array.from(value.matchAll(ENV_REFERENCE), (match) => match[2] ?? "");
  const texts = [value.replace(ENV_REFERENCE, " ").replace(/Bearer {2}/g, ""), ...defaults];
  if (texts.some((text) => SECRET_SHAPES.some((shape) => text.search(shape) >= 0))) return true;
  if (!SECRET_NAME.test(name) || value === "") return false;
  return defaults.length === 0 || defaults.some((text) => text.length > LONGEST_PLACEHOLDER);
}

/** The texts in a JSON value that look like credentials, by their shape or by the name of their field. */
export function secretsInValue(value: unknown): string[] {
  const found: string[] = [];
  JSON.stringify(value, (name, part: unknown) => {
    if (typeof part === "number" && SECRET_NAME.test(name)) found.push(String(part));
    if (typeof part !== "string") return part;
    if (SECRET_NAME.test(name)) found.push(part);
    const shaped = SECRET_SHAPES.flatMap((shape) => Array.from(part.matchAll(shape), ([, secret = ""]) => secret));
    found.push(...shaped.filter((secret) => !PLAIN_WORDS.test(secret)));
    return part;
  });
  return found;
}

/** A line of configuration with stars for its credentials, so that an error does not copy one into a CI log. */
export function maskSecrets(line: string): string {
  const mask = (match: string, secret: string): string => {
    if (secret.includes("${") && !isLiteralSecret("secret", secret.replace(/["']/g, ""))) return match;
    const start = match.lastIndexOf(secret);
    return match.slice(0, start) + secret.replace(/[^\s"']/g, "*") + match.slice(start + secret.length);
  };
  return [SECRET_ENTRY, ...SECRET_SHAPES].reduce((text, shape) => text.replace(shape, mask), line);
}
