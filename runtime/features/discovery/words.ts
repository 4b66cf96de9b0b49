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
