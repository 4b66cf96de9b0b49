// Completion. It puts a marker word at the cursor and closes what the line leaves open, so that half-typed text parses.
// The marker's place then says what is wanted. For an expression, analysis runs on that text and reports what it could read.

import { isMap, isScalar, isSeq } from "yaml";
import { propertiesOf } from "../../runtime/support/unknown.js";
import { CURSOR, OFFERS, type Offer } from "../analysis/mentions.js";
import { spelling } from "../analysis/types/assignability.js";
import { MODIFIER_TYPES, STRING_FORMATS } from "../analysis/types/modifiers.js";
import type { Range, Source } from "../diagnostics/source.js";
import type { Snippet } from "../emit/editor-snippets.js";
import type { Workspace } from "../workspace.js";
import { ROOT_SLOTS, schemaOf, type YamlKind } from "./file-kinds.js";
import { closedExpression, closedTemplate, wordsOf, yamlClosers } from "./lexers.js";
import { SchemaWalk } from "./schema-walk.js";
import { type Language, type Name, type Slot, slotOf } from "./slots.js";
import { MODIFIER_DOCS, TYPE_DOCS, TYPE_WORDS } from "./vocabulary.js";
import { allItems, documentOf, type Item, spanOf, textOf, treeOf } from "./yaml-tree.js";

export interface Completion {
  readonly label: string;
  readonly kind: Offer["kind"] | "key" | "keyword" | "snippet";
  /** What replaces `range`. Lines after the first are indented relative to the cursor's line. */
  readonly text: string;
  readonly range: Range;
  readonly detail?: string | undefined;
  readonly description?: string | undefined;
}

type Choice = Omit<Completion, "range" | "text"> & { readonly text?: string };

/** Runs `read` while the file has another text. */
export type WithText = <Result>(text: string, read: () => Result) => Result;

/** The characters of a name inside a string, and of a whole YAML word. */
const NAME = /[\p{ID_Continue}$]/u;
const WORD = /[\p{ID_Continue}$./#@-]/u;

const BLOCK_TAGS: readonly Choice[] = ["#if", "else", "/if"].map((label) => ({ label, kind: "keyword" }));

export class Completer {
  readonly #workspace: Workspace;
  readonly #source: Source;
  readonly #offset: number;
  readonly #withText: WithText;
  /** The cursor's line, before and after it. */
  readonly #before: string;
  readonly #after: string;

  constructor(workspace: Workspace, source: Source, offset: number, withText: WithText) {
    const { text } = source;
    this.#workspace = workspace;
    this.#source = source;
    this.#offset = offset;
    this.#withText = withText;
    this.#before = text.slice(0, offset).slice(text.slice(0, offset).lastIndexOf("\n") + 1);
    this.#after = text.slice(offset).split("\n", 1)[0] ?? "";
  }

  inPrompt(): Completion[] {
    return this.#inExpression(this.#source.text.slice(0, this.#offset), "template", (closed) => closed);
  }

  inYaml(kind: YamlKind): Completion[] {
    const { text, root, item } = this.#marked() ?? {};
    if (text === undefined || !root || !item) return [];
    const rootSlot = (): Slot => ROOT_SLOTS[kind]({ workspace: this.#workspace, path: this.#source.path }, root);
    const walk = new SchemaWalk(schemaOf(kind));
    if (item.parent && String(item.segment).includes(CURSOR))
      return this.#atKey(item, item.parent, text, walk, rootSlot);
    const [typed = ""] = (textOf(item) ?? "").split(CURSOR);
    const slot = slotOf(rootSlot(), item);
    if (slot?.language === "expression" || slot?.language === "template") {
      const completions = this.#inExpression(typed, slot.language, (value) => withValueAt(text, item, value));
      return completions.map((completion) => ({ ...completion, text: escapedFor(item, completion.text) }));
    }
    if (slot?.language) return this.#placed(this.#inSignature(typed, slot.language, text), NAME);
    const names = slot?.values
      ? this.#withText(text, () => slotOf(rootSlot(), item)?.values?.({ text: typed, isWhole: false }))
      : [];
    return this.#placed([...(names ?? []).map((name) => valueChoice(name, item)), ...fixedValues(walk, item)], WORD);
  }

  /** The first way to mend the cursor's line that leaves the fewest errors, and the item that then has the marker. */
  #marked(): { text: string; root: Item; item: Item } | undefined {
    const { text } = this.#source;
    const [head, tail] = [text.slice(0, this.#offset) + CURSOR, text.slice(this.#offset + this.#after.length)];
    const commentStart = this.#after.search(/\s#|$/);
    const [rest, comment] = [this.#after.slice(0, commentStart).trimEnd(), this.#after.slice(commentStart)];
    const mayBeKey = /^\s*(- +)*[^\s:"'[{]*$/.test(this.#before) && /^[^\s:]*\s*$/.test(rest);
    const closers = yamlClosers(this.#before + CURSOR + rest);
    const endings = [
      ...(mayBeKey ? [`${rest}: []${comment}`] : []),
      this.#after,
      ...(closers ? [rest + closers + comment] : []),
    ];
    const texts = endings.map((ending) => head + ending + tail);
    // YAML misreads a value that starts with `{{` or `!`, and breaks at the `: ` of a `? :`, until it is given quotes.
    const [, lead, value = ""] = /^(\s*(?:- +)*[\w$]+: +)((?:\{\{|[^"'[{|>\s]).*)$/.exec(this.#before) ?? [];
    const quoted = `${head.slice(0, this.#offset - value.length)}${JSON.stringify(value + CURSOR)}${tail}`;
    if (lead && !/\s#/.test(value)) texts.splice(/^[{!]/.test(value) ? 0 : texts.length, 0, quoted);
    let best: { text: string; root: Item; item: Item; errors: number } | undefined;
    for (const mended of texts) {
      const document = documentOf(mended);
      const root = treeOf(document);
      const item = allItems(root).find((one) => String(one.segment).includes(CURSOR) || textOf(one)?.includes(CURSOR));
      const errors = document?.errors.length ?? 0;
      if (item && errors < (best?.errors ?? Number.POSITIVE_INFINITY)) best = { text: mended, root, item, errors };
      if (best?.errors === 0) break;
    }
    return best;
  }

  /** Where a key may start. Alone on its line, the word may also become a value, or the first item of a list. */
  #atKey(item: Item, map: Item, text: string, walk: SchemaWalk, rootSlot: () => Slot): Completion[] {
    const [typed = "", rest = ""] = String(item.segment).split(CURSOR);
    if (/^-|[\s:]/.test(typed + rest)) return [];
    const written = Object.fromEntries(Object.entries(propertiesOf(map.value)).filter(([key]) => key !== item.segment));
    const hasColon = /^[^\s:,}]*["']?\s*:/.test(this.#after);
    const isBlock = isMap(map.node) && !map.node.flow;
    const isAlone = map.children.length === 1 && !hasColon && isBlock;
    const start = this.#before.length - typed.length;
    const indent = " ".repeat(Math.max(0, start - this.#before.search(/\S|$/)));
    const key = (choice: Choice, opens?: "list" | "map"): Choice => {
      const block = isBlock && opens && `:\n${indent}  ${opens === "list" ? "- " : ""}`;
      return { ...choice, text: choice.label + (hasColon ? "" : block || ": ") };
    };
    const query = { text: typed, isWhole: false, map };
    const { language, keys, values } = slotOf(rootSlot(), map) ?? {};
    const names =
      (language || keys || values) &&
      this.#withText(text, () => {
        const slot = slotOf(rootSlot(), map);
        const offers = [...(slot?.keys?.(query) ?? []), ...this.#workspace.facts(OFFERS, this.#source.path)];
        return [
          ...(isAlone ? (slot?.values?.(query) ?? []).map(choiceOf) : []),
          ...offers.filter((offer) => !(offer.text in written)).map((offer) => key(choiceOf(offer))),
        ];
      });
    const snippets = (owner: Item, lead: string): Choice[] =>
      walk.snippets(owner).map((snippet) => snippetChoice(snippet, lead, indent));
    const isItem = map.parent !== undefined && isSeq(map.parent.node);
    const isNew = isBlock && !hasColon && (isAlone || (map.parent !== undefined && walk.keys(map, {}).length === 0));
    // An item of a list of expressions may be an expression as well as a map.
    const mayBeExpression = isAlone && isItem && language === "expression";
    const expression = mayBeExpression
      ? this.#inExpression(typed, language, (value) => withValueAt(text, map, value))
      : [];
    return this.#placed(
      [
        ...(names || []),
        ...expression,
        ...walk
          .keys(map, written)
          .map(({ name, description, opens }) => key({ label: name, kind: "key", description }, opens)),
        ...(isAlone ? fixedValues(walk, map) : []),
        ...(isAlone && isItem && map.parent ? snippets(map.parent, "") : []),
        ...(isNew && !isItem ? snippets(map, walk.isList(map) ? "- " : "") : []),
      ],
      WORD,
    );
  }

  #inSignature(typed: string, language: Language, text: string): Choice[] {
    const words = wordsOf(typed + CURSOR, language);
    const { role, owner = "" } = words.at(-1) ?? {};
    if (role === "format") return STRING_FORMATS.map((label) => ({ label, kind: "label" }));
    if (role === "modifier") {
      const fitting = [...MODIFIER_TYPES].filter(([, types]) => types.length === 0 || types.includes(owner));
      return fitting.map(([label]) => ({ label, kind: "keyword", description: MODIFIER_DOCS.get(label) }));
    }
    // The first word of a named type may still turn out to be a type, as in `Mail | Call`.
    if (role !== "type" && !(language === "declaration" && words.length === 1 && role === "field")) return [];
    const named = this.#withText(text, () => {
      const [{ model }, { path }] = [this.#workspace, this.#source];
      const scope = model.agentIn(path)?.outline.header.scope ?? model.moduleIn(path)?.header.scope ?? model.typeScope;
      return scope.names().map((label): Choice => {
        const found = scope.expand(label);
        const detail =
          typeof found === "object" ? spelling(Object.fromEntries(Object.entries(found.schema))) : undefined;
        return { label, kind: "type", detail };
      });
    });
    if (words.at(-2)?.text === "...") return named;
    return [
      ...named,
      ...TYPE_WORDS.map((label): Choice => ({ label, kind: "keyword", description: TYPE_DOCS.get(label) })),
    ];
  }

  /** `typed` is the string up to the cursor, and `withValue` gives the file's text with another string in its place. */
  #inExpression(
    typed: string,
    language: "expression" | "template",
    withValue: (value: string) => string,
  ): Completion[] {
    const closed = language === "template" ? closedTemplate(typed + CURSOR) : closedExpression(typed + CURSOR);
    if (closed === undefined) return [];
    const sign = language === "template" ? /\{\{\s*([#/]?)\w*$/.exec(typed)?.[1] : undefined;
    const tags =
      sign === undefined
        ? []
        : this.#placed(
            BLOCK_TAGS.filter(({ label }) => label.startsWith(sign)),
            /[\w#/]/,
          );
    const offers = sign
      ? []
      : this.#withText(withValue(closed), () => this.#workspace.facts(OFFERS, this.#source.path));
    return [...this.#placed(offers.map(choiceOf), NAME), ...tags];
  }

  /** Gives each choice the range of the word around the cursor. Of two with one label, the first stays. */
  #placed(choices: readonly Choice[], character: RegExp): Completion[] {
    const { text } = this.#source;
    let [start, end] = [this.#offset, this.#offset];
    while (character.test(text.charAt(start - 1))) start--;
    while (character.test(text.charAt(end))) end++;
    const range = this.#source.range(start, end);
    const byLabel = new Map<string, Completion>();
    for (const choice of choices.filter(({ label }) => !label.includes(CURSOR))) {
      if (!byLabel.has(choice.label)) byLabel.set(choice.label, { text: choice.label, ...choice, range });
    }
    return [...byLabel.values()];
  }
}

/** A file's text with a string in the place of an item. */
function withValueAt(text: string, { node }: Item, value: string): string {
  const { start = 0, end = 0 } = spanOf(node) ?? {};
  return text.slice(0, start) + JSON.stringify(value) + (text[end - 1] === "\n" ? "\n" : "") + text.slice(end);
}

/** Text as it must be written inside an item's own quotes. */
function escapedFor({ node }: Item, text: string): string {
  const style = isScalar(node) ? node.type : undefined;
  if (style === "QUOTE_DOUBLE") return JSON.stringify(text).slice(1, -1);
  return style === "QUOTE_SINGLE" ? text.replaceAll("'", "''") : text;
}

function choiceOf({ text: label, kind, type, detail, description }: Offer & Partial<Name>): Choice {
  const spelt = type && `${spelling(type.schema)}${type.isOptional ? ", or absent" : ""}`;
  return { label, kind, detail: detail ?? spelt, description: description ?? type?.schema.description };
}

/** A label may have signs that YAML reads, and then needs quotes. */
function valueChoice(name: Name, { node }: Item): Choice {
  const needsQuotes = isScalar(node) && node.type === "PLAIN" && /^[^\w./]|[,[\]{}]|: | #/.test(name.text);
  return { ...choiceOf(name), ...(needsQuotes && { text: JSON.stringify(name.text) }) };
}

function fixedValues(walk: SchemaWalk, item: Item): Choice[] {
  return walk.values(item).map((value) => ({ label: String(value), kind: "label" }));
}

function snippetChoice({ label, description, body }: Snippet, lead: string, indent: string): Choice {
  const lines = bodyLines(body).map((line, index) => (index === 0 ? lead : indent + " ".repeat(lead.length)) + line);
  return { label, kind: "snippet", description, text: lines.join("\n") };
}

/** A snippet's body as YAML, with its strings as they are. */
function bodyLines(body: unknown): string[] {
  if (typeof body !== "object" || body === null) return [String(body)];
  if (Array.isArray(body))
    return body.flatMap((item) => bodyLines(item).map((line, index) => (index === 0 ? "- " : "  ") + line));
  return Object.entries(body).flatMap(([key, value]) =>
    typeof value === "object" ? [`${key}:`, ...bodyLines(value).map((line) => `  ${line}`)] : [`${key}: ${value}`],
  );
}
