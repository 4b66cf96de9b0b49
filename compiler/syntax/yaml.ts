import {
  type Alias,
  Composer,
  type CST,
  type Document,
  isAlias,
  isMap,
  isScalar,
  isSeq,
  Lexer,
  type Node,
  type Pair,
  Parser,
  type YAMLMap,
} from "yaml";
import { type Hint, Reporter } from "../diagnostics/reporter.js";
import type { Locatable, Source } from "../diagnostics/source.js";
import { digits, quote, suggest } from "../diagnostics/wording.js";
import { MAX_ALIASES, MAX_EXPANDED_CHARS, MAX_EXPANDED_VALUES, MAX_NESTING, MAX_TOKENS } from "../model/limits.js";
import { CONFIG_FILE, sourceKind } from "../model/paths.js";
import { Mending } from "./recovery.js";
import { STEP_KINDS } from "./schemas/steps.js";
import { EXPRESSION_KEYS } from "./value-hints.js";
import { compact, MANY_TOKENS, releaseAsRead } from "./yaml-memory.js";
import { reportCutText, reportMisreadValues, reportYamlErrors } from "./yaml-traps.js";

/** How often a file is read again without its mistakes, and how much text that may come to. */
const MOST_MENDINGS = 25;
const MOST_CHARS_MENDED = 2_000_000;

/** Mistakes about the file as a whole, which no line's removal puts right. */
const BEYOND_MENDING = /code fence|second document/;

/** `readYaml` that reports and leaves out the lines that are not YAML. `mending` then says which. */
export function readPastMistakes(source: Source, reporter: Reporter): { data: unknown; mending?: Mending } | undefined {
  let mending: Mending | undefined;
  for (let round = 1; ; round++) {
    const attempt = new Reporter();
    const read = readYaml(source, attempt, undefined, mending?.text);
    const { diagnostics } = attempt;
    for (const found of diagnostics) if (read || !mending?.follows(found)) reporter.add(found);
    if (read) return mending ? { ...read, mending } : read;
    const errors = diagnostics.filter(({ severity }) => severity === "error");
    if (errors.some(({ code, message }) => code !== "yaml-syntax" || BEYOND_MENDING.test(message))) return undefined;
    // A file that is one collection in brackets, as JSON is, has no lines that stand alone.
    if (round > MOST_MENDINGS || round * source.text.length > MOST_CHARS_MENDED || /^\s*[{[]/.test(source.text))
      return undefined;
    mending ??= new Mending(source);
    if (!mending.leaveOut(errors)) return undefined;
  }
}

/** A file's plain data, in which no two places share an object. Undefined when it cannot be read. */
export function readYaml(
  source: Source,
  reporter: Reporter,
  maxAliasCount = 100,
  text: string = source.text,
): { data: unknown } | undefined {
  const document = parseOne(source, text, reporter);
  if (!document) return undefined;
  const walk = new Walk(source, reporter);
  walk.visit(document.contents, 1);
  if (walk.hasFailed) return undefined;
  if (!walk.firstAlias) return { data: document.toJS() };
  try {
    // The package counts the anchor itself as a use.
    const data = document.toJS({ maxAliasCount: maxAliasCount + 1 });
    return { data: unshare(data, source.text.length + MAX_EXPANDED_CHARS) };
  } catch (error) {
    if (!(error instanceof ReferenceError || error instanceof RangeError)) throw error;
    reporter.report("limit-exceeded", spanOf(source, walk.firstAlias), "The aliases in this file expand too far.", {
      hint: `Use an anchor at most ${digits(maxAliasCount)} times. Share functions through a module, and fields through a named type.`,
    });
    return undefined;
  }
}

function parseOne(source: Source, text: string, reporter: Reporter): Document.Parsed | undefined {
  let documents: Document.Parsed[];
  try {
    documents = parseDocuments(text);
  } catch (error) {
    if (!(error instanceof PastLimit)) throw error;
    reporter.report("limit-exceeded", source.span(error.offset), error.message, { hint: error.hint });
    return undefined;
  }
  for (const document of documents) {
    const errors = [...document.errors, ...document.warnings];
    if (errors.length === 0) continue;
    reportYamlErrors(source, document, errors, reporter);
    return undefined;
  }
  const second = documents.slice(1).find(({ contents }) => !(isScalar(contents) && contents.value === null));
  if (!second) return documents[0];
  reporter.report("yaml-syntax", source.span(second.range[0], second.range[0] + 3), "A second document starts here.", {
    hint: "A file holds one document. Move this one to a file of its own.",
  });
  return undefined;
}

function spanOf(source: Source, node: Node): Locatable {
  return source.span(node.range?.[0] ?? 0, node.range?.[1]);
}

/** Finds what the `yaml` package lets through, or throws for without a position. */
class Walk {
  hasFailed = false;
  firstAlias: Alias | undefined;
  #aliasCount = 0;
  readonly #anchors = new Map<string, Node>();
  readonly #source: Source;
  readonly #reporter: Reporter;

  constructor(source: Source, reporter: Reporter) {
    this.#source = source;
    this.#reporter = reporter;
  }

  visit(node: unknown, depth: number, hasExpressions = false): void {
    if (isAlias(node)) this.#alias(node);
    if (!isScalar(node) && !isMap(node) && !isSeq(node)) return;
    if (node.anchor) this.#anchors.set(node.anchor, node);
    if (isScalar(node)) return;
    if (hasExpressions && reportMisreadValues(this.#source, node, this.#reporter)) this.hasFailed = true;
    else if (depth > MAX_NESTING) this.#fail("limit-exceeded", node, TOO_DEEP, "Flatten it.");
    else if (isMap(node)) this.#map(node, depth, hasExpressions);
    else for (const item of node.items) this.visit(item, depth + 1, hasExpressions);
  }

  #map(map: YAMLMap, depth: number, hasExpressions: boolean): void {
    const keys = new Map<unknown, Node>();
    for (const pair of map.items) {
      this.visit(pair.key, depth + 1);
      this.visit(pair.value, depth + 1, hasExpressions || this.#opensExpressions(pair.key));
      if (!isScalar(pair.key)) continue;
      const name = pair.key.source ?? "";
      const earlier = keys.get(name);
      if (name === "<<" && pair.key.type === "PLAIN") this.#merge(pair, pair.key);
      else if (earlier) {
        this.#reporter.report("yaml-syntax", spanOf(this.#source, pair.key), `The key ${quote(name)} is set twice.`, {
          hint: "Remove one. If this should start a new list item, put `- ` before it.",
          related: [[spanOf(this.#source, earlier), "first set here"]],
        });
        // Two steps that have run together would also give a mistake for each other key, and each use of the lost id.
        if (hasExpressions && STEP_KINDS.some((kind) => keys.has(kind))) {
          this.hasFailed = true;
          return;
        }
      }
      keys.set(name, pair.key);
      if (isScalar(pair.value)) reportCutText(this.#source, name, pair.value, this.#reporter);
    }
  }

  /** Whether the strings below a key are expressions and templates. */
  #opensExpressions(key: unknown): boolean {
    if (isScalar(key) && key.value === "assert") return sourceKind(this.#source.path) === "eval";
    if (!isScalar(key) || !EXPRESSION_KEYS.has(key.value)) return false;
    const kind = this.#source.path === CONFIG_FILE ? "config" : sourceKind(this.#source.path);
    return kind === "agent" || kind === "module";
  }

  #merge({ value }: Pair, key: Node): void {
    const resolve = (node: unknown): unknown => (isAlias(node) ? this.#anchors.get(node.source) : node);
    const merged = resolve(value);
    const parts = isSeq(merged) ? merged.items.map(resolve) : [merged];
    if (parts.every((part) => part === undefined || isMap(part))) return;
    this.#fail("yaml-syntax", key, "Only keys and values can be merged with `<<`.", "Point it at the anchor of a map.");
  }

  #alias(alias: Alias): void {
    this.firstAlias ??= alias;
    const target = this.#anchors.get(alias.source);
    if (++this.#aliasCount === MAX_ALIASES + 1) {
      this.#fail("limit-exceeded", alias, `This file has more than ${digits(MAX_ALIASES)} aliases.`, "Split it.");
    } else if (!target) {
      const hint = (): string =>
        suggest(alias.source, this.#anchors.keys(), "If this is text that starts with `*`, put it in quotes.");
      this.#fail("yaml-syntax", alias, `No anchor ${quote(alias.source)} comes before this alias.`, hint);
    } else if ((alias.range?.[0] ?? 0) < (target.range?.[1] ?? 0)) {
      const hint = "It would expand for ever. Move it out of the anchored value.";
      this.#fail("limit-exceeded", alias, "This alias stands inside its own anchor.", hint);
    }
  }

  #fail(code: "yaml-syntax" | "limit-exceeded", node: Node, message: string, hint: Hint): void {
    this.hasFailed = true;
    this.#reporter.report(code, spanOf(this.#source, node), message, { hint });
  }
}

/** A deep copy. The package's cap does not count empty collections, nor the depth or the text that aliases add. */
function unshare(data: unknown, mostChars: number): unknown {
  let [values, chars] = [0, 0];
  const copy = (value: unknown, depth: number): unknown => {
    if (typeof value === "string") chars += value.length;
    if (++values > MAX_EXPANDED_VALUES || chars > mostChars) throw new RangeError("Too much data.");
    if (typeof value !== "object" || value === null) return value;
    if (depth > MAX_NESTING) throw new RangeError(TOO_DEEP);
    if (Array.isArray(value)) return value.map((item) => copy(item, depth + 1));
    return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, copy(item, depth + 1)]));
  };
  return copy(data, 1);
}

// The core schema holds even under `%YAML 1.1`, so `no` stays text. The package's own check of keys is quadratic.
const OPTIONS = { schema: "core", merge: true, resolveKnownTags: false, stringKeys: true, uniqueKeys: false } as const;

const TOO_DEEP = `This is nested more than ${MAX_NESTING} levels deep.`;
const TOO_LONG = `This file has more than ${digits(MAX_TOKENS)} words, signs and spaces.`;

export class PastLimit extends Error {
  readonly offset: number;
  readonly hint: string;

  constructor(offset: number, message: string, hint: string) {
    super(message);
    this.hint = hint;
    this.offset = offset;
  }
}

/** The documents of a text; always at least one. Throws `PastLimit` before it builds anything too deep or too large. */
export function parseDocuments(text: string): Document.Parsed[] {
  // Counting is far quicker than parsing, and a text this long is likely to have too many.
  if (text.length > 2 * MAX_TOKENS && hasTooManyTokens(text)) throw new PastLimit(0, TOO_LONG, "Split it.");
  const parser = new Parser();
  const tokens: CST.Token[] = [];
  let count = 0;
  for (const lexeme of new Lexer().lex(text)) {
    for (const token of parser.next(lexeme)) tokens.push(token);
    // The stack also holds the document and the current scalar.
    if (parser.stack.length > MAX_NESTING + 2) throw new PastLimit(parser.offset - 1, TOO_DEEP, "Flatten it.");
    if (++count > MAX_TOKENS) throw new PastLimit(parser.offset - 1, TOO_LONG, "Split it.");
    if (count % MANY_TOKENS === 0) parser.stack.forEach(compact);
    if (tokens.at(-1)?.type === "error") break;
  }
  tokens.push(...parser.end());
  if (count > MANY_TOKENS) tokens.forEach(releaseAsRead);
  return [...new Composer(OPTIONS).compose(tokens, true, text.length)];
}

function hasTooManyTokens(text: string): boolean {
  let count = 0;
  for (const _lexeme of new Lexer().lex(text)) if (++count > MAX_TOKENS) return true;
  return false;
}

/** Undefined for a text that is too long or too deep to parse, which the compiler reports. */
export function unlessPastLimit(parse: () => Document.Parsed | undefined): Document.Parsed | undefined {
  try {
    return parse();
  } catch (error) {
    if (error instanceof PastLimit) return undefined;
    throw error;
  }
}
