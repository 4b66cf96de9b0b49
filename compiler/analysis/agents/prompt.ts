import type { PromptPart } from "../../../runtime/contract/definition.js";
import type { Reporter } from "../../diagnostics/reporter.js";
import type { Locatable } from "../../diagnostics/source.js";
import { didYouMean, quote } from "../../diagnostics/wording.js";
import type { SourceTree } from "../../model/source-tree.js";
import { decode, type ParsedFile } from "../../syntax/parse.js";
import { referencedFile } from "../files.js";

export interface PromptInputs {
  /** Undefined when the signature could not be read. */
  readonly names: ReadonlySet<string> | undefined;
  readonly media: ReadonlySet<string>;
  readonly contextFields: ReadonlySet<string>;
}

interface PromptText {
  readonly text: string;
  span(start: number, end: number): Locatable;
}

/** An escape, a placeholder, or `{{` that opens none. Of three braces, the first is text. */
const MARKUP = /\\\{\{|\{\{(?!\{)(?:([^{}\n]*)\}\})?/g;
/** A list of functions that was indented too far, and so became part of the prompt. */
const SWALLOWED_LIST = /^ *(functions|persistentAgents):\n *- (?:name|agent|namespace|module|function|mcp):/m;
const ESCAPE_HINT = "For literal braces, write `\\{{`.";

/** An agent's `systemPrompt` as pieces of text and placeholders, checked against its inputs. */
export function lowerPrompt(
  file: ParsedFile<"agent">,
  inputs: PromptInputs,
  tree: SourceTree,
  reporter: Reporter,
): PromptPart[] | undefined {
  const prompt = promptText(file, tree, reporter);
  if (!prompt) return undefined;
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
    checkPlaceholder(
      name,
      name ? prompt.span(index + padding, index + padding + name.length) : prompt.span(index, end),
      inputs,
      reporter,
    );
    flush();
    parts.push({ input: name });
  }
  literal += prompt.text.slice(end);
  flush();
  return parts;
}

function promptText(
  { data, place: root }: ParsedFile<"agent">,
  tree: SourceTree,
  reporter: Reporter,
): PromptText | undefined {
  const { systemPrompt } = data;
  const place = root.at("systemPrompt");
  if (typeof systemPrompt === "string") {
    const list = SWALLOWED_LIST.exec(systemPrompt);
    const key = list?.[1] ?? "";
    if (list && !(key in data)) {
      const at = place.within(list.index, list.index + list[0].indexOf(":"));
      reporter.report("suspicious-text", at, `This ${quote(key)} list is part of the prompt's text.`, {
        hint: "If the agent should have it, indent it as far as `systemPrompt`.",
      });
    }
    return { text: systemPrompt, span: (start, end) => place.within(start, end) };
  }
  const found =
    systemPrompt?.file === undefined ? undefined : referencedFile(systemPrompt.file, place.at("file"), tree, reporter);
  const source = found && decode(found.path, found.content, reporter);
  if (!source) return undefined;
  // Trailing whitespace is dropped, so that the prompt does not depend on how an editor ends files.
  const text = source.text.trimEnd();
  if (text === "") {
    reporter.report("invalid-value", place.at("file"), `The prompt file ${quote(source.path)} is empty.`, {
      hint: "Write the prompt there, or remove `systemPrompt`.",
    });
  }
  return { text, span: (start, end) => source.span(start, end) };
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
