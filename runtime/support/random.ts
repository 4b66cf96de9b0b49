/** Asking for random numbers takes as long as a flow's step, so many are drawn at once. */
const drawn: number[] = [];

/** 22 hexadecimal digits. `crypto.randomUUID` is missing from a page that is not served over HTTPS. */
export function randomId(): string {
  if (drawn.length === 0) drawn.push(...crypto.getRandomValues(new Uint16Array(6 * 64)));
  return drawn
    .splice(-6)
    .reduce((id, part) => id + part.toString(16).padStart(4, "0"), "")
    .slice(2);
}
