// Adds the JavaScript to a package: a module for each generated file, and the handlers with the files that they import.
import { posix } from "node:path";
import { parse } from "es-module-lexer";
import type { Diagnostic } from "../../../diagnostics/reporter.js";
import { COMPILED_FOLDER, manifest } from "../../../emit/package.js";
import { PACKAGE_HEADER } from "../../../emit/text.js";
import { importSpecifier, isWithin } from "../../../model/paths.js";
import { compiledPath, compileHandlers, type PackageSources, TARGET } from "./compile-handlers.js";

/** Each generated file's TypeScript at the last build, and the same without its types. */
export type StripCache = Map<string, { readonly source: string; readonly code: string }>;

export interface CompiledPackage {
  /** All of the output. Handlers come before the modules that import them, which is the order to write them in. */
  readonly files: ReadonlyMap<string, string>;
  readonly diagnostics: readonly Diagnostic[];
}

export async function compilePackage(sources: PackageSources, cache: StripCache = new Map()): Promise<CompiledPackage> {
  const { project, generated } = sources;
  const { out, importExtension } = project;
  const modules = [...generated].filter(
    ([file]) => file.endsWith(".ts") && !isWithin(file, `${out}/${COMPILED_FOLDER}`),
  );
  const [handlers, stripped] = await Promise.all([
    compileHandlers(sources),
    Promise.all(modules.map(async ([file, source]) => [file, await withoutTypes(file, source, cache)] as const)),
  ]);
  // By the root-relative path that an import in the TypeScript spells, the module that takes its place.
  const compiled = new Map(
    [...handlers.entries, ...modules.map(([file]) => [file, compiledPath(out, file)] as const)].map(
      ([file, target]) => [posix.normalize(importSpecifier("index.ts", file, importExtension)), target],
    ),
  );
  const files = new Map(handlers.files);
  for (const [file, code] of stripped) {
    const own = compiledPath(out, file);
    const relinked = withImports(code, (specifier) => {
      const target = specifier.startsWith(".") && compiled.get(posix.join(posix.dirname(file), specifier));
      return target ? importSpecifier(own, target) : specifier;
    });
    files.set(own, PACKAGE_HEADER + relinked);
  }
  for (const [file, text] of generated) files.set(file, text);
  files.set(`${out}/package.json`, manifest(project, handlers.dependencies));
  return { files, diagnostics: handlers.diagnostics };
}

async function withoutTypes(file: string, source: string, cache: StripCache): Promise<string> {
  const known = cache.get(file);
  if (known?.source === source) return known.code;
  const { transform } = await import("esbuild");
  const { code } = await transform(source, { loader: "ts", target: TARGET, legalComments: "none" });
  cache.set(file, { source, code });
  return code;
}

/** A module with other specifiers in its imports. A lexer finds them, since a prompt may hold the same text. */
function withImports(code: string, replace: (specifier: string) => string): string {
  let result = "";
  let done = 0;
  for (const found of parse(code)[0]) {
    if (!("specifier" in found) || typeof found.specifier !== "string") continue;
    // Only a dynamic import's range includes its quotes.
    const quote = Number(found.type !== "dynamic");
    result += code.slice(done, found.start - quote) + JSON.stringify(replace(found.specifier));
    done = found.end + quote;
  }
  return result + code.slice(done);
}
