// Decides, for each import of a handler, whether it is compiled into the package or stays an import.

import { isBuiltin } from "node:module";
import path from "node:path";
import type { OnLoadResult, OnResolveArgs, OnResolveResult, Plugin, PluginBuild } from "esbuild";
import type { Reporter } from "../../../diagnostics/reporter.js";
import { Source } from "../../../diagnostics/source.js";
import { TSCONFIG } from "../../../model/paths.js";
import { contentText, relativeTo } from "../../../model/source-tree.js";
import { knownFiles, SCRIPT, SECOND_LOOK } from "../bundling.js";
import { PathAliases } from "../path-aliases.js";
import type { PackageSources } from "./compile-handlers.js";
import { foldersAbove, type ImportedPackages, packageName } from "./dependencies.js";

/** The namespace of a module that passes on the named exports of one handler's file, which may be CommonJS. */
export const ENTRY = "handlers";
/**
 * An ES module has no `require`, so that of a package or a built-in goes through two modules: one in CommonJS, which can
 * stand for any value, and one that has `import.meta` to load it from. These are their namespaces.
 */
const REQUIRED = "require";
const LOADED = "load";

const TEXT_FILE = new RegExp(`${SCRIPT.source}|\\.(json|txt)$`);
const USES_OWN_PATH =
  /\b__(?:dir|file)name\b|\bimport\.meta\.(?:dir|file)name\b|(?<!createRequire\()\bimport\.meta\.url\b/;
const EXTENSIONS = [".ts", ".tsx", ".js", ".jsx", ".json"];

export interface PluginContext extends PackageSources {
  /** The exports to keep, by the root-relative path of a handler's file. */
  readonly exported: ReadonlyMap<string, ReadonlySet<string>>;
  readonly packages: ImportedPackages;
  readonly reporter: Reporter;
  /** The specifier with which a compiled handler imports the JavaScript of a root-relative generated file. */
  compiledFile(file: string): string;
}

export function handlersPlugin(context: PluginContext): Plugin {
  const { root, project, generated, fileSystem, exported } = context;
  const aliases = new PathAliases(root, fileSystem.kind);
  const knownFile = knownFiles(
    root,
    project,
    Array.from(generated.keys(), (file) => path.join(root, file)),
    aliases,
  );
  const resolve = async (bundler: PluginBuild, args: OnResolveArgs): Promise<OnResolveResult | undefined> => {
    if (args.kind === "entry-point") return { namespace: ENTRY, path: args.path.slice(ENTRY.length + 1) };
    if (args.namespace === ENTRY) return { path: fileSystem.realPath(path.join(root, args.importer)) };
    if (args.namespace === REQUIRED) return { namespace: LOADED, path: args.path };
    if (isBuiltin(args.path)) return external(args, args.path);
    const file = knownFile(args) ?? (await aliases.resolveReferenced(bundler, args));
    if (file === undefined) return resolveOnDisk(bundler, args, context);
    const relative = relativeTo(root, file);
    return generated.has(relative)
      ? external(args, context.compiledFile(relative))
      : { path: fileSystem.realPath(file) };
  };
  return {
    name: "agentc-package",
    setup(bundler): void {
      bundler.onResolve({ filter: /./ }, (args) =>
        args.pluginData === SECOND_LOOK ? undefined : resolve(bundler, args),
      );
      bundler.onLoad({ filter: /./, namespace: ENTRY }, ({ path: file }) => ({
        contents: `export { ${[...(exported.get(file) ?? [])].join(", ")} } from ${JSON.stringify(`./${file}`)};`,
      }));
      bundler.onLoad({ filter: /./, namespace: REQUIRED }, ({ path: specifier }) => ({
        contents: `module.exports = require(${JSON.stringify(specifier)}).value;`,
      }));
      bundler.onLoad({ filter: /./, namespace: LOADED }, ({ path: specifier }) => ({
        // An application's bundler may make CommonJS of this, where `import.meta` is empty.
        contents: `import { createRequire } from "node:module";
export const value = createRequire(import.meta.url ?? __filename)(${JSON.stringify(specifier)});`,
      }));
      bundler.onLoad({ filter: TEXT_FILE, namespace: "file" }, ({ path: file }) => load(file, context));
    },
  };
}

function external({ kind }: OnResolveArgs, specifier: string): OnResolveResult {
  return kind === "require-call" ? { namespace: REQUIRED, path: specifier } : { path: specifier, external: true };
}

/**
 * A package stays an import, installed or not, so that installing it changes no output. A tsconfig path or a linked
 * workspace package is local code, which nobody could install beside the package, so it is compiled in.
 */
async function resolveOnDisk(
  bundler: PluginBuild,
  args: OnResolveArgs,
  { root, fileSystem, packages }: PluginContext,
): Promise<OnResolveResult | undefined> {
  const { path: specifier, kind, importer, resolveDir } = args;
  const name = packageName(specifier);
  if (name === undefined) {
    // The file may not exist yet, and its arrival should start a build.
    const target = path.resolve(resolveDir, specifier).replace(/\.js$/, "");
    const candidates = EXTENSIONS.flatMap((end) => [target + end, path.join(target, `index${end}`)]);
    if (specifier.startsWith(".")) [target, ...candidates].some((file) => fileSystem.kind(file) === "file");
    return undefined;
  }
  // The runtime is shared with the application, even where a link or a tsconfig path leads to its source.
  const found =
    name === "@agentc/core"
      ? ""
      : (await bundler.resolve(specifier, { kind, importer, resolveDir, pluginData: SECOND_LOOK })).path;
  if (found !== "" && !relativeTo(root, found).split("/").includes("node_modules")) return undefined;
  packages.add(name, importer);
  return external(args, packages.specifierForNode(specifier, found));
}

/** Reads a local file with line feeds alone, so that a checkout on Windows gives the same output. */
function load(file: string, { root, fileSystem, reporter }: PluginContext): OnLoadResult | undefined {
  const content = fileSystem.read(file);
  if (content === undefined) return undefined;
  // esbuild reads these by itself.
  foldersAbove(file).some((folder) => fileSystem.kind(path.join(folder, TSCONFIG)));
  const contents = contentText(content).replaceAll("\r\n", "\n");
  const place = SCRIPT.test(file) && USES_OWN_PATH.exec(contents);
  if (place) {
    const at = new Source(relativeTo(root, file), contents).span(place.index, place.index + place[0].length);
    const message = "In the package this code is in another folder, without the files that are beside it here.";
    reporter.report("incomplete-package", at, message, {
      hint: "Import a JSON or .txt file to have it compiled in, or take the path from the environment.",
    });
  }
  return { contents, loader: "default" };
}
