import { stemsOf, windows } from "./words.js";

export interface RankedDocument {
  name: string;
  score: number;
}

/** BM25's k1 and b. */
const SATURATION = 2;
const LENGTH_PENALTY = 0.5;

/** Requests are wordy, so a rare word has to outweigh more common ones than under plain BM25. */
const RARITY_POWER = 1.5;

/** Fragments find a word inside a run-together name, and survive a typo. Those of one word share this weight. */
const FRAGMENT_LENGTH = 4;
const FRAGMENTS_WEIGHT = 1.5;

/** What a long text asks for is at its start or its end, so this much of each is read. */
const QUERY_END_CHARS = 10_000;

function fragmentsOf(stem: string): string[] {
  // The mark keeps a fragment apart from a word of the same letters.
  return windows(` ${stem} `, FRAGMENT_LENGTH).map((fragment) => `#${fragment}`);
}

/** For each stem and fragment, how often each document has it. */
function countTerms(documents: readonly string[][]): Map<string, Map<number, number>> {
  const counts = new Map<string, Map<number, number>>();
  const termsByStem = new Map<string, string[]>();
  for (const [index, stems] of documents.entries()) {
    for (const stem of stems) {
      const terms = termsByStem.get(stem) ?? [stem, ...fragmentsOf(stem)];
      termsByStem.set(stem, terms);
      for (const term of terms) {
        const inDocuments = counts.get(term) ?? new Map<number, number>();
        counts.set(term, inDocuments.set(index, (inDocuments.get(index) ?? 0) + 1));
      }
    }
  }
  return counts;
}

function weighQuery(query: string): Map<string, number> {
  const isLong = query.length > 2 * QUERY_END_CHARS;
  const text = isLong ? `${query.slice(0, QUERY_END_CHARS)} ${query.slice(-QUERY_END_CHARS)}` : query;
  const weights = new Map<string, number>();
  for (const stem of stemsOf(text)) {
    if (weights.has(stem)) continue;
    weights.set(stem, 1);
    const fragments = fragmentsOf(stem);
    for (const term of fragments)
      weights.set(term, Math.max(weights.get(term) ?? 0, FRAGMENTS_WEIGHT / fragments.length));
  }
  return weights;
}

/** Ranks by BM25 over stems and their fragments: best first, ties in document order, and only those that match. */
export function createRanker(
  documents: readonly { name: string; text: string }[],
): (query: string) => RankedDocument[] {
  // A name counts twice.
  const stems = documents.map(({ name, text }) => stemsOf(`${name} ${name} ${text}`));
  const counts = countTerms(stems);
  const meanLength = stems.reduce((sum, { length }) => sum + length, 0) / documents.length;
  const damping = stems.map(({ length }) => SATURATION * (1 - LENGTH_PENALTY + (LENGTH_PENALTY * length) / meanLength));

  return (query) => {
    const scores = new Float64Array(documents.length);
    for (const [term, weight] of weighQuery(query)) {
      const inDocuments = counts.get(term);
      if (!inDocuments) continue;
      const rarity = Math.log((documents.length + 1) / (inDocuments.size + 0.5)) ** RARITY_POWER;
      for (const [index, count] of inDocuments) {
        scores[index] = (scores[index] ?? 0) + (weight * rarity * count) / (count + (damping[index] ?? 0));
      }
    }
    return documents
      .map(({ name }, index) => ({ name, score: scores[index] ?? 0 }))
      .filter(({ score }) => score > 0)
      .sort((a, b) => b.score - a.score);
  };
}
