/** 22 hexadecimal digits. `crypto.randomUUID` is missing from a page that is not served over HTTPS. */
export function randomId(): string {
  const words = crypto.getRandomValues(new Uint32Array(3));
  return words.reduce((id, word) => id + word.toString(16).padStart(8, "0"), "").slice(2);
}
