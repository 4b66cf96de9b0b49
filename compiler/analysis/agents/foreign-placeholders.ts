// Warns of placeholders that nothing fills: those of other tools' templates, and any inside a var.
import type { Reporter } from "../../diagnostics/reporter.js";
import { quote } from "../../diagnostics/wording.js";
import type { WrittenText } from "./vars.js";

/** For each name that a prompt could insert, how to write it: `locale` is written `context.locale`. */
export type Spellings = ReadonlyMap<string, string>;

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

export function warnOfUnfilled(
  written: WrittenText,
  where: "prompt" | "var",
  spellings: Spellings,
  reporter: Reporter,
): void {
  for (const { 0: whole, index, groups = {} } of written.text.matchAll(PLACEHOLDER)) {
    const { ours, tag, dollar, braced } = groups;
    const paths =
      tag === undefined
        ? [dollar ?? braced ?? (where === "var" ? ours : undefined)]
        : Array.from(tag.matchAll(TAG_WORD), (word) => word[1]);
    const meant = paths.map((path) => path && spelled(path, spellings)).find(Boolean);
    if (!meant) continue;
    const fix = tag === undefined ? `{{${meant}}}` : "{{#if condition}}…{{else}}…{{/if}}";
    const message = `${quote(whole)} is not filled in, so the model will read it as it is.`;
    reporter.report("suspicious-text", written.within(index, index + whole.length), message, {
      hint:
        where === "var"
          ? `A var is plain text. Write ${quote(fix)} in the prompt itself.`
          : `Write ${quote(fix)}${tag === undefined ? "" : ` for a branch, or ${quote(`{{${meant}}}`)} for the value`}.`,
    });
  }
}

/** A path as a prompt would write it, if it starts with a known name. */
function spelled(path: string, spellings: Spellings): string | undefined {
  const steps = path.split(".", 2);
  const head = [steps.join("."), steps[0] ?? ""].find((name) => spellings.has(name));
  return head && spellings.get(head) + path.slice(head.length);
}
