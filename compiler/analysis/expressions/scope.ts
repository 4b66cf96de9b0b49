// The names that an expression can read.

import type { Expression } from "../../../runtime/contract/expression.js";
import type { Code } from "../../diagnostics/codes.js";
import type { Details } from "../../diagnostics/reporter.js";
import type { Site } from "../mentions.js";
import type { ValueType } from "./value-types.js";

/** Why a name cannot be read here. */
export interface Refusal extends Details {
  readonly code: Code;
  readonly message: string;
}

/** What a name stands for. "broken" is a name whose own mistake has been reported, so that its uses report nothing. */
export type Binding = ValueType | Refusal | "broken";

export interface Scope {
  lookup(name: string): Binding | undefined;
  /** The names to suggest for an unknown one. */
  names(): Iterable<string>;
  /** The message for an unknown name, such as "This agent has no input `x`." */
  readonly unknown?: ((name: string) => string) | undefined;
  /** What a name lowers to, where that is not `["var", name]`. */
  readonly lower?: ((name: string) => Expression | undefined) | undefined;
  /** Whether a name may get another value while a test of it still seems to hold. */
  readonly mayChange?: ((name: string) => boolean) | undefined;
  /** Whether `name.field` is one name, such as `context.tenant`, and not a field of `name`. */
  readonly isQualified?: ((name: string, field: string) => boolean) | undefined;
  /** Where a name is declared. Only editors ask. */
  readonly sites?: ((name: string) => readonly Site[]) | undefined;
}

/** Names with narrower types than their scope gives them. */
export type Narrowings = ReadonlyMap<string, ValueType>;

/** An entry such as `scores[name]` is narrowed under a name that no expression can write: its lowered form, as JSON. */
export function entryName(expression: Expression): string {
  return JSON.stringify(expression);
}

export function isEntryName(name: string): boolean {
  return name.startsWith("[");
}

export function isType(binding: Binding | undefined): binding is ValueType {
  return typeof binding === "object" && "schema" in binding;
}

const EMPTY: Scope = { lookup: () => undefined, names: () => [] };

/** A scope with these names, which hide those of `outer`. */
export function scopeOf(bindings: Iterable<readonly [name: string, binding: Binding]>, outer: Scope = EMPTY): Scope {
  const own = new Map(bindings);
  if (own.size === 0) return outer;
  return {
    lookup: (name) => own.get(name) ?? outer.lookup(name),
    names: () =>
      new Set([...[...own.keys()].filter((name) => isType(own.get(name)) && !isEntryName(name)), ...outer.names()]),
    unknown: outer.unknown,
    lower: outer.lower,
    mayChange: outer.mayChange,
    isQualified: outer.isQualified,
    sites: outer.sites,
  };
}
