import { stemmer } from "stemmer";

/** English function words, and what is left of them after an apostrophe. */
const STOP_WORDS = new Set(
  (
    "a about after all also am an and any are as at be been before being both but by can could d did do does each for " +
    "from had has have he her here him his how i if in into is it its just ll m may me might more most must my no not " +
    "of on once only or other our over please re s shall she should so some such t than that the their them then " +
    "there these they this those through to too us ve very was we were what when where which while who why will with " +
    "would you your"
  ).split(" "),
);

/** Scripts that put no space between words, or none before a particle. */
const UNSPACED = /[\p{scx=Hani}\p{scx=Hira}\p{scx=Kana}\p{sc=Hang}\p{sc=Thai}\p{sc=Laoo}\p{sc=Khmr}\p{sc=Mymr}]+/gu;
/** The bound keeps the stemmer quick on a blob of letters. */
const WORD = /[\p{L}\p{M}]{1,48}|\p{N}{1,48}/gu;
const CAMEL_HUMP = /(?<=\p{Ll})(?=\p{Lu})|(?<=\p{Lu})(?=\p{Lu}\p{Ll}{2})/u;
/** Such as IT or US, which are no stop words. */
const ACRONYM = /^[A-Z]{2}/;

/** Every run of `length` neighbouring characters. */
export function windows(text: string, length: number): string[] {
  const characters = [...text];
  return characters.slice(length - 1).map((_, start) => characters.slice(start, start + length).join(""));
}

/** The words of a text, free of case, accents and English endings. */
export function stemsOf(text: string): string[] {
  const stems: string[] = [];
  const spaced = text
    .normalize("NFKD")
    .replace(/[\u0300-\u036f]/g, "")
    .normalize()
    .replace(UNSPACED, (run) => {
      for (const part of run.match(WORD) ?? []) stems.push(...part, ...windows(part, 2));
      return " ";
    });
  for (const word of spaced.match(WORD) ?? []) {
    const parts = word.split(CAMEL_HUMP);
    // The whole counts too: people type "youtube" for YouTube.
    for (const part of parts.length > 1 ? [word, ...parts] : parts) {
      const lower = part.toLowerCase();
      if (!STOP_WORDS.has(lower) || ACRONYM.test(part)) stems.push(stemmer(lower));
    }
  }
  return stems;
}

export interface RankedDocument {
  name: string;
  score: number;
  /** Whether the first document has every word of the query that this one has, and more. */
  isOutdone: boolean;
}

/** BM25's k1 and b. */
const SATURATION = 2;
const LENGTH_PENALTY = 0.5;

/** Requests are wordy, so a rare word has to outweigh more common ones than under plain BM25. */
const RARITY_POWER = 1.5;

/** Fragments find a word inside a run-together name, and survive a typo. Those of one word share this weight. */
const FRAGMENT_LENGTH = 4;
const FRAGMENTS_WEIGHT = 1.5;
/** Keeps a fragment apart from a word of the same letters. */
const FRAGMENT_MARK = "#";

/** What a long text asks for is at its start or its end, so this much of each is read. */
const QUERY_END_CHARS = 10_000;

function fragmentsOf(stem: string): string[] {
  return windows(` ${stem} `, FRAGMENT_LENGTH).map((fragment) => FRAGMENT_MARK + fragment);
}

/** For one term, how often each document has it. */
type Postings = Map<number, number>;

/** The postings of each stem and fragment. */
function countTerms(documents: readonly string[][]): Map<string, Postings> {
  const counts = new Map<string, Postings>();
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

/** The weight of a term that `count` of `total` documents have. */
export function rarityOf(count: number, total: number): number {
  return Math.log((total + 1) / (count + 0.5)) ** RARITY_POWER;
}

/** Tells the documents whose words, among those of a query, are a strict subset of the first one's. */
function outdoneBy(first: number, words: readonly Postings[], total: number): (index: number) => boolean {
  const matches = new Float64Array(total);
  for (const inDocuments of words) {
    const step = inDocuments.has(first) ? 1 : Number.POSITIVE_INFINITY;
    for (const index of inDocuments.keys()) matches[index] = (matches[index] ?? 0) + step;
  }
  return (index) => (matches[index] ?? 0) < (matches[first] ?? 0);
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
    const words: Postings[] = [];
    for (const [term, weight] of weighQuery(query)) {
      const inDocuments = counts.get(term);
      if (!inDocuments) continue;
      if (!term.startsWith(FRAGMENT_MARK)) words.push(inDocuments);
      const rarity = rarityOf(inDocuments.size, documents.length);
      for (const [index, count] of inDocuments) {
        scores[index] = (scores[index] ?? 0) + (weight * rarity * count) / (count + (damping[index] ?? 0));
      }
    }
    const isOutdone = outdoneBy(scores.indexOf(scores.reduce((a, b) => Math.max(a, b), 0)), words, documents.length);
    return documents
      .map(({ name }, index) => ({ name, score: scores[index] ?? 0, isOutdone: isOutdone(index) }))
      .filter(({ score }) => score > 0)
      .sort((a, b) => b.score - a.score);
  };
}
