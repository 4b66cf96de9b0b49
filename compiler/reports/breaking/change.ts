import { quote } from "../../diagnostics/wording.js";
import type { SchemaChange } from "./schema-changes.js";

/** Whom a change can break, as JSON names them and as people read them. */
export const AUDIENCES = { callers: "callers", bindings: "host bindings", sessions: "paused sessions" } as const;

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
  return { message, breaks: (["callers", "bindings", "sessions"] as const).filter((whom) => harm[whom]) };
}

/** A sentence such as "The argument `id` of `kb.find` is now required." */
export function schemaFinding(noun: string, { path, text }: SchemaChange, harm: Harm, owner?: string): Finding {
  const subject = ["The", noun, path && quote(path), owner && `of ${quote(owner)}`].filter(Boolean).join(" ");
  return finding(`${subject} ${text}.`, harm);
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

/** The labels of the keys whose values differ. */
export function differing<Shape>(before: Shape, after: Shape, keys: readonly (keyof Shape & string)[]): string[] {
  return keys.filter((key) => JSON.stringify(before[key]) !== JSON.stringify(after[key]));
}
