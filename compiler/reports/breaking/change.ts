import { oneLine, type Paint } from "../../diagnostics/terminal-text.js";
import { plural, quote } from "../../diagnostics/wording.js";
import type { SchemaChange } from "./schema-changes.js";

/** Whom or what a change can break, as JSON names it and as people read it. */
const AUDIENCES = {
  callers: "callers",
  bindings: "host bindings",
  sessions: "paused sessions",
  safety: "safety",
} as const;

export type Audience = keyof typeof AUDIENCES;

export interface Finding {
  readonly message: string;
  /** Empty for a safe change. */
  readonly breaks: readonly Audience[];
}

export interface Change extends Finding {
  /** Absent for a change to agentc.yaml. */
  readonly agent?: string;
  readonly file: string;
}

export type Harm = { readonly [Whom in Audience]?: boolean | undefined };

export function finding(message: string, harm: Harm = {}): Finding {
  return { message, breaks: (["callers", "bindings", "sessions", "safety"] as const).filter((whom) => harm[whom]) };
}

/** A sentence such as "The argument `id` of `kb.find` is now required." */
export function schemaFinding(noun: string, { path, text }: SchemaChange, harm: Harm, owner?: string): Finding {
  const subject = ["The", noun, path && quote(path), owner && `of ${quote(owner)}`].filter(Boolean).join(" ");
  return finding(`${subject} ${text}.`, harm);
}

/** One thing in the old version and in the new. */
export type Both<Item> = readonly [old: Item, now: Item];

export function both<Item, Result>([old, now]: Both<Item>, convert: (item: Item) => Result): Both<Result> {
  return [convert(old), convert(now)];
}

/** Pairs the items of two lists by name. The old list's order comes first. */
export function paired<Item>(
  before: Iterable<Item>,
  after: Iterable<Item>,
  nameOf: (item: Item) => string,
): [name: string, before: Item | undefined, after: Item | undefined][] {
  const byName = (items: Iterable<Item>): Map<string, Item> =>
    new Map(Array.from(items, (item) => [nameOf(item), item]));
  const [old, now] = [byName(before), byName(after)];
  return [...new Set([...old.keys(), ...now.keys()])].map((name) => [name, old.get(name), now.get(name)]);
}

/** Those of `keys` whose values differ. */
export function differing<Shape>(before: Shape, after: Shape, keys: readonly (keyof Shape & string)[]): string[] {
  return keys.filter((key) => JSON.stringify(before[key]) !== JSON.stringify(after[key]));
}

/** The changes as people read them, under a heading for each agent or file. */
export function renderChanges(changes: readonly Change[], against: string, paint: Paint): string {
  const lines = changes.flatMap(({ agent, file, message, breaks }, index) => {
    const heading =
      changes[index - 1]?.file === file && changes[index - 1]?.agent === agent
        ? []
        : [paint("bold", oneLine(agent === undefined ? file : `${agent} (${file})`))];
    const verdict =
      breaks.length > 0
        ? paint("red", `breaks ${breaks.map((whom) => AUDIENCES[whom]).join(", ")}`)
        : paint("green", "safe");
    return [...(index > 0 && heading.length > 0 ? [""] : []), ...heading, `  ${verdict}: ${oneLine(message)}`];
  });
  const count = changes.filter(({ breaks }) => breaks.length > 0).length;
  if (changes.length === 0) return `No contract has changed since ${against}.\n`;
  return `${lines.join("\n")}\n\n${plural(changes.length, "change")} since ${against}: ${count === 0 ? "none" : count} breaking.\n`;
}
