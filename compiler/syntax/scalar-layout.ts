import type { Scalar } from "yaml";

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
