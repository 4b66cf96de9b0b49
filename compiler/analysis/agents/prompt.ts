import type { PromptPart } from "../../../runtime/contract/definition.js";
import type { Reporter } from "../../diagnostics/reporter.js";
import type { Locatable } from "../../diagnostics/source.js";
import { didYouMean, quote, suggest } from "../../diagnostics/wording.js";
import { type AgentSettings, fieldsOf } from "../../model/ir.js";
import type { SourceTree } from "../../model/source-tree.js";
import type { ParsedFile } from "../../syntax/parse.js";
import { type Spellings, warnOfUnfilled } from "./foreign-placeholders.js";
import { type Vars, varsOf, type WrittenText, writtenText } from "./vars.js";
import type { Caller } from "./wiring.js";

interface PromptInputs {
  /** Undefined when the signature could not be read. */
  readonly names: ReadonlySet<string> | undefined;
  readonly media: ReadonlySet<string>;
  readonly contextFields: ReadonlySet<string>;
}

/** An agent's prompt and vars, as they were written. */
export interface Texts {
  readonly prompt: WrittenText | undefined;
  readonly vars: Vars;
}

/** An escape, a placeholder, or `{{` that opens none. Of three braces, the first is text. */
const MARKUP = /\\\{\{|\{\{(?!\{)(?:([^{}\n]*)\}\})?/g;
/** A list of functions that was indented too far, and so became part of the prompt. */
const SWALLOWED_LIST = /^ *(functions|persistentAgents):\n *- (?:name|agent|namespace|module|function|mcp):/m;
const ESCAPE_HINT = "For literal braces, write `\\{{`.";

export function textsOf(file: ParsedFile<"agent">, tree: SourceTree, reporter: Reporter): Texts {
  const { data } = file;
  const place = file.place.at("systemPrompt");
  const prompt = writtenText(data.systemPrompt, place, tree, reporter);
  if (typeof data.systemPrompt === "string") {
    const list = SWALLOWED_LIST.exec(data.systemPrompt);
    const key = list?.[1] ?? "";
    if (list && !(key in data)) {
      const at = place.within(list.index, list.index + list[0].indexOf(":"));
      reporter.report("suspicious-text", at, `This ${quote(key)} list is part of the prompt's text.`, {
        hint: "If the agent should have it, indent it as far as `systemPrompt`.",
      });
    }
  } else if (prompt?.text === "") {
    const message = `The prompt file ${quote(prompt.within(0, 0).locate().file)} is empty.`;
    reporter.report("invalid-value", place.at("file"), message, {
      hint: "Write the prompt there, or remove `systemPrompt`.",
    });
  }
  return { prompt, vars: varsOf(file, tree, reporter) };
}

/** An agent's `systemPrompt` as pieces of text and placeholders, checked against its inputs. */
export function lowerPrompt(
  { prompt, vars }: Texts,
  settings: AgentSettings,
  caller: Caller,
  reporter: Reporter,
): PromptPart[] | undefined {
  if (!prompt) return undefined;
  const spellings = spellingsOf(caller, vars);
  warnOfUnfilled(prompt, "prompt", spellings, reporter);
  for (const entry of vars.entries.values()) if (entry) warnOfUnfilled(entry, "var", spellings, reporter);
  const inputs: PromptInputs = {
    names: caller.header.signature && new Set(fieldsOf(settings.input).map(({ name }) => name)),
    media: new Set(settings.media),
    contextFields: new Set(settings.contextFields),
  };
  const parts: PromptPart[] = [];
  let [literal, end] = ["", 0];
  // One piece a line, so that a change to a prompt reads well in a diff.
  const flush = (): void => {
    for (const line of literal.match(/[^\n]*\n|[^\n]+/g) ?? []) parts.push(line);
    literal = "";
  };
  for (const { 0: markup, 1: inner, index } of prompt.text.matchAll(MARKUP)) {
    literal += prompt.text.slice(end, index);
    end = index + markup.length;
    if (markup.startsWith("\\")) {
      literal += "{{";
      continue;
    }
    const name = inner?.trim() ?? "";
    const padding = markup.indexOf(name, 2);
    const at = name ? prompt.within(index + padding, index + padding + name.length) : prompt.within(index, end);
    if (name.startsWith("vars.")) {
      literal += varText(name.slice("vars.".length), at, vars, reporter);
      continue;
    }
    checkPlaceholder(name, at, inputs, reporter);
    flush();
    parts.push({ input: name });
  }
  literal += prompt.text.slice(end);
  flush();
  return parts;
}

/** The text of one `{{vars.name}}`. */
function varText(name: string, at: Locatable, { entries, place }: Vars, reporter: Reporter): string {
  if (!entries.has(name) && !place.at(name).isDamaged) {
    reporter.report("unknown-variable", at, `This agent has no var ${quote(name)}.`, {
      hint: () => suggest(name, entries.keys(), "Declare it under `vars`."),
    });
  }
  return entries.get(name)?.text ?? "";
}

function spellingsOf({ sources }: Caller, vars: Vars): Spellings {
  const names = [...Array.from(vars.entries.keys(), (name) => `vars.${name}`), ...sources.keys()];
  const fields = names
    .filter((name) => name.startsWith("context."))
    .map((name) => [name.slice(name.indexOf(".") + 1), name] as const);
  return new Map([...fields, ...names.map((name) => [name, name] as const)]);
}

function checkPlaceholder(name: string, at: Locatable, inputs: PromptInputs, reporter: Reporter): void {
  if (name === "") {
    reporter.report("unknown-variable", at, "This `{{` does not name an input.", {
      hint: `Insert an input as \`{{name}}\`. ${ESCAPE_HINT}`,
    });
  } else if (inputs.names && !inputs.names.has(name)) {
    const { names } = inputs;
    reporter.report("unknown-variable", at, `This agent has no input ${quote(name)}.`, {
      hint: name.startsWith("context.")
        ? "The context is never shown to the model. Pass the value as an input."
        : () => didYouMean(name, names) ?? `A prompt takes whole inputs by name. ${ESCAPE_HINT}`,
    });
  } else if (inputs.contextFields.has(name)) {
    reporter.report("invalid-value", at, `${quote(name)} is in \`contextFields\`, so it stays out of the prompt.`, {
      hint: "Remove it here or there. The model reads it through `readInput` and `searchInput`.",
    });
  } else if (inputs.media.has(name)) {
    reporter.report("type-mismatch", at, `${quote(name)} is media, and a prompt holds only text.`, {
      hint: "Remove it here: the model gets it as a file beside the other inputs.",
    });
  }
}
