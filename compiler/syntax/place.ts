import type { Scalar } from "yaml";
import { type Document, isAlias, isMap, isNode, isScalar, isSeq, type Node, type Pair } from "yaml";
import type { Fix } from "../diagnostics/fixes.js";
import type { Locatable, Location, Source } from "../diagnostics/source.js";
import { quotingFixes } from "./quoting.js";
import { parseDocuments } from "./yaml.js";
import { commentAfter } from "./yaml-traps.js";

type PathSegment = string | number;

/** What all places in one file share. */
interface FileState {
  readonly source: Source;
  /** The pointers of the places that are marked as damaged, and of every place above one. */
  readonly damaged: Set<string>;
  readonly aboveDamage: Set<string>;
  /** The source's text, with spaces in place of the lines that are not YAML. */
  readonly readable: string;
  document?: Document.Parsed | undefined;
}

/**
 * A path into a YAML file. A clean build keeps no syntax tree: the file is parsed again when a diagnostic first needs
 * a position in it.
 */
export class Place implements Locatable {
  readonly #file: FileState;
  readonly parent: Place | undefined;
  readonly segment: PathSegment;
  #merged: { readonly parts: readonly Place[]; at(segment: PathSegment): Place } | undefined;

  private constructor(file: FileState, parent: Place | undefined, segment: PathSegment) {
    this.#file = file;
    this.parent = parent;
    this.segment = segment;
  }

  static root(source: Source, readable: string = source.text): Place {
    return new Place({ source, readable, damaged: new Set(), aboveDamage: new Set() }, undefined, "");
  }

  /** A map or a list that is put together from `parts` in several files. It is shown at `shown`, and `at` finds a member. */
  static merged(shown: Place, parts: readonly Place[], at: (segment: PathSegment) => Place): Place {
    const place = new Place(shown.#file, shown.parent, shown.segment);
    place.#merged = { parts, at };
    return place;
  }

  get source(): Source {
    return this.#file.source;
  }

  /** The syntax tree of the whole file. */
  get document(): Document.Parsed | undefined {
    this.#file.document ??= parseDocuments(this.#file.readable)[0];
    return this.#file.document;
  }

  at(segment: PathSegment): Place {
    return this.#merged?.at(segment) ?? new Place(this.#file, this, segment);
  }

  /** Records that a mistake here has been reported and its value dropped. */
  markDamaged(): void {
    this.#file.damaged.add(this.#pointer());
    for (let above = this.parent; above; above = above.parent) this.#file.aboveDamage.add(above.#pointer());
  }

  /** Whether something that is missing here may only be missing because of a mistake that has been reported. */
  get isDamaged(): boolean {
    if (this.#merged) return this.#merged.parts.some((part) => part.isDamaged);
    const { damaged, aboveDamage } = this.#file;
    if (damaged.size === 0) return false;
    for (let place: Place | undefined = this; place; place = place.parent)
      if (damaged.has(place.#pointer())) return true;
    return aboveDamage.has(this.#pointer());
  }

  /** Whether a mistake was reported for this very place, and not only for one above or below it. */
  get isItselfDamaged(): boolean {
    return this.#file.damaged.size > 0 && this.#file.damaged.has(this.#pointer());
  }

  /** The value; for a collection or an empty value, its key or else its first key. */
  locate(): Location {
    const { key, value } = this.#find();
    const isWritten = isScalar(value) && value.range?.[0] !== value.range?.[1];
    return this.#span(isWritten ? value : (key ?? (isMap(value) ? value.items[0]?.key : undefined) ?? value)).locate();
  }

  get key(): Locatable {
    return { locate: () => (this.#find().key ? this.#span(this.#find().key) : this).locate() };
  }

  /** A stretch of this string's value, wherever quoting, escapes and folding have put it. */
  within(start: number, end: number): Locatable {
    return {
      locate: () => {
        const { value } = this.#find();
        if (!isScalar(value) || typeof value.value !== "string") return this.locate();
        const { offsets, countBefore } = layoutOf(this.source.text, value, value.value);
        const first = Math.min(countBefore(start), offsets.length - 1);
        const from = offsets[first];
        if (from === undefined) return this.locate();
        const last = offsets[first + Math.max(1, countBefore(end) - countBefore(start)) - 1] ?? from;
        return this.source.span(from, last + 1).locate();
      },
    };
  }

  /** Puts quotes round this value, if it has none and ends with its line. `length` leaves the rest of the line outside. */
  quotingFixes(length?: number): Fix[] {
    const { value } = this.#find();
    const start = isNode(value) ? value.range?.[0] : undefined;
    return start === undefined ? [] : quotingFixes(this.source, start, length);
  }

  /** The comment that follows this value, if the value has no quotes. */
  get trailingComment(): string | undefined {
    const { value } = this.#find();
    return isScalar(value) ? commentAfter(this.source, value) : undefined;
  }

  #pointer(): string {
    return this.parent ? `${this.parent.#pointer()}${this.segment}\0` : "";
  }

  #span(node: unknown): Locatable {
    const range = isNode(node) ? node.range : undefined;
    return this.source.span(range?.[0] ?? 0, range?.[1]);
  }

  /** The nodes at this place, or at the closest place above it that exists. */
  #find(): { key?: unknown; value: unknown } {
    const { document } = this;
    if (!this.parent || !document) return { value: document?.contents };
    const above = this.parent.#find();
    const found = isSeq(above.value)
      ? { value: above.value.items[Number(this.segment)] }
      : findPair(document, above.value, String(this.segment));
    return found ? { ...found, value: resolved(document, found.value) } : above;
  }
}

function resolved(document: Document, node: unknown): unknown {
  return isAlias(node) ? node.resolve(document) : node;
}

const pairsByKey = new WeakMap<Node, Map<string | undefined, Pair>>();

function findPair(document: Document, node: unknown, name: string): Pair | undefined {
  if (!isMap(node)) return undefined;
  const keyOf = ({ key }: Pair): string | undefined => (isScalar(key) ? key.source : undefined);
  const pairs = pairsByKey.get(node) ?? new Map(node.items.map((pair) => [keyOf(pair), pair]));
  pairsByKey.set(node, pairs);
  if (pairs.has(name) || !pairs.has("<<")) return pairs.get(name);
  for (const merge of node.items.filter((pair) => keyOf(pair) === "<<")) {
    const merged = resolved(document, merge.value);
    for (const part of isSeq(merged) ? merged.items : [merged]) {
      const found = findPair(document, resolved(document, part), name);
      if (found) return found;
    }
  }
  return undefined;
}

/** Maps a scalar's value back to its file by counting visible characters: only whitespace is ever folded. */
interface Layout {
  /** Where in the file each visible character of the value stands. */
  readonly offsets: readonly number[];
  /** How many visible characters come before an offset in the value. */
  countBefore(offset: number): number;
}

const layouts = new WeakMap<Scalar, Layout>();

export function layoutOf(text: string, scalar: Scalar, value: string): Layout {
  const known = layouts.get(scalar);
  if (known) return known;
  const counts = new Uint32Array(value.length + 1);
  for (let index = 0, count = 0; index < value.length; index++) {
    if (/\S/.test(value.charAt(index))) count++;
    counts[index + 1] = count;
  }
  const layout: Layout = {
    offsets: visibleOffsets(text, scalar),
    countBefore: (offset) => counts[Math.min(offset, value.length)] ?? 0,
  };
  layouts.set(scalar, layout);
  return layout;
}

function visibleOffsets(text: string, scalar: Scalar): number[] {
  let [start = 0, end = 0] = scalar.range ?? [];
  let unit = /\S/g;
  if (scalar.type === "BLOCK_LITERAL" || scalar.type === "BLOCK_FOLDED") start = text.indexOf("\n", start) + 1 || end;
  else if (scalar.type !== "PLAIN") {
    [start, end] = [start + 1, end - 1];
    unit = scalar.type === "QUOTE_SINGLE" ? /''|\S/g : /\\(?:x.{2}|u.{4}|U.{8}|.)|\S/gs;
  }
  const offsets: number[] = [];
  for (const { 0: written, index } of text.slice(start, end).matchAll(unit)) {
    for (let count = visibleLength(written); count > 0; count--) offsets.push(start + index);
  }
  return offsets;
}

function visibleLength(written: string): number {
  if (written.length === 1 || written === "''") return 1;
  if (written.length === 2) return /[\sfnrtv_LP]/.test(written.charAt(1)) ? 0 : 1;
  return String.fromCodePoint(Number.parseInt(written.slice(2), 16)).trim().length;
}
