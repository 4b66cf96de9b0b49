const DATE = /^\d{4}-\d\d-\d\d$/;
const DATE_TIME = /^(\d{4}-\d\d-\d\d)[t ](\d\d:\d\d)(:\d\d)?(?:\.(\d{1,30}))?(?:z|([+-]\d\d):?(\d\d))$/i;

/** A date and time in UTC, as text that sorts by time and has one spelling. Any other text stays as it is. */
export function comparable(text: string): string {
  const [, day, time, seconds = ":00", fraction = "", hours = "+00", minutes = "00"] = DATE_TIME.exec(text) ?? [];
  const inUtc = day && new Date(`${day}T${time}${seconds}${hours}:${minutes}`).toJSON();
  // A year that the offset has carried past 9999 is written with a sign, and would not sort.
  return inUtc && /^\d/.test(inUtc) ? `${inUtc.slice(0, 19)}.${fraction.padEnd(30, "0")}Z` : text;
}

/** Two texts in the form in which they are compared. Beside a date, a date and time stands for its day in UTC. */
export function comparables(left: string, right: string): [string, string] {
  const beside = (text: string, other: string): string =>
    DATE.test(other) && DATE_TIME.test(text) ? comparable(text).slice(0, 10) : comparable(text);
  return [beside(left, right), beside(right, left)];
}

export function isSameTextOrTime(left: string, right: string): boolean {
  const [one, other] = comparables(left, right);
  return one === other;
}
