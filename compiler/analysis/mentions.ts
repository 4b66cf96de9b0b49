// What analysis notes for editors about the names inside strings: signatures, expressions and templates.
// A plain build has no log of facts, and so runs none of this.

import { FactKind, type FactLog } from "../diagnostics/facts.js";
import type { Locatable } from "../diagnostics/source.js";
import { fieldsOf, keysOfMap, membersOf, resolved, type Schema, valueOfMap } from "../model/schemas.js";
import type { Node, Written } from "../syntax/expression.js";
import { isType, type Scope } from "./expressions/scope.js";
import {
  fieldTypes,
  itemSchema,
  labelsIn,
  NAME_OF,
  type NameSchema,
  type ValueType,
} from "./expressions/value-types.js";

export type SymbolKind =
  | "agent"
  | "module"
  | "function"
  | "type"
  | "field"
  | "step"
  /** The item of an `each`, or a parameter of an arrow. */
  | "item"
  | "var"
  | "preset"
  | "server"
  /** A function that a server or a specification declares. */
  | "tool"
  | "file"
  | "handler";

/** Where a name is declared. */
export interface Site extends Written {
  readonly kind: SymbolKind;
}

/**
 * A name as it is written in one place. It has several sites when it is a field of each member of a union, and none when
 * it is built in. A declaration has itself as its site.
 */
export interface Mention extends Written {
  readonly sites: readonly Site[];
  readonly type?: ValueType | undefined;
  /** Whether it is a method, so that `type` is that of its result. */
  readonly isCall?: boolean;
}

/** A name that could stand at the cursor. */
export interface Offer {
  readonly text: string;
  readonly kind: SymbolKind | "method" | "label";
  readonly type?: ValueType | undefined;
}

export const MENTIONS = new FactKind<Mention>();
/** Two fields that are matched by name, so that neither can be renamed alone. A side is empty if no YAML declares it. */
type Tie = readonly [readonly Site[], readonly Site[]];

export const TIES = new FactKind<() => Tie[]>();
/** An expression with an operator. */
export const OPERATIONS = new FactKind<Written & { readonly type: ValueType }>();
export const OFFERS = new FactKind<Offer>();
/** The path of a file that has a template in it, or is one. */
export const TEMPLATES = new FactKind<string>();

/** Text that is compared with the name of a function or an agent, as in `call.name == "kb.find"`. */
export const QUOTED_NAMES = new FactKind<Site>();

/** The word that completion puts at the cursor. Where analysis meets it, it records what could stand there. */
export const CURSOR = "agentcCursor";

const FIELD_SITES: unique symbol = Symbol("field sites");

type Sites = ReadonlyMap<string, readonly Site[]>;

/** An object's schema that knows where its fields are declared. The key is a symbol, so it survives a spread. */
export function withSites(schema: Schema, sites: Sites): Schema {
  return Object.assign({}, schema, { [FIELD_SITES]: sites });
}

/** Where a field is declared, in each member of a union that has it. */
export function fieldSites(schema: Schema | undefined, name: string): Site[] {
  return membersOf(schema ?? {}).flatMap(
    (member: Schema & { readonly [FIELD_SITES]?: Sites }) => member[FIELD_SITES]?.get(name) ?? [],
  );
}

export function site(kind: SymbolKind, text: string, at: Locatable): Site {
  return { kind, text, at };
}

/** The fields of each member of a union, and the keys of a map that takes only some. */
export function fieldOffers(schema: Schema): Offer[] {
  return membersOf(schema).flatMap((member): Offer[] => [
    ...fieldTypes(member).map(([text, type]): Offer => ({ text, kind: "field", type })),
    ...(keysOfMap(member) ?? []).map((text): Offer => ({ text, kind: "label" })),
  ]);
}

/** The pairs of fields, at any depth, that have to keep one name for a value of one type to fit another. */
function matchedFields(from: Schema, to: Schema, seen = new Map<Schema, Set<Schema>>()): Tie[] {
  const [given, wanted] = [resolved(from), resolved(to)];
  const met = seen.get(given) ?? new Set();
  if (given === wanted || met.has(wanted)) return [];
  seen.set(given, met.add(wanted));
  const others = membersOf(wanted);
  return membersOf(given).flatMap((one) => {
    const same = others.filter((other) => other.properties && other.properties === one.properties);
    return (same.length > 0 ? [] : others.filter(({ type }) => type === one.type)).flatMap((other) => {
      if (one.type === "array") return matchedFields(itemSchema(one), itemSchema(other), seen);
      const [values, otherValues] = [valueOfMap(one), valueOfMap(other)];
      if (values && otherValues) return matchedFields(values, otherValues, seen);
      const fields = new Map(fieldsOf(other).map(({ name, schema }) => [name, schema]));
      return fieldsOf(one).flatMap(({ name, schema }) => {
        const target = fields.get(name);
        if (!target) return [];
        return [[fieldSites(one, name), fieldSites(other, name)] as const, ...matchedFields(schema, target, seen)];
      });
    });
  });
}

/** Records the facts about one file. */
export class Notes {
  readonly #log: FactLog;
  readonly #file: string;

  private constructor(log: FactLog, file: string) {
    this.#log = log;
    this.#file = file;
  }

  /** Undefined in a plain build. */
  static on(file: string, { facts }: { readonly facts: FactLog | undefined }): Notes | undefined {
    return facts && new Notes(facts, file);
  }

  mention({ text, at }: Written, sites: readonly Site[], type?: ValueType): void {
    this.#log.record(MENTIONS, this.#file, { text, at, sites, type });
  }

  /** `result` is the type of the call. */
  method({ text, at }: Written, result: ValueType): void {
    this.#log.record(MENTIONS, this.#file, { text, at, sites: [], type: result, isCall: true });
  }

  declaration(kind: SymbolKind, written: Written, type?: ValueType): Site {
    const own = site(kind, written.text, written.at);
    this.mention(written, [own], type);
    return own;
  }

  operation({ kind, text, at }: Node, type: ValueType | undefined): void {
    const hasOperator = kind === "binary" || kind === "unary" || kind === "conditional";
    if (type && hasOperator) this.#log.record(OPERATIONS, this.#file, { text, at, type });
  }

  template(): void {
    this.#log.record(TEMPLATES, this.#file, this.#file);
  }

  tie(...sides: Tie): void {
    this.#log.record(TIES, this.#file, () => [sides]);
  }

  /** A value of one type goes where another is expected. */
  passing(from: Schema, to: Schema): void {
    const isPlain = typeof from.type === "string" && from.type !== "object" && from.type !== "array";
    if (!isPlain) this.#log.record(TIES, this.#file, () => matchedFields(from, to));
  }

  offer(written: string, offers: () => Iterable<Offer>): void {
    if (written.includes(CURSOR)) for (const offer of offers()) this.#log.record(OFFERS, this.#file, offer);
  }

  labels(written: string, schema: Schema): void {
    this.offer(written, () => labelsIn(schema).map((text) => ({ text, kind: "label" })));
  }

  /** A node whose value is compared with one of this type. Outside quotes, a label is offered with its own. */
  comparison(node: Node, schema: NameSchema): void {
    if (node.kind === "name")
      this.offer(node.text, () => labelsIn(schema).map((label) => ({ text: JSON.stringify(label), kind: "label" })));
    if (node.kind !== "literal" || typeof node.value !== "string") return;
    this.labels(node.text, schema);
    const kind = schema[NAME_OF];
    if (kind) this.#log.record(QUOTED_NAMES, this.#file, site(kind, node.value, node.at));
  }

  /** A name that an expression reads. In `context.tenant`, the part after the dot is the one that is declared. */
  name(written: Written, scope: Scope): void {
    const typeOf = (name: string): ValueType | undefined => [scope.lookup(name)].find(isType);
    this.mention(written, scope.sites?.(written.text) ?? [], typeOf(written.text));
    const prefix = written.text.slice(0, written.text.indexOf(".") + 1);
    this.offer(written.text, () =>
      [...scope.names()]
        .filter((name) => name.startsWith(prefix) && (typeOf(name) || scope.lookup(name) === "broken"))
        .map((name) => ({
          text: name.slice(prefix.length),
          kind: scope.sites?.(name)[0]?.kind ?? "item",
          type: typeOf(name),
        })),
    );
  }
}
