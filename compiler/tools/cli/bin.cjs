#!/usr/bin/env node
// The executable. `build` and `check` run from one bundle with V8's code cache, since start-up is most of a small
// build. Every other command runs from ordinary modules, where `import()` can load the user's code.
const fs = require("node:fs");
const path = require("node:path");
const vm = require("node:vm");

const BUNDLE = path.join(__dirname, "bundle.cjs");
const CODE_CACHE = path.join(__dirname, "bundle.cache");

/** V8 ignores a cache that another version of it made, and compiles the bundle as usual. */
function loadBundle(cachedData) {
  const source = `(function (module, require) {${fs.readFileSync(BUNDLE, "utf8")}\n})`;
  const script = new vm.Script(source, { filename: BUNDLE, cachedData });
  const bundle = { exports: {} };
  script.runInThisContext()(bundle, require);
  return { main: bundle.exports.main, script };
}

async function run(args) {
  const isBundled = (args[0] === "build" || args[0] === "check") && !args.includes("--watch");
  const { main } = isBundled ? loadBundle(fs.readFileSync(CODE_CACHE)) : await import("./main.js");
  // A reader that has seen enough, such as `head`, closes the pipe.
  process.stdout.on("error", (error) => process.exit(error.code === "EPIPE" ? 0 : 2));
  process.exitCode = await main(args, require("../../../../package.json").version);
}

if (require.main === module) run(process.argv.slice(2));
else module.exports = { loadBundle, CODE_CACHE };
