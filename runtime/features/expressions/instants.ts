const DATE_TIME = /^(\d{4}-\d\d-\d\d)[t ](\d\d:\d\d)(:\d\d)?(?:\.(\d{1,30}))?(?:z|([+-]\d\d):?(\d\d))$/i;

/** A date and time in UTC, as text that sorts by time and has one spelling. Any other text stays as it is. */
export function comparable(text: string): string {
  const [, day, time, seconds = ":00", fraction = "", hours = "+00", minutes = "00"] = DATE_TIME.exec(text) ?? [];
  const inUtc = day && new Date(`${day}T${time}${seconds}${hours}:${minutes}`).toJSON();
  // A year that the offset has carried past 9999 is written with a sign, and would not sort.
  return inUtc && /^\d/.test(inUtc) ? `${inUtc.slice(0, 19)}.${fraction.padEnd(30, "0")}Z` : text;
}
