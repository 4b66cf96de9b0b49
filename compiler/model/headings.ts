/** A data set's heading without what people vary: case, spaces and punctuation. */
export function plainHeading(heading: string): string {
  return heading.toLowerCase().replace(/[^\p{L}\p{N}]/gu, "");
}
