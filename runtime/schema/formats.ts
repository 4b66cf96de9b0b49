// No expression here repeats a group, so each takes linear time and constant stack on a text of any size.
const DATE = /^\d{4}-(0[1-9]|1[0-2])-(0[1-9]|[12]\d|3[01])$/;
const TIME = /^[t\s]([01]\d|2[0-3]):([0-5]\d):([0-5]\d|60)(?:\.\d+)?(?:z|([+-])([01]\d|2[0-3])(?::?([0-5]\d))?)$/i;
const EMAIL = /^(?!\.|.*\.[.@])[\w.!#$%&'*+/=?^`{|}~-]+@(?!.*(?:-\.|\.-))[a-z\d][a-z\d-]*\.[a-z\d.-]*[a-z\d]$/i;
const URI =
  /^(?!.*%(?![\da-f]{2}))[a-z][a-z\d+.-]*:(?=[^?#])(?:\/\/(?:[\w.~!$&'()*+,;=:%-]*@)?\[[\da-f:.]+\])?[\w.~!$&'()*+,;=:%@/?-]*(?:#[\w.~!$&'()*+,;=:%@/?-]*)?$/i;
const MINUTES_A_DAY = 1440;

function isDate(text: string): boolean {
  // Date takes 30 February for a day in March.
  return DATE.test(text) && new Date(text).getUTCDate() === Number(text.slice(8));
}

function isDateTime(text: string): boolean {
  const time = TIME.exec(text.slice(10));
  if (!time || !isDate(text.slice(0, 10))) return false;
  const [, hour, minute, second, sign, zoneHour = 0, zoneMinute = 0] = time;
  const zone = (Number(zoneHour) * 60 + Number(zoneMinute)) * (sign === "-" ? -1 : 1);
  // A leap second ends a day in UTC.
  return second !== "60" || (Number(hour) * 60 + Number(minute) - zone + 1) % MINUTES_A_DAY === 0;
}

/** What the text should have been, if it breaks a known format. */
export function unmetFormat(format: string | undefined, text: string): string | false {
  if (format === "date") return !isDate(text) && "a date such as 2030-01-31";
  if (format === "date-time") return !isDateTime(text) && "a date and time with a zone, such as 2030-01-31T09:30:00Z";
  if (format === "email") return !EMAIL.test(text) && "an email address";
  return format === "uri" && !URI.test(text) && "an absolute, percent-encoded URI";
}
