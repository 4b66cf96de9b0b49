import type { PromptPart } from "../../../runtime/contract/definition.js";
import type { Reporter } from "../../diagnostics/reporter.js";
import { quote } from "../../diagnostics/wording.js";
import type { AgentSettings } from "../../model/ir.js";
import type { SourceTree } from "../../model/source-tree.js";
import type { ParsedFile } from "../../syntax/parse.js";
import { type Checked, checkTemplate, type Piece, type SourceText } from "../expressions/index.js";
import { warnOfUnfilled } from "./foreign-placeholders.js";
import { type Vars, varsOf, writtenText } from "./vars.js";
import { type Caller, plainSource } from "./wiring.js";

/** An agent's prompt and vars, as they were written. */
export interface Texts {
  readonly prompt: SourceText | undefined;
  readonly vars: Vars;
}

/** A list of functions that was indented too far, and so became part of the prompt. */
const SWALLOWED_LIST = /^ *(functions|persistentAgents):\n *- (?:name|agent|namespace|module|function|mcp|api):/m;

const LONE_PATH = /^[\w./-]+\.(md|txt|prompt)$/;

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
    if (LONE_PATH.test(data.systemPrompt)) {
      reporter.report("suspicious-text", place, "The model is sent this path, and not the file's text.", {
        hint: `Write ${quote(`systemPrompt: { file: ${data.systemPrompt} }`)}.`,
      });
    }
  } else if (prompt?.text === "") {
    const message = `The prompt file ${quote(prompt.span(0, 0).locate().file)} is empty.`;
    reporter.report("invalid-value", place.at("file"), message, {
      hint: "Write the prompt there, or remove `systemPrompt`.",
    });
  }
  return { prompt, vars: varsOf(file, tree, reporter) };
}

export interface Prompt {
  readonly parts: readonly PromptPart[];
  /** With its vars put in, and every other placeholder as it was written. */
  readonly text: string;
}

/** An agent's `systemPrompt` as pieces of text, placeholders and branches, checked against what it can read. */
export function lowerPrompt(
  { prompt, vars }: Texts,
  { contextFields = [] }: AgentSettings,
  { scope }: Caller,
  reporter: Reporter,
): Prompt | undefined {
  if (!prompt) return undefined;
  warnOfUnfilled(prompt, "prompt", scope, reporter);
  for (const entry of vars.entries.values()) if (entry) warnOfUnfilled(entry, "var", scope, reporter);
  const { pieces } = checkTemplate(prompt, scope, reporter);
  let [text, offset] = ["", 0];
  for (const piece of leavesOf(pieces)) {
    for (const { name, at } of piece.kind === "insert" ? piece.value.reads : []) {
      if (!contextFields.includes(name)) continue;
      reporter.report("invalid-value", at, `${quote(name)} is in \`contextFields\`, so it stays out of the prompt.`, {
        hint: "Remove it here or there. The model reads it through `readInput` and `searchInput`.",
      });
    }
    text += prompt.text.slice(offset, piece.start) + (fixedText(piece) ?? prompt.text.slice(piece.start, piece.end));
    offset = piece.end;
  }
  return { parts: partsOf(pieces), text: text + prompt.text.slice(offset) };
}

/** The text and the placeholders of every branch, in the order in which they were written. */
function leavesOf(pieces: readonly Piece<Checked>[]): readonly Piece<Checked>[] {
  return pieces.flatMap((piece) => (piece.kind === "if" ? leavesOf([...piece.whenTrue, ...piece.whenFalse]) : piece));
}

/** The text of a piece that is known at build time, such as a var. */
function fixedText(piece: Piece<Checked>): string | undefined {
  if (piece.kind !== "insert") return piece.kind === "text" ? piece.text : undefined;
  return typeof piece.value.expression === "string" ? piece.value.expression : undefined;
}

function partsOf(pieces: readonly Piece<Checked>[]): PromptPart[] {
  const parts: PromptPart[] = [];
  let literal = "";
  // One piece a line, so that a change to a prompt reads well in a diff.
  const flush = (): void => {
    for (const line of literal.match(/[^\n]*\n|[^\n]+/g) ?? []) parts.push(line);
    literal = "";
  };
  for (const piece of pieces) {
    const fixed = fixedText(piece);
    if (fixed !== undefined) literal += fixed;
    else flush();
    if (piece.kind === "if") {
      const { condition, whenTrue, whenFalse } = piece;
      parts.push({ when: condition.expression, whenTrue: partsOf(whenTrue), whenFalse: partsOf(whenFalse) });
    } else if (piece.kind === "insert" && fixed === undefined) {
      const source = plainSource(piece.value.expression);
      parts.push("input" in source ? source : { value: piece.value.expression });
    }
  }
  flush();
  return parts;
}
