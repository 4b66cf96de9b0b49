// A skill's SKILL.md: front matter in YAML, then instructions. See https://agentskills.io/specification.

import { propertiesOf } from "../../runtime/support/unknown.js";
import type { Reporter } from "../diagnostics/reporter.js";
import { type Locatable, Source } from "../diagnostics/source.js";
import { quote } from "../diagnostics/wording.js";
import { MAX_NAME_LENGTH } from "../model/limits.js";
import { Place } from "./place.js";
import { readYaml } from "./yaml.js";

export interface SkillFile {
  readonly name: string;
  readonly description: string;
  readonly instructions: string;
  readonly namePlace: Locatable;
}

const OPENING = /^\n*---[ \t]*\n/;
const CLOSING = /^---[ \t]*$/m;

/** A key with a value on its line, and the more deeply indented lines that go on with the value. */
const ENTRY = /^( *)([\w-]+):[ \t]+(\S.*(?:\n+\1[ \t]+\S.*)*)/gm;

/** Text that YAML refuses without quotes: it has a colon and a space, starts with a sign, or goes on after `[…]`. */
const NEEDS_QUOTES = /^[^"'|>[{#&].*?:(?:\s|$)|^[`@%]|^\*\S*\*|^\[[^[\]"']*\] +[^\s#]/s;

const EXAMPLE = "Start the file with a line `---`, a `name`, a `description` and another `---`.";

/** Front matter with quotes where skills written for more lenient readers leave them out. Every key keeps its line. */
function withQuotes(yaml: string): string {
  return yaml.replace(ENTRY, (entry, indent: string, key: string, value: string) => {
    // A colon in a comment needs no quotes. One in a description more likely follows a `#` that is text.
    if (!NEEDS_QUOTES.test(key === "description" ? value : value.replace(/ #.*/, ""))) return entry;
    return `${indent}${key}: ${JSON.stringify(value)}${value.replace(/[^\n]/g, "")}`;
  });
}

/** Reads `name` and `description`, and lets any other key be. Undefined after a mistake. */
export function readSkillFile(source: Source, reporter: Reporter): SkillFile | undefined {
  const start = OPENING.exec(source.text)?.[0].length;
  const closing = start === undefined ? null : CLOSING.exec(source.text.slice(start));
  if (start === undefined || !closing) {
    const problem = start === undefined ? "has no front matter" : "has front matter that never ends";
    reporter.report("invalid-skill", source.span(0, 3), `This skill ${problem}.`, { hint: EXAMPLE });
    return undefined;
  }
  const end = start + closing.index;
  const yaml = new Source(source.path, withQuotes(source.text.slice(0, end)));
  const read = readYaml(yaml, reporter);
  if (!read) return undefined;
  const place = Place.root(yaml);
  const textOf = (key: string, hint: string): string | undefined => {
    const value = propertiesOf(read.data)[key] ?? "";
    const text = typeof value === "object" ? "" : String(value).replace(/\s+/g, " ").trim();
    if (text) return text;
    if (typeof value === "object") {
      const message = `A skill's ${quote(key)} must be text.`;
      reporter.report("invalid-skill", place.at(key), message, { hint: "Put it in quotes." });
    } else reporter.report("invalid-skill", source.span(0, 3), `This skill has no ${quote(key)}.`, { hint });
    return undefined;
  };
  const name = textOf("name", `Add ${quote(`name: ${source.path.split("/").at(-2) ?? "my-skill"}`)}.`);
  const description = textOf("description", "Say what it does and when to use it. The model chooses by that alone.");
  if (name === undefined || description === undefined) return undefined;
  const namePlace = place.at("name");
  if (name.length > MAX_NAME_LENGTH) {
    reporter.report("invalid-skill", namePlace, `This name is longer than ${MAX_NAME_LENGTH} characters.`, {
      hint: "Shorten it, and say the rest in `description`.",
    });
    return undefined;
  }
  const body = source.text.slice(end + closing[0].length);
  return { name, description, instructions: body.replace(/^\n+/, "").trimEnd(), namePlace };
}
