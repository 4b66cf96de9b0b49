// A test case once it has been read and checked, and what tests share with evals: stubs, files and the filter.

import { isObject, type JsonObject, type JsonSchema, type JsonValue } from "../../../runtime/contract/json.js";
import { validate } from "../../../runtime/schema/validate.js";
import type { ScriptedReply } from "../../../runtime/testing/steps.js";
import type { Locatable } from "../../diagnostics/source.js";
import type { SourceTree } from "../../model/source-tree.js";
import { foldersOf, sourcePaths } from "../../syntax/parse.js";

/** One value for every use, or a list that is used up in order. */
export type Supply = JsonValue | JsonValue[];

export interface ExpectedCall {
  readonly name: string;
  readonly arguments?: JsonObject | undefined;
  readonly result?: JsonValue | undefined;
  readonly error?: string | undefined;
  /** A built-in tool's call is listed only for its error. */
  readonly isBuiltIn?: boolean;
}

export interface ExpectedSteps {
  readonly steps: readonly ExpectedCall[];
  /** The flow's ids, and the paths of those steps without one that the list names. Other steps are not compared. */
  readonly compared: ReadonlySet<string>;
}

/** A case whose names have been resolved and whose values fit the agent's types. */
export interface TestCase {
  readonly name: string;
  readonly file: string;
  readonly place: Locatable;
  readonly agent: string;
  readonly input: JsonObject;
  readonly context: JsonObject;
  /** The value of `$today`, if the case pins it. */
  readonly today: string | undefined;
  /** By agent or instance. */
  readonly replies: ReadonlyMap<string, readonly ScriptedReply[]>;
  /** By `agent/function`. Agents that share a stub share this object. */
  readonly stubs: ReadonlyMap<string, { readonly supply: Supply }>;
  readonly answers: readonly JsonValue[];
  /** By function. */
  readonly decisions: ReadonlyMap<string, Supply>;
  readonly output: JsonObject | undefined;
  readonly error: string | undefined;
  /** A part of the error's message. */
  readonly errorMessage: string | undefined;
  /** These three are by agent or instance. One that is not listed is not compared. */
  readonly calls: ReadonlyMap<string, readonly ExpectedCall[]>;
  readonly steps: ReadonlyMap<string, ExpectedSteps>;
  readonly messages: ReadonlyMap<string, readonly string[]>;
}

/** A case as plain data, which another process can run. */
export type RunnableCase = Omit<TestCase, "place">;

/** How a stubbed call ends. */
export type StubOutcome = { readonly result: JsonValue } | { readonly error: string };

/** Reads a stub. `{ $error: message }` fails, `{ $result: value }` returns that value, and any other returns itself. */
export function stubOutcome(stub: JsonValue): StubOutcome {
  if (!isObject(stub)) return { result: stub };
  if (stub.$error !== undefined) return { error: String(stub.$error) };
  return { result: stub.$result !== undefined && Object.keys(stub).length === 1 ? stub.$result : stub };
}

/** What a function of this type returns for a stub's result. A key with no value stands for an empty result, unless that may be null. */
export function typedResult(result: JsonValue, type: JsonSchema): JsonValue {
  return result === null && !validate(type, null, undefined).ok ? {} : result;
}

/** The stub that returns this result, whatever its keys. */
export function stubReturning(result: JsonValue): JsonValue {
  const outcome = stubOutcome(result);
  return "result" in outcome && outcome.result === result ? result : { $result: result };
}

/** The paths of a project's *.test.yaml, or of its *.eval.yaml, in order. */
export function testFiles(tree: SourceTree, kind: "test" | "eval" = "test"): string[] {
  const folders = foldersOf(tree);
  return folders ? sourcePaths(tree, folders, kind) : [];
}

/** A function that says whether a name or a path holds the filter, without regard to case or the kind of slash. */
export function filterMatcher(filter: string): (text: string | undefined) => boolean {
  const plain = (text: string): string => text.replaceAll("\\", "/").toLowerCase();
  const wanted = plain(filter).replace(/^\.\//, "");
  return (text) => text !== undefined && plain(text).includes(wanted);
}
