// Reads the files of OpenAPI documents as plain data. Analysis checks what they say.

import { posix } from "node:path";
import { describeError } from "../../runtime/support/unknown.js";
import { type Diagnostic, hasErrors, Reporter } from "../diagnostics/reporter.js";
import { type Locatable, type Source, wholeFile } from "../diagnostics/source.js";
import { type BuildCache, cachedData } from "../model/build-cache.js";
import { MAX_ALIASES, MAX_SPEC_BYTES } from "../model/limits.js";
import { type ResolvedPath, resolvePath } from "../model/paths.js";
import type { FileContent, SourceTree } from "../model/source-tree.js";
import type { Declarations } from "./declarations.js";
import { decode } from "./decode.js";
import { readYaml } from "./yaml.js";

export interface SpecFile {
  readonly path: string;
  readonly content: FileContent;
  /** Stands for its content in the keys of a `BuildCache`. */
  readonly digest: string;
  /** Why it cannot be read. Empty if it can. */
  readonly diagnostics: readonly Diagnostic[];
  /** Parsed on first use, which a build whose results are all cached never comes to. */
  data(): unknown;
  /** The other files that its `$ref`s name, from the project's root. */
  readonly references: readonly string[];
}

/** A `$ref` in JSON text that does not start with `#`. */
const OUTER_REFERENCE = /"\$ref"\s*:\s*("[^"#](?:[^"\\]|\\.)*")/g;

/** How much of the text before a fault V8 quotes. */
const CONTEXT_CHARS = 10;

export function isUrl(reference: string): boolean {
  return /^([a-z][a-z\d+.-]+:|\/\/)/i.test(reference);
}

/** The file that the part of a `$ref` before `#` names, when it is written in the file `from`. */
export function referencedPath(from: string, reference: string): ResolvedPath {
  const [written = ""] = reference.split("#");
  if (written === "") return { path: from };
  try {
    return resolvePath(posix.dirname(from), decodeURIComponent(written));
  } catch {
    return resolvePath(posix.dirname(from), written);
  }
}

/** The documents of `apis` and all that they refer to, by path. One that is not there is left out. */
export function readSpecFiles(
  apis: Declarations["config"]["apis"],
  tree: SourceTree,
  read: (path: string, content: FileContent) => SpecFile,
): Map<string, SpecFile> {
  const files = new Map<string, SpecFile>();
  const roots = Object.values(apis ?? {}).flatMap(({ spec }) => (spec === undefined ? [] : resolvePath(".", spec)));
  const paths = new Set(roots.flatMap((root) => ("path" in root ? root.path : [])));
  for (const path of paths) {
    const content = tree.read(path);
    if (content === undefined) continue;
    const file = read(path, content);
    files.set(path, file);
    for (const other of file.references) paths.add(other);
  }
  return files;
}

export function specSource(
  { path, content }: Pick<SpecFile, "path" | "content">,
  reporter: Reporter,
): Source | undefined {
  return decode(path, content, reporter, MAX_SPEC_BYTES);
}

export function readSpecFile(path: string, content: FileContent, cache: BuildCache): SpecFile {
  const reporter = new Reporter();
  const digest = cache.digest(content);
  const source = (): Source | undefined => specSource({ path, content }, reporter);
  let parsed: { readonly json?: string; readonly data?: unknown } | undefined;
  const parse = (): NonNullable<typeof parsed> => {
    if (parsed) return parsed;
    // YAML is a hundred times slower to parse than JSON, so it is kept as JSON.
    const json = /\.json$/i.test(path)
      ? source()?.text
      : cache.text("spec-json", digest, () => asJson(source(), reporter));
    try {
      parsed = json === undefined ? {} : { json, data: JSON.parse(json) };
    } catch (error) {
      const problem = describeError(error).replace(/,? (in JSON )?at position.*|, (\.\.\.)?".*/s, "");
      const faulty = source();
      reporter.report(
        "invalid-spec",
        faulty ? faultIn(faulty, error) : wholeFile(path),
        `This is not JSON: ${problem}.`,
        {
          hint: "JSON has no comments, and no comma after a last item. If the file is YAML, end its name with `.yaml`.",
        },
      );
      parsed = {};
    }
    return parsed;
  };
  const references = cachedData(cache, "spec-references", [path, digest], () => {
    const { json } = parse();
    return json === undefined ? undefined : referencesIn(json, path);
  });
  const diagnostics = references ? [] : reporter.diagnostics.filter(({ severity }) => severity === "error");
  return { path, content, digest, diagnostics, data: () => parse().data, references: references ?? [] };
}

function referencesIn(json: string, path: string): string[] {
  const written = new Set(Array.from(json.matchAll(OUTER_REFERENCE), ([, text = ""]) => String(JSON.parse(text))));
  const resolved = [...written]
    .filter((reference) => !isUrl(reference))
    .map((reference) => referencedPath(path, reference));
  return [...new Set(resolved.flatMap((target) => ("path" in target ? target.path : [])))];
}

function asJson(source: Source | undefined, reporter: Reporter): string | undefined {
  if (!source) return undefined;
  try {
    return JSON.stringify(JSON.parse(source.text));
  } catch {
    const read = readYaml(source, reporter, MAX_ALIASES);
    return read && !hasErrors(reporter.diagnostics) ? JSON.stringify(read.data ?? null) : undefined;
  }
}

/** Where `JSON.parse` stopped. Its message gives a position, or else quotes the text around it. */
function faultIn(source: Source, error: unknown): Locatable {
  const message = describeError(error);
  const [, position] = /at position (\d+)/.exec(message) ?? [];
  if (position) return source.span(Number(position));
  const [, token = "", isCut, around] = /token '(.)', (\.\.\.)?"(.*)"(?:\.\.\.)? is not/s.exec(message) ?? [];
  if (around === undefined) return source.span(source.text.trimEnd().length);
  return source.span(source.text.indexOf(around) + around.indexOf(token, isCut ? CONTEXT_CHARS : 0));
}
