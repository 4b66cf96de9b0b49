// What a refusal says of a model's context window.

import { propertiesOf } from "../../support/unknown.js";

/** No window is taken to be smaller, whatever was refused. */
const SMALLEST_WINDOW = 500;

/** The number beside the words that providers use for their limit. In "limit: 9 + 2 > 10" it is the last. */
const STATED =
  /(?:(?:length|size|window|limit|allowed|n_ctx|max_model_len|supports up to|be <=)\W{0,3}(?:is |of )?(?:only )?\(?|> |be \[1, )(\d{3}[\d,]*|\d+,\d{3})\b(?! \+|,\d)|(\d{3,}) maximum/gi;

export interface Refusal {
  readonly message: string;
  readonly cause?: unknown;
}

/** The limit that a refusal names, or else infinity. */
export function statedWindow({ message, cause }: Refusal): number {
  const found = `${message} and ${propertiesOf(cause).responseBody}`.matchAll(STATED);
  // Of the request's size and the limit, the limit is the smaller.
  return Math.min(...Array.from(found, (match) => Number((match[1] ?? match[2])?.replaceAll(",", ""))));
}

/** The tokens that Anthropic, OpenAI or Google say the prompt had, or else 0. */
export function statedSize({ message }: Refusal): number {
  const [, before, after] = /(\d+) tokens >|(?:messages resulted in |token count \()(\d+)/.exec(message) ?? [];
  return Number(before ?? after ?? 0);
}

/**
 * The window after a request was refused. A provider may state it. If it states none, or one that was known, then it
 * counts otherwise or keeps room for the reply, and `guess` is taken.
 */
export function loweredWindow(refusal: Refusal, known: number | undefined, guess: number): number {
  const stated = statedWindow(refusal);
  const isNews = stated < (known ?? Number.POSITIVE_INFINITY) && !refusal.message.includes("bytes");
  return Math.max(Math.floor(isNews ? stated : guess), Math.min(known ?? SMALLEST_WINDOW, SMALLEST_WINDOW));
}
