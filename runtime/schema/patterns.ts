// Matching `pattern`. A schema from outside the project brings its own matcher, which other bundles then do without.

import type { JsonSchema } from "../contract/json.js";

/** Throws a `SyntaxError` for a pattern that it cannot express. */
type Matcher = (source: string, text: string) => boolean;

const outsideMatchers = new WeakMap<JsonSchema, Matcher>();

export function markOutside(root: JsonSchema, matcher: Matcher): void {
  outsideMatchers.set(root, matcher);
}

export function isOutsideSchema(root: JsonSchema): boolean {
  return outsideMatchers.has(root);
}

/**
 * Whether a text matches a pattern of the schema `root`. Undefined for a pattern that cannot be checked here, such as
 * one in another dialect. Throws once an outside pattern has had work out of all proportion to the text.
 */
export function matchesPattern(source: string, text: string, root: JsonSchema): boolean | undefined {
  try {
    const native = new RegExp(source, "u");
    return outsideMatchers.get(root)?.(source, text) ?? native.test(text);
  } catch (error) {
    if (error instanceof SyntaxError) return undefined;
    throw error;
  }
}
