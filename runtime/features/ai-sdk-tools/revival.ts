// A model sends JSON, which Zod's plain `z.date()` and `z.bigint()` refuse. Zod 3 describes both to a model all the same,
// and its types do not tell them from the coerced ones, so the build cannot. Each is made where Zod says that it wants one.

import { validate } from "../../schema/validate.js";
import { propertiesOf } from "../../support/unknown.js";

/** An issue of Zod 3 or 4, as far as it is read here. */
interface Issue {
  readonly code?: string;
  readonly expected?: string;
  readonly path?: readonly string[];
  /** For each member of a union, in Zod 3, with paths from the root. */
  readonly unionErrors?: readonly { readonly issues: readonly Issue[] }[];
  /** The same in Zod 4, with paths from the union. */
  readonly errors?: readonly (readonly Issue[])[];
}

/** The result of a Standard Schema's `validate`, or of the AI SDK's. */
interface Verdict {
  readonly issues?: readonly Issue[];
  readonly error?: Verdict;
}

export type Validator = (value: unknown) => Verdict | PromiseLike<Verdict>;

interface Revival {
  readonly holder: object;
  readonly key: string;
  readonly value: Date | bigint;
}

function isIsoTime(text: string): boolean {
  return ["date", "date-time"].some((format) => validate({ type: "string", format }, text, "caller").ok);
}

function revived(expected: string | undefined, sent: unknown): Date | bigint | undefined {
  // `Date` would guess at other text. Zod refuses an invalid date in its own words.
  if (expected === "date" && typeof sent === "string") return new Date(isIsoTime(sent) ? sent : Number.NaN);
  const isWhole = typeof sent === "string" ? /^-?\d+$/.test(sent) : Number.isSafeInteger(sent);
  return expected === "bigint" && isWhole ? BigInt(sent as string | number) : undefined;
}

/** What would settle an issue. For a union, that is the first member that lacks nothing else. */
function revivalsFor(issue: Issue, root: unknown, base: readonly string[] = []): Revival[] {
  const path = [...base, ...(issue.path ?? [])];
  if (issue.code === "invalid_union") {
    const members = issue.unionErrors?.map(({ issues }) => issues) ?? issue.errors ?? [];
    const options = members.map((issues) => issues.map((one) => revivalsFor(one, root, issue.errors ? path : [])));
    return options.find((option) => option.every((revivals) => revivals.length > 0))?.flat() ?? [];
  }
  const key = path.at(-1) ?? "";
  const holder = propertiesOf(path.slice(0, -1).reduce((part, step) => propertiesOf(part)[step], root));
  const isMistyped = issue.code === "invalid_type" && Object.hasOwn(holder, key);
  const value = isMistyped ? revived(issue.expected, holder[key]) : undefined;
  return value === undefined ? [] : [{ holder, key, value }];
}

/** A validator that tries again with the dates and bigints that were asked for. It changes the value that it is given. */
export function reviving(check: Validator): Validator {
  return async (value) => {
    for (;;) {
      const verdict = await check(value);
      const issues = Array.from(verdict.issues ?? verdict.error?.issues ?? []);
      const revivals = issues.flatMap((issue) => revivalsFor(issue, value));
      // No value is revived twice, so this ends.
      if (revivals.length === 0) return verdict;
      for (const { holder, key, value } of revivals) Object.defineProperty(holder, key, { value });
    }
  };
}
