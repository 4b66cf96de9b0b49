// Lets the rest of a file be checked when some of its lines are not YAML. Those are overwritten with spaces, so that every
// other position stays, and what they may have held is marked as damaged, so that nothing is reported for its absence.
import { type Document, isMap, isNode, isPair, isScalar, isSeq } from "yaml";
import type { Diagnostic } from "../diagnostics/reporter.js";
import type { Source } from "../diagnostics/source.js";
import type { Place } from "./place.js";

/** Mistakes that lie within one value, and so do not follow from an earlier one. */
const OWN_MISTAKE = /needs quotes|never closed/;

/** A line's indentation with any dashes, and its key with the colon and the spaces after it. */
const LINE_START = /^([ \t]*(?:-(?: +|$))*)(?:([\w$.-]+|"[^"]*"|'[^']*') *:(?: +|$))?/;

/** What was left out. `value`: that of the key or the item at `offset`. `lines`: some whose place in the tree is unclear. */
type Loss =
  | { readonly kind: "value"; readonly offset: number }
  | { readonly kind: "lines"; readonly offset: number; readonly word: string };

/** A file's text, from which more is left out after each failure to read it. */
export class Mending {
  readonly #source: Source;
  readonly #lines: string[];
  readonly #losses: Loss[] = [];
  /** The first lines of the top-level entries that have had a mistake. */
  readonly #sections = new Set<number>();
  readonly #touched = new Set<number>();

  constructor(source: Source) {
    this.#source = source;
    this.#lines = source.text.split("\n");
  }

  get text(): string {
    return this.#lines.join("\n");
  }

  /** Whether a mistake in the mended text is likely to follow from one that has been left out. */
  follows({ line, message }: Diagnostic): boolean {
    const anchor = /^No anchor `(.*)`/.exec(message)?.[1];
    if (anchor !== undefined) return this.#source.text.includes(`&${anchor}`) && !this.text.includes(`&${anchor}`);
    return this.#touched.has(line - 1) || (!OWN_MISTAKE.test(message) && this.#sections.has(this.#sectionOf(line - 1)));
  }

  /** Leaves out the place of each mistake, or its whole top-level entry if that has not helped. False when nothing is left to try. */
  leaveOut(mistakes: readonly Diagnostic[]): boolean {
    const before = this.text;
    const widened = mistakes.map((found) => this.follows(found) && !found.message.startsWith("No anchor"));
    for (const [index, { line, column, message }] of mistakes.entries()) {
      const section = this.#sectionOf(line - 1);
      if (widened[index]) this.#leaveOutEntry(section, true);
      else this.#leaveOutEntry(line - 1, OWN_MISTAKE.test(message) || column > this.#start(line - 1).head.length);
      this.#sections.add(section);
    }
    return this.text !== before;
  }

  /** Marks all that the lost lines may have held. Returns the places of the values that were lost. */
  markDamage(root: Place): Place[] {
    const values: Place[] = [];
    for (const loss of this.#losses) {
      const places = placesAround(root, root.document, loss.offset);
      if (loss.kind === "value") values.push(places.at(-1) ?? root);
      else {
        // An indented line may have belonged anywhere in its top-level entry. The empty key stands for any missing one.
        const section = this.#source.positionAt(loss.offset).column > 1 ? places[1] : undefined;
        for (const place of [section ?? root.at(""), root.at(loss.word)]) place.markDamaged();
      }
    }
    for (const place of values) place.markDamaged();
    return values;
  }

  #start(index: number): { indent: string; key: string | undefined; head: string } {
    const [head = "", indent = "", key] = LINE_START.exec(this.#lines[index] ?? "") ?? [];
    return { indent, key, head };
  }

  #sectionOf(index: number): number {
    let first = index;
    while (first > 0 && !/^[^\s#-]/.test(this.#lines[first] ?? "")) first--;
    return first;
  }

  /** Leaves out a line with those that belong to it. When the mistake is in its value, its key stays. */
  #leaveOutEntry(index: number, isInValue: boolean): void {
    const line = this.#lines[index] ?? "";
    const { indent, key, head } = this.#start(index);
    const lineStart = this.#source.offsetAt(index + 1, 1);
    const dash = indent.lastIndexOf("-");
    const hasKey = isInValue && key !== undefined;
    const keeps = hasKey || (isInValue && dash >= 0);
    const column = hasKey ? indent.length : keeps ? dash : line.search(/\S|$/);
    const kept = hasKey ? head.length : keeps ? dash + 1 : 0;
    let end = index + 1;
    // A list may stand as far left as its key.
    const mayHoldList = hasKey ? line.slice(kept).trim() === "" : dash < 0;
    for (; end < this.#lines.length; end++) {
      const next = this.#lines[end] ?? "";
      const depth = next.search(/[^\s]/);
      if (depth < 0 || next[depth] === "#") continue;
      if (depth < column || (depth === column && !(mayHoldList && /^-( |$)/.test(next.slice(depth))))) break;
    }
    for (let at = index; at < end; at++) {
      const text = this.#lines[at] ?? "";
      if (text.trim() !== "") this.#touched.add(at);
      this.#lines[at] = text.slice(0, at === index ? kept : 0).padEnd(text.length);
    }
    const word = /[\w$-]+/.exec(line.slice(indent.length))?.[0] ?? "";
    const offset = lineStart + column;
    this.#losses.push(keeps ? { kind: "value", offset } : { kind: "lines", offset, word });
  }
}

/** The root, and each place below it down to the key or the item that starts at an offset, or last before it. */
function placesAround(root: Place, document: Document | undefined, offset: number): Place[] {
  const places = [root];
  let place = root;
  for (let node: unknown = document?.contents; isMap(node) || isSeq(node); ) {
    const items: readonly unknown[] = node.items;
    // An empty item starts after its dash, and so is the first that ends past the offset.
    const index = isMap(node)
      ? items.findLastIndex((item) => isPair(item) && isNode(item.key) && (item.key.range?.[0] ?? 0) <= offset)
      : items.findIndex((item) => isNode(item) && (item.range?.[1] ?? 0) > offset);
    const item = items[index];
    if (item === undefined) break;
    place = place.at(isPair(item) && isScalar(item.key) ? (item.key.source ?? "") : index);
    places.push(place);
    node = isPair(item) ? item.value : item;
  }
  return places;
}
