// Builds dist/: one module and one declaration file for each source file, and a bundle for the fastest commands.
import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import fs from "node:fs";
import { createRequire } from "node:module";
import path from "node:path";
import { fileURLToPath } from "node:url";
import { getLibFiles } from "@ts-morph/common";
import { Ajv } from "ajv";
import standaloneCode from "ajv/dist/standalone/index.js";
import { build } from "esbuild";

process.chdir(path.dirname(fileURLToPath(import.meta.url)));
const require = createRequire(import.meta.url);
const packageFile = (name, file) => path.join(path.dirname(require.resolve(`${name}/package.json`)), file);

const CLI = "dist/compiler/tools/cli";
const PARSE_WORKER = "dist/compiler/tools/project/parse-worker";
const RUNTIME_LOADER = "dist/compiler/tools/project/execution/runtime.js";
const PAGE_PACKAGES = ["preact", "@dagrejs/dagre", "@dagrejs/graphlib"];
const BUNDLED_PACKAGES = ["yaml", "commander", "es-module-lexer", "get-tsconfig", "resolve-pkg-maps"];

function transpile() {
  fs.rmSync("dist", { recursive: true, force: true });
  execFileSync(process.execPath, [packageFile("typescript", "bin/tsc"), "-p", "tsconfig.build.json"], {
    stdio: "inherit",
  });
}

/** Puts Ajv's generated code in the place of the module that would compile the schemas on every run. */
async function precompileValidators() {
  const { AJV_OPTIONS, SCHEMAS } = await import("./dist/compiler/syntax/schemas/index.js");
  const ajv = new Ajv({ ...AJV_OPTIONS, inlineRefs: false, code: { source: true, esm: true } });
  const kinds = Object.keys(SCHEMAS);
  for (const kind of kinds) ajv.addSchema(SCHEMAS[kind], kind);
  // The suffix is there because no variable may be called `eval`.
  const contents = `${standaloneCode(ajv, Object.fromEntries(kinds.map((kind) => [`${kind}File`, kind])))}
    const validators = { ${kinds.map((kind) => `${kind}: ${kind}File`).join(", ")} };
    export const schemaErrors = (kind, data) => (validators[kind](data) ? [] : validators[kind].errors);`;
  const outfile = "dist/compiler/syntax/validators.js";
  await build({ stdin: { contents, resolveDir: "." }, bundle: true, format: "esm", minify: true, outfile });
}

/** Stores the index of each file of TypeScript's library, and puts a reader in the place of the module that makes them. */
async function indexStandardLibrary() {
  const folder = "dist/compiler/handlers/typescript";
  const { readLibraryFile } = await import(`./${folder}/library-files.js`);
  for (const { fileName } of getLibFiles())
    fs.writeFileSync(`${folder}/${fileName}.json`, JSON.stringify(readLibraryFile(fileName)));
  fs.copyFileSync("node_modules/typescript5/LICENSE.txt", `${folder}/LICENSE.txt`);
  // The path also holds from the commands' bundles.
  const reader = `import fs from "node:fs";
import path from "node:path";
export function readLibraryFile(name) {
  const file = path.join(import.meta.dirname, "../../handlers/typescript", name + ".json");
  return fs.existsSync(file) ? JSON.parse(fs.readFileSync(file, "utf8")) : undefined;
}
`;
  fs.writeFileSync(`${folder}/library-files.js`, reader);
}

/** Ties the entries of a project's build cache to exactly this code. */
function stampCache() {
  const hash = createHash("sha256");
  for (const file of fs.readdirSync("dist", { recursive: true }).sort())
    if (file.endsWith(".js")) hash.update(fs.readFileSync(path.join("dist", file)));
  const versions = [".", "yaml", "@ts-morph/common"].map((name) => require(`${name}/package.json`).version);
  const stamp = `${versions.join(" ")} ${hash.digest("hex")}`;
  const file = "dist/compiler/tools/project/disk-cache.js";
  const [before, after] = fs.readFileSync(file, "utf8").split('"unstamped"');
  if (after === undefined) throw new Error(`${file} has no place for its stamp.`);
  fs.writeFileSync(file, before + JSON.stringify(stamp) + after);
}

/**
 * Chooses what goes in a bundle for Node. `commands` are those that it holds. One that runs agents shares the runtime
 * with the project's code, so it must not have a copy.
 */
function bundleContents(commands, sharesRuntime) {
  const outside = (file) => ({ path: `./${path.relative(CLI, file).replaceAll(path.sep, "/")}`, external: true });
  return {
    name: "bundle-contents",
    setup(bundler) {
      bundler.onLoad({ filter: /./, namespace: "empty" }, () => ({ contents: "" }));
      bundler.onLoad({ filter: /./, namespace: "lazy" }, () => ({
        contents: 'module.exports = { get Parser() { return require("acorn").Parser; } };',
      }));
      bundler.onResolve({ filter: /./ }, ({ path: specifier, importer, resolveDir, kind }) => {
        // Only an expression that is more than a path needs acorn, so it loads on first use.
        if (specifier === "acorn" && kind === "import-statement") return { path: "-", namespace: "lazy" };
        // The package's build for Node reads an environment variable for every token.
        if (specifier === "yaml") return { path: packageFile("yaml", "browser/index.js"), sideEffects: false };
        // Commander needs this only for subcommands that are programs of their own, and it is slow to load.
        if (specifier === "node:child_process" && importer.includes(`${path.sep}commander${path.sep}`))
          return { path: "-", namespace: "empty" };
        if (!specifier.startsWith(".")) return { external: !BUNDLED_PACKAGES.includes(specifier) };
        const file = path.resolve(resolveDir, specifier);
        const isCommand = kind === "dynamic-import" && importer === path.resolve(CLI, "main.js");
        const isLeftOut = isCommand
          ? !commands.includes(path.basename(file, ".js"))
          : file === path.resolve(RUNTIME_LOADER) || (sharesRuntime && file.startsWith(path.resolve("dist/runtime")));
        return isLeftOut ? outside(file) : undefined;
      });
    },
  };
}

/** One CommonJS file, which Node loads much sooner than the modules in it. */
function bundleForNode(entry, outfile, commands = [], sharesRuntime = false) {
  return build({
    entryPoints: [`./${entry}`],
    outfile,
    bundle: true,
    platform: "node",
    target: "node20",
    // A script that is made from a code cache has no `import()`, so lazy imports become `require`.
    supported: { "dynamic-import": false },
    define: { "import.meta.dirname": "__dirname", "import.meta.filename": "__filename" },
    logOverride: { "empty-import-meta": "error" },
    minifyWhitespace: true,
    minifySyntax: true,
    lineLimit: 500,
    plugins: [bundleContents(commands, sharesRuntime)],
  });
}

function bundleCommands() {
  const { compile, execute } = require("./compiler/tools/cli/bundles.json");
  return Promise.all([
    bundleForNode(`${CLI}/main.js`, `${CLI}/compile.cjs`, compile),
    bundleForNode(`${CLI}/main.js`, `${CLI}/execute.cjs`, execute, true),
    bundleForNode(`${PARSE_WORKER}.js`, `${PARSE_WORKER}.cjs`),
  ]);
}

/** The page of `agentc dev`, with its libraries inside. */
async function bundleConsole() {
  const folder = "compiler/tools/console/page";
  await build({
    entryPoints: ["index.html", "icon.svg", "main.tsx", "styles/page.css"].map((file) => `${folder}/${file}`),
    outdir: `dist/${folder}`,
    entryNames: "[name]",
    loader: { ".html": "copy", ".svg": "copy" },
    bundle: true,
    format: "esm",
    target: "es2022",
    minify: true,
    lineLimit: 500,
  });
  writeLicences(`dist/${folder}`, PAGE_PACKAGES);
}

/** The VS Code extension, as a folder that the editor installs or `vsce` packs. */
async function bundleExtension() {
  const [folder, out] = ["compiler/tools/lsp/vscode", "dist/vscode"];
  const { metafile } = await build({
    entryPoints: [`${folder}/extension.ts`],
    outfile: `${out}/extension.cjs`,
    bundle: true,
    platform: "node",
    external: ["vscode"],
    minify: true,
    lineLimit: 500,
    metafile: true,
  });
  for (const file of ["package.json", "README.md"]) fs.copyFileSync(`${folder}/${file}`, `${out}/${file}`);
  const packages = Object.keys(metafile.inputs).flatMap(
    (file) => /(?<=node_modules\/).*node_modules\/[^/]+|(?<=node_modules\/)[^/]+/.exec(file) ?? [],
  );
  writeLicences(out, new Set(packages));
}

function writeLicences(folder, packages) {
  const licence = (name) => {
    const file = fs.readdirSync(`node_modules/${name}`).find((one) => /^license/i.test(one));
    return `${name}\n\n${fs.readFileSync(`node_modules/${name}/${file}`, "utf8")}`;
  };
  fs.writeFileSync(`${folder}/LICENSES.txt`, Array.from(packages, licence).join("\n"));
}

/** The executable, with the little that it imports inside. */
async function bundleExecutable() {
  const outfile = `${CLI}/bin.cjs`;
  const stdin = { contents: fs.readFileSync("compiler/tools/cli/bin.cjs", "utf8"), resolveDir: CLI };
  fs.copyFileSync("compiler/tools/cli/bundles.json", `${CLI}/bundles.json`);
  await build({
    stdin,
    outfile,
    bundle: true,
    platform: "node",
    target: "node20",
    external: ["./main.js", "*/package.json"],
  });
  fs.chmodSync(outfile, 0o755);
}

transpile();
await Promise.all([precompileValidators(), indexStandardLibrary()]);
stampCache();
await Promise.all([bundleExecutable(), bundleCommands(), bundleConsole(), bundleExtension()]);
