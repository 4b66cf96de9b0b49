// Which of the root's rounds `replaces` has taken out of the prompt.

import type { RoundRange, Tables } from "./state.js";

/** The range of replaced rounds that one of the root's rounds is in, if any. */
export function replacedRange({ session }: Tables, round = 0): RoundRange | undefined {
  return session.replaced?.find(([first, last]) => first <= round && round <= last);
}

/** The ranges of replaced rounds, once those from `first` to `last` have joined them. */
export function withReplaced({ session }: Tables, first: number, last: number): RoundRange[] {
  const ranges = session.replaced ?? [];
  const kept = ranges.filter((range) => range[1] < first - 1);
  return [...kept, [Math.min(first, ranges[kept.length]?.[0] ?? first), last]];
}
