// Compiles the user's handlers, and the local files that they import, into modules of the package.
import path, { posix } from "node:path";
import type { BuildOptions, Message, OutputFile } from "esbuild";
import { type Diagnostic, Reporter } from "../../../diagnostics/reporter.js";
import { type Locatable, wholeFile } from "../../../diagnostics/source.js";
import { COMPILED_FOLDER, type Dependencies, HANDLERS_FOLDER, SHARED_PREFIX } from "../../../emit/package.js";
import { PACKAGE_HEADER, PACKAGE_NOTICE } from "../../../emit/text.js";
import { hostFunctions, type Project } from "../../../model/ir.js";
import { CONFIG_FILE, compareText } from "../../../model/paths.js";
import type { FileSystem } from "../../../model/source-tree.js";
import { toolExports } from "../../../model/tool-sources.js";
import { isBuildFailure } from "../bundling.js";
import { ImportedPackages } from "./dependencies.js";
import { ENTRY, handlersPlugin } from "./handlers-plugin.js";

/** The oldest Node that a package runs on. */
export const TARGET = "node20.19";

export interface PackageSources {
  readonly root: string;
  readonly project: Project;
  /** What the emitter gave, by root-relative path. */
  readonly generated: ReadonlyMap<string, string>;
  /** The disk. Every file that matters is read or looked for through this, so that a watcher follows it. */
  readonly fileSystem: FileSystem;
}

export interface CompiledHandlers {
  /** Modules and their source maps by root-relative path, with shared code first. */
  readonly files: ReadonlyMap<string, string>;
  /** For each file that a `handler` names, the module that has its exports. */
  readonly entries: ReadonlyMap<string, string>;
  readonly dependencies: Dependencies;
  readonly diagnostics: readonly Diagnostic[];
}

/** Where the JavaScript of a generated TypeScript file goes. Both paths are relative to the root. */
export function compiledPath(out: string, file: string): string {
  return `${out}/${COMPILED_FOLDER}${file.slice(out.length).replace(/\.ts$/, ".js")}`;
}

export async function compileHandlers(sources: PackageSources): Promise<CompiledHandlers> {
  const { project, fileSystem } = sources;
  const exported = exportsByFile(project);
  if (exported.size === 0) return { files: new Map(), entries: new Map(), dependencies: {}, diagnostics: [] };
  // esbuild names files by their real paths.
  const root = fileSystem.realPath(sources.root);
  const folder = `${project.out}/${HANDLERS_FOLDER}`;
  const names = moduleNames(exported.keys());
  const reporter = new Reporter();
  const packages = new ImportedPackages(root, fileSystem);
  const compiledFile = (file: string): string => posix.relative(folder, compiledPath(project.out, file));
  const options: BuildOptions = {
    entryPoints: Array.from(names, ([file, name]) => ({ in: `${ENTRY}:${file}`, out: name })),
    absWorkingDir: root,
    // Every module is in this one folder, so that one relative path leads from any of them to the generated code.
    outdir: folder,
    chunkNames: `${SHARED_PREFIX}[hash]`,
    bundle: true,
    splitting: true,
    write: false,
    format: "esm",
    platform: "node",
    target: TARGET,
    jsx: "automatic",
    sourcemap: "linked",
    banner: { js: PACKAGE_HEADER.trimEnd() },
    loader: { ".css": "empty", ".module.css": "empty" },
    logLevel: "silent",
    plugins: [handlersPlugin({ ...sources, root, exported, packages, reporter, compiledFile })],
  };
  const outputs = (await bundle(options, reporter)).map(({ path: file, text }): [string, string] => [
    `${folder}/${path.basename(file)}`,
    file.endsWith(".map") ? `${JSON.stringify({ "//": PACKAGE_NOTICE, ...JSON.parse(text) }, null, 2)}\n` : text,
  ]);
  const isShared = (file: string): number => Number(posix.basename(file).startsWith(SHARED_PREFIX));
  return {
    files: new Map(outputs.sort(([a], [b]) => isShared(b) - isShared(a) || compareText(a, b))),
    entries: new Map(Array.from(names, ([file, name]) => [file, `${folder}/${name}.js`])),
    dependencies: packages.ranges(project, reporter),
    diagnostics: reporter.diagnostics,
  };
}

/** The exports that the YAML names in each handler's file, in a fixed order. */
function exportsByFile(project: Project): Map<string, Set<string>> {
  const handlers = [...hostFunctions(project).flatMap(({ handler }) => handler ?? []), ...toolExports(project)];
  const byFile = new Map<string, Set<string>>();
  for (const handler of handlers.sort((a, b) => compareText(a.file, b.file) || compareText(a.export, b.export)))
    byFile.set(handler.file, (byFile.get(handler.file) ?? new Set<string>()).add(handler.export));
  return byFile;
}

/** A name for each file's module that shows its source in a stack, and is safe in a URL and distinct on any disk. */
function moduleNames(files: Iterable<string>): Map<string, string> {
  const taken = new Set<string>();
  return new Map(
    Array.from(files, (file) => {
      const plain = file.replace(/\.\w+$/, "").replace(/[^a-zA-Z0-9]+/g, "-");
      const stem = plain.slice(-120).replace(/^-|-$/g, "") || "handlers";
      let name = stem;
      for (let number = 2; taken.has(name.toLowerCase()); number++) name = `${stem}_${number}`;
      taken.add(name.toLowerCase());
      return [file, name];
    }),
  );
}

/** Runs esbuild, and reports its errors. Top-level `await` is refused at first, to find it and warn of it. */
async function bundle(options: BuildOptions, reporter: Reporter, mayAwait = false): Promise<OutputFile[]> {
  const { build } = await import("esbuild");
  try {
    return (await build({ ...options, supported: { "top-level-await": mayAwait } })).outputFiles ?? [];
  } catch (error) {
    if (!isBuildFailure(error)) throw error;
    const awaits = mayAwait
      ? []
      : error.errors.filter(({ text }) => text.startsWith("Top-level await is not available"));
    for (const found of awaits) {
      reporter.report(
        "incomplete-package",
        placeOf(found),
        "With a top-level `await`, `require` cannot load the package.",
        {
          hint: "Move it into the handler. `import` works either way.",
        },
      );
    }
    if (awaits.length > 0) return await bundle(options, reporter, true);
    for (const found of error.errors) {
      reporter.report("invalid-handler", placeOf(found), `This cannot be compiled into the package: ${found.text}`, {
        hint: "A package holds its handlers and the local files that they import: scripts, JSON and .txt.",
      });
    }
    return [];
  }
}

function placeOf({ location }: Message): Locatable {
  if (!location) return wholeFile(CONFIG_FILE);
  const { file, line, lineText: text, column, length } = location;
  if (file.startsWith(`${ENTRY}:`)) return wholeFile(file.slice(ENTRY.length + 1));
  // esbuild counts bytes.
  const units = (bytes: number): number => Buffer.from(text).subarray(0, bytes).toString().length;
  const excerpt = { text, length: Math.max(1, units(column + length) - units(column)) };
  const start = units(column) + 1;
  return { locate: () => ({ file, line, column: start, endLine: line, endColumn: start + excerpt.length, excerpt }) };
}
