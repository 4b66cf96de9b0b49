// Loads large CommonJS files with V8's code cache, which is made by the user's own Node and kept in a private folder.
// Node's compile cache does less: Node 20 has none, and it leaves out every function that is compiled on its first call.
import fs from "node:fs";
import { createRequire, Module } from "node:module";
import os from "node:os";
import path from "node:path";
import { cachedDataVersionTag } from "node:v8";
import { Script } from "node:vm";
import { crc32 } from "node:zlib";
import { keepNewest, replaceFile, unlessFailing } from "../project/disk.js";

/** An entry holds the functions that have run so far, so an old one is saved again with those that have run since. */
const RENEWAL_MS = 10 * 60_000;

const MOST_ENTRIES = 40;
const CHECKSUM_BYTES = 4;

/**
 * The exports of a CommonJS file. Each `use` of it has an entry of its own, with the functions that it runs. A cache that
 * is missing, damaged or cannot be written only costs time.
 */
export function requireCached(file: string, use = ""): unknown {
  const require = createRequire(file);
  const known = require.cache[file];
  if (known) return known.exports;
  const module = new Module(file);
  const load = (id: string): unknown => importFor(id, require);
  compile(file, use).runInThisContext()(module.exports, load, module, file, path.dirname(file));
  require.cache[file] = Object.assign(module, { filename: file, loaded: true });
  return module.exports;
}

/** A bundle's import. Only acorn and TypeScript are large enough to cache. */
function importFor(id: string, require: NodeJS.Require): unknown {
  if (id === "acorn") return requireCached(require.resolve(id));
  if (id !== "ts-morph") return require(id);
  // The compiler uses only the TypeScript inside ts-morph. The rest would add half as much again to the time to load it.
  return { ts: requireCached(createRequire(require.resolve(id)).resolve("@ts-morph/common/dist/typescript.js")) };
}

function compile(file: string, use: string): Script {
  const source = fs.readFileSync(file);
  const folder = process.env.NODE_DISABLE_COMPILE_CACHE ? undefined : unlessFailing(privateFolder);
  // V8 compares only the length of the source. Its tag stands for its version, its flags and the processor's features.
  const name = [crc32(`${file} ${use} ${process.version}`), crc32(source), cachedDataVersionTag()].join("-");
  const entry = folder === undefined ? undefined : unlessFailing(() => readEntry(path.join(folder, name)));
  const script = new Script(`(function (exports, require, module, __filename, __dirname) {${source}\n})`, {
    filename: file,
    cachedData: entry?.data,
  });
  if (folder !== undefined && (!entry || entry.isOld || script.cachedDataRejected)) {
    process.on("exit", (code) => {
      if (code === 0) unlessFailing(() => writeEntry(folder, name, script.createCachedData()));
    });
  }
  return script;
}

/** An entry is run as code, so this is undefined unless only this user can write to it. */
function privateFolder(): string | undefined {
  // Windows has no user ids, and gives each user a temporary folder.
  const user = process.getuid?.();
  const folder = path.join(os.tmpdir(), `agentc-code-cache-${user ?? "user"}`);
  if (!fs.existsSync(folder)) fs.mkdirSync(folder, { mode: 0o700 });
  const stats = fs.lstatSync(folder);
  return stats.isDirectory() && (user === undefined || (stats.uid === user && !(stats.mode & 0o077)))
    ? folder
    : undefined;
}

/** V8 does not check an entry's bytes, and may crash on damaged ones. */
function readEntry(file: string): { data: Buffer; isOld: boolean } | undefined {
  const bytes = fs.readFileSync(file);
  const data = bytes.subarray(0, -CHECKSUM_BYTES);
  if (data.length === 0 || bytes.readUInt32LE(data.length) !== crc32(data)) return undefined;
  return { data, isOld: Date.now() - fs.statSync(file).mtimeMs > RENEWAL_MS };
}

function writeEntry(folder: string, name: string, data: Buffer): void {
  const bytes = Buffer.concat([data], data.length + CHECKSUM_BYTES);
  bytes.writeUInt32LE(crc32(data), data.length);
  replaceFile(path.join(folder, name), bytes);
  keepNewest(folder, MOST_ENTRIES);
}
