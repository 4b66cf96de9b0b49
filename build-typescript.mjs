// For build.mjs: gives dist/ its own TypeScript, cut down to what reading handlers uses, and the indexed library.
// It loads in a third of the time of the whole, and users need not install it.
import fs from "node:fs";
import { createRequire } from "node:module";
import path from "node:path";
import { pathToFileURL } from "node:url";
import { getLibFiles, ts } from "@ts-morph/common";
import { build } from "esbuild";

const HANDLERS = "dist/compiler/handlers";
const FOLDER = `${HANDLERS}/typescript`;

/** This leads to FOLDER from the folder of the command line's bundle too. */
const filePath = (name) => `path.join(import.meta.dirname, "../../handlers/typescript", ${name})`;

const REPLACEMENTS = {
  "compiler.js": `import path from "node:path";
import { requireCached } from "../../tools/cli/code-cache.js";
export const ts = requireCached(${filePath('"typescript.cjs"')});
`,
  "library-files.js": `import fs from "node:fs";
import path from "node:path";
export function readLibraryFile(name) {
  const file = ${filePath('name + ".json"')};
  return fs.existsSync(file) ? JSON.parse(fs.readFileSync(file, "utf8")) : undefined;
}
`,
};

/** The members of `ts` that the handlers' code uses. */
function usedNames() {
  const names = new Set();
  const visit = (node) => {
    if (ts.isImportDeclaration(node) || ts.isExportDeclaration(node)) return;
    if (ts.isIdentifier(node) && node.text === "ts") {
      if (!ts.isPropertyAccessExpression(node.parent)) throw new Error(`Write ts.name in: ${node.parent.getText()}`);
      names.add(node.parent.name.text);
    }
    ts.forEachChild(node, visit);
  };
  for (const file of fs.readdirSync(HANDLERS, { recursive: true }).filter((name) => name.endsWith(".js")))
    visit(ts.createSourceFile(file, fs.readFileSync(path.join(HANDLERS, file), "utf8"), ts.ScriptTarget.Latest, true));
  return names;
}

/** The text between two marks. Throws when a new version of TypeScript lacks one. */
function between(text, before, after) {
  const start = text.indexOf(before);
  const end = text.indexOf(after, start);
  if (start < 0 || end < 0) throw new Error(`TypeScript's file has no ${before} followed by ${after}.`);
  return text.slice(start + before.length, end);
}

/** TypeScript's file has a table of all its exports, which keeps all its code alive, and then the compiler and the server. */
async function bundleCompiler() {
  const source = fs.readFileSync(createRequire(import.meta.url).resolve("@ts-morph/common/dist/typescript.js"), "utf8");
  const notice = `/*!${between(source, "/*!", "*/")}*/`;
  const table = between(source, "__export(typescript_exports, {", "});");
  const locals = new Map(Array.from(table.matchAll(/(\w+): \(\) => (\w+)/g), ([, name, local]) => [name, local]));
  const members = Array.from(usedNames(), (name) => `${name}: ${locals.get(name) ?? missing(name)}`);
  const code = between(source, "__toCommonJS(typescript_exports);", "// src/server/_namespaces/ts.ts")
    // Marked as pure, a namespace that nothing uses is dropped, and so are the editor's fixes and refactorings.
    .replace(/^var (\w+) = \{\};\n__export\(\1, /gm, "var $1 = /* @__PURE__ */ namespaceOf(")
    .replace(/^register(CodeFix|Refactor)\(/gm, "/* @__PURE__ */ $&");
  const contents = `${code}
    function namespaceOf(getters) {
      const namespace = {};
      for (const name in getters) Object.defineProperty(namespace, name, { get: getters[name], enumerable: true });
      return namespace;
    }
    module.exports = { ${members.join(", ")} };`;
  await build({
    stdin: { contents },
    outfile: `${FOLDER}/typescript.cjs`,
    banner: {
      js: `${notice}\n// Changed from the original: minified, and without what agentc does not use.\n"use strict";`,
    },
    // As in a browser, it then sets up no access to the disk.
    define: { process: "undefined", require: "undefined" },
    treeShaking: true,
    format: "cjs",
    minify: true,
    lineLimit: 500,
    logLevel: "error",
  });
}

function missing(name) {
  throw new Error(`TypeScript has no export ${name}.`);
}

async function indexLibrary() {
  const { readLibraryFile } = await import(pathToFileURL(`${FOLDER}/library-files.js`));
  for (const { fileName } of getLibFiles())
    fs.writeFileSync(`${FOLDER}/${fileName}.json`, JSON.stringify(readLibraryFile(fileName)));
}

export async function bundleTypeScript() {
  await Promise.all([bundleCompiler(), indexLibrary()]);
  fs.copyFileSync("node_modules/typescript5/LICENSE.txt", `${FOLDER}/LICENSE.txt`);
  fs.copyFileSync("node_modules/typescript5/ThirdPartyNoticeText.txt", `${FOLDER}/ThirdPartyNoticeText.txt`);
  for (const [file, code] of Object.entries(REPLACEMENTS)) fs.writeFileSync(`${FOLDER}/${file}`, code);
}
