import type { ErrorCode, Scalar, YAMLError } from "yaml";
import type { Reporter } from "../diagnostics/reporter.js";
import type { Source } from "../diagnostics/source.js";
import { lookalikeHint, quote } from "../diagnostics/wording.js";
import { CONFIG_FILE } from "../paths.js";

const PROSE_KEYS = new Set(["description", "systemPrompt", "title", "selectionCriteria"]);

const INDENTATION_HINT = "Keys of one map, and dashes of one list, start in the same column.";

const EXPLANATIONS: { readonly [Code in ErrorCode]?: readonly [message: string, hint: string] } = {
  TAB_AS_INDENT: ["This line is indented with a tab.", "YAML indents with spaces only."],
  BAD_INDENT: ["This is not indented as its neighbours are, or a bracket is left open.", INDENTATION_HINT],
  BLOCK_AS_IMPLICIT_KEY: ["A key follows a value that has already begun.", INDENTATION_HINT],
  MULTILINE_IMPLICIT_KEY: ["This is not a `key: value` line.", "Put a colon and a space after the key."],
  NON_STRING_KEY: ["A key must be plain text.", "If this is text that starts with `{` or `[`, put it in quotes."],
  TAG_RESOLVE_FAILED: ["YAML reads this as a tag.", "If this is text that starts with `!`, put it in quotes."],
  BAD_DQ_ESCAPE: [
    "Double quotes give this backslash a meaning.",
    "Use single quotes, where a backslash is plain text.",
  ],
};

export function quotingHint(key: string, value: string): string {
  const fixed = value.length > 200 ? "..." : value.trim().replaceAll("'", "''");
  return `Put the whole value in single quotes:\n${key}: '${fixed}'`;
}

export function reportYamlError(source: Source, error: YAMLError, reporter: Reporter): void {
  const last = Math.max(0, source.text.trimEnd().length - 1);
  const at = source.span(Math.min(error.pos[0], last), error.pos[1]);
  const line = at.locate().excerpt?.text ?? "";
  const [, key = "", value = ""] = /^[ -]*([\w-]+): +(\S.*)$/.exec(line) ?? [];
  // A hint would repeat the line, and a line of the configuration may hold a secret.
  const cause = key && unquotedCause(value, error.code);
  if (cause) {
    const hint = quotingHint(key, source.path === CONFIG_FILE ? "..." : value);
    reporter.report("yaml-syntax", at, `This ${quote(key)} needs quotes: ${cause}.`, { hint });
    return;
  }
  const fallback = [`This is not valid YAML: ${error.message.split(/: |\n/)[0]}.`, INDENTATION_HINT] as const;
  const [message, hint] = EXPLANATIONS[error.code] ?? fallback;
  const isOpenQuote = error.code === "MISSING_CHAR" && error.message.includes("quote");
  reporter.report("yaml-syntax", at, message, {
    hint: isOpenQuote ? "A quote on this line or an earlier one is never closed." : (lookalikeHint(line) ?? hint),
  });
}

function unquotedCause(value: string, code: ErrorCode): string | undefined {
  if (value.startsWith("{{")) return "YAML reads a leading `{{` as a map";
  if (/^[@`%]/.test(value)) return `YAML reserves a leading ${value[0]}`;
  if (/^("[^"]*"|'[^']*')\s*[^\s#]/.test(value) && code === "UNEXPECTED_TOKEN") {
    return "YAML ends the value at its closing quote";
  }
  if (/^[^"'{[|>].*:(\s|$)/.test(value) && code === "BLOCK_AS_IMPLICIT_KEY") {
    return "YAML reads a colon before a space as a new key";
  }
  return undefined;
}

/** What YAML dropped as a comment from the line of an unquoted value. */
export function commentAfter(source: Source, scalar: Scalar): string | undefined {
  if (scalar.type !== "PLAIN" || !scalar.range) return undefined;
  const comment = /[ \t]+#.*/y;
  comment.lastIndex = scalar.range[1];
  return comment.exec(source.text)?.[0];
}

/** `description: Handles ticket #12` is valid YAML, but hardly what its author meant. */
export function reportCutText(source: Source, key: string, scalar: Scalar, reporter: Reporter): void {
  const comment = scalar.comment !== undefined && PROSE_KEYS.has(key) ? commentAfter(source, scalar) : undefined;
  if (comment === undefined || !/^ #[^\s#]/.test(comment)) return;
  const start = (scalar.range?.[1] ?? 0) + 1;
  const message = `YAML drops the rest of this ${quote(key)} as a comment.`;
  reporter.report("suspicious-text", source.span(start, start + comment.length), message, {
    hint: `${quotingHint(key, scalar.source + comment)}\nIf it is a comment, put a space after the \`#\`.`,
  });
}
