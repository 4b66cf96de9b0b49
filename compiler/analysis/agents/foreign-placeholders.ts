// Warns of placeholders that nothing fills: those of other tools' templates, and any inside a var.
import { CONTEXT_PREFIX } from "../../../runtime/contract/names.js";
import type { Reporter } from "../../diagnostics/reporter.js";
import { quote } from "../../diagnostics/wording.js";
import type { Scope, SourceText } from "../expressions/index.js";

const PATH = String.raw`[a-zA-Z_]\w*(?:\.\w+)*`;

/**
 * Our own markup, which is skipped; Jinja's and Liquid's tags; a shell's or JavaScript's `${name}`; and Python's
 * `{name}`, with its conversion or format. With spaces inside, single braces are more likely code.
 */
const PLACEHOLDER = new RegExp(
  [
    String.raw`\{\{(?!\{)\s*(?<ours>${PATH})?[^{}]{0,1000}(?:\}\})?`,
    String.raw`\{%(?<tag>[^{}]{0,1000}?)%\}`,
    String.raw`\$\{ *(?<dollar>${PATH})(?: *|:-[^{}\n]{0,200})\}`,
    String.raw`\{(?<braced>${PATH})(?:![rsa]|:[<>^,.]\d*[fd%]?)?\}`,
  ].join("|"),
  "g",
);

/** The variables in a tag: its words, apart from the first, quoted text and filters. */
const TAG_WORD = new RegExp(String.raw`^[-+~\s]*\w+|"[^"]*"|'[^']*'|\|\s*\w+|(${PATH})`, "g");

export function warnOfUnfilled(written: SourceText, where: "prompt" | "var", scope: Scope, reporter: Reporter): void {
  let known: ReadonlySet<string> | undefined;
  for (const { 0: whole, index, groups = {} } of written.text.matchAll(PLACEHOLDER)) {
    const { ours, tag, dollar, braced } = groups;
    const paths =
      tag === undefined
        ? [dollar ?? braced ?? (where === "var" ? ours : undefined)]
        : Array.from(tag.matchAll(TAG_WORD), (word) => word[1]);
    const meant = paths
      .map((path) => {
        if (!path) return undefined;
        known ??= new Set(scope.names());
        return spelled(path, known);
      })
      .find(Boolean);
    if (!meant) continue;
    const fix = tag === undefined ? `{{${meant}}}` : "{{#if condition}}…{{else}}…{{/if}}";
    const message = `${quote(whole)} is not filled in, so the model will read it as it is.`;
    reporter.report("suspicious-text", written.span(index, index + whole.length), message, {
      hint:
        where === "var"
          ? `A var is plain text. Write ${quote(fix)} in the prompt itself.`
          : `Write ${quote(fix)}${tag === undefined ? "" : ` for a branch, or ${quote(`{{${meant}}}`)} for the value`}.`,
    });
  }
}

/** A path as a prompt would write it, if it starts with a known name: `locale` is written `context.locale`. */
function spelled(path: string, known: ReadonlySet<string>): string | undefined {
  const [first = "", second] = path.split(".", 2);
  if (known.has(first) || known.has(`${first}.${second}`)) return path;
  return known.has(CONTEXT_PREFIX + first) ? CONTEXT_PREFIX + path : undefined;
}
