// An eval file once it has been read and checked.

import type { Expression } from "../../../runtime/contract/expression.js";
import type { JsonObject } from "../../../runtime/contract/json.js";
import type { TestCase } from "../test-runner/cases.js";

export type Assertion = { readonly text: string } & (
  | { readonly kind: "expression"; readonly expression: Expression; readonly reads: readonly (readonly Key[])[] }
  | { readonly kind: "judge"; readonly model: string }
  /** The default: the output has what is expected. */
  | { readonly kind: "match" }
);

export const readsCost = (assertion: Assertion): boolean =>
  assertion.kind === "expression" && assertion.reads.some((path) => path.join() === "usage,cost");

/** A name, field or index on the path to a value that an expression reads. */
export type Key = string | number;

export interface EvalCase extends Pick<TestCase, "input" | "context" | "stubs" | "answers" | "decisions"> {
  /** Undefined unless the data gives one. */
  readonly name: string | undefined;
  /** Where it is written, as `file:line`. */
  readonly source: string;
  readonly expected: JsonObject;
}

export interface Eval {
  readonly file: string;
  readonly agent: string;
  readonly cases: readonly EvalCase[];
  readonly assertions: readonly Assertion[];
  /** Each as `function` or `agent/function`. */
  readonly live: readonly string[];
  /** The names under `stubs`, `decisions` and `live` that no YAML declares, which only a hook can supply. */
  readonly undeclared: readonly string[];
  readonly trials: number;
  readonly threshold: number;
}
