// An OpenAPI document across its files: its version, its references, and where each of its parts is written.

import { isObject, type JsonObject } from "../../../../runtime/contract/json.js";
import { resolveReference } from "../../../../runtime/schema/structure.js";
import type { Code } from "../../../diagnostics/codes.js";
import { Reporter } from "../../../diagnostics/reporter.js";
import { type Locatable, wholeFile } from "../../../diagnostics/source.js";
import { quote } from "../../../diagnostics/wording.js";
import { Place } from "../../../syntax/place.js";
import { isUrl, referencedPath, type SpecFile, specSource } from "../../../syntax/spec-files.js";
import { PastLimit } from "../../../syntax/yaml.js";

/** Finding a position takes the YAML parser, which needs about a second for this much. A larger file is only named. */
const MOST_BYTES_LOCATED = 2 ** 21;

const NO_URLS = "A build follows no URL. Save that file in the project, and refer to it by a relative path.";

/** A mistake in a document, at the `key` of the object `node`. */
export class SpecError extends Error {
  readonly node: object | undefined;
  readonly key: string | undefined;
  readonly hint: string;
  readonly code: Code;

  constructor(message: string, [node, key]: readonly [object?, string?], hint: string, code: Code = "invalid-spec") {
    super(message);
    this.node = node;
    this.key = key;
    this.hint = hint;
    this.code = code;
  }
}

/** Each object and list in some data, with its parent and its key there. */
function* nodesOf(data: unknown): Generator<readonly [node: object, parent?: object, key?: string]> {
  const pending: (readonly [object, object?, string?])[] = typeof data === "object" && data ? [[data]] : [];
  for (let next = pending.pop(); next; next = pending.pop()) {
    yield next;
    for (const [key, part] of Object.entries(next[0]))
      if (typeof part === "object" && part) pending.push([part, next[0], key]);
  }
}

export class SpecDocument {
  readonly path: string;
  readonly #files: ReadonlyMap<string, SpecFile>;
  readonly #reporter: Reporter;
  /** The file of each reference that is not in the main one. */
  readonly #homes = new Map<object, string>();
  readonly #opened = new Set<string>();
  readonly #targets = new Map<object, JsonObject | boolean>();
  readonly #checked = new Set<object>();
  /** Where each object is written. It is built when the first mistake needs a position. */
  #places: Map<object | undefined, Place> | undefined;

  constructor(path: string, files: ReadonlyMap<string, SpecFile>, reporter: Reporter) {
    this.path = path;
    this.#files = files;
    this.#reporter = reporter;
    this.#opened.add(path);
  }

  /** A cache key that changes with the content of any of its files. */
  get digest(): string {
    const paths = new Set([this.path]);
    for (const path of paths) for (const other of this.#files.get(path)?.references ?? []) paths.add(other);
    return Array.from(paths, (path) => `${path} ${this.#files.get(path)?.digest ?? "missing"}`).join("\n");
  }

  /** The main file's data. It throws unless that is OpenAPI 3.0, 3.1 or 3.2. */
  root(): JsonObject {
    const root = this.#files.get(this.path)?.data();
    if (isObject(root) && root.swagger !== undefined) {
      const hint = "Convert it first, for example with `npx swagger2openapi`.";
      throw new SpecError("This is Swagger 2, and only OpenAPI 3.0 to 3.2 are read.", [root, "swagger"], hint);
    }
    if (!isObject(root) || root.openapi === undefined) {
      const hint = "An OpenAPI document starts with a line such as `openapi: 3.1.0`.";
      throw new SpecError("This is not an OpenAPI document: it has no key `openapi`.", [], hint);
    }
    const version = versionOf(root);
    if (!/^3\.[012](\.|$)/.test(version)) {
      const message = `This is OpenAPI ${quote(version)}, and only 3.0 to 3.2 are read.`;
      throw new SpecError(message, [root, "openapi"], "Export the document as OpenAPI 3.1.");
    }
    if (root.paths === undefined && (version.startsWith("3.0") || !(root.webhooks ?? root.components)))
      throw new SpecError("This document has no `paths`.", [root, "openapi"], "Its operations go under `paths`.");
    return root;
  }

  /** The second number of its version, such as 1 for OpenAPI 3.1. */
  get minorVersion(): number {
    return Number(versionOf(this.root()).split(".")[1]);
  }

  /** What the `$ref` of an object leads to, which may be another reference. */
  target(holder: JsonObject): JsonObject | boolean {
    const target = this.#targets.get(holder) ?? this.#find(holder);
    this.#targets.set(holder, target);
    return target;
  }

  /** The object at a key, through any references. The keys beside a `$ref` replace those of its target. */
  object(parent: object, key: string, what: string): JsonObject {
    const seen = new Set<JsonObject>();
    let value: unknown = Reflect.get(parent, key);
    let beside: JsonObject = {};
    while (isObject(value) && typeof value.$ref === "string") {
      if (seen.has(value))
        throw new SpecError("This reference leads back to itself.", [value, "$ref"], `Point it at ${what}.`);
      seen.add(value);
      const { $ref: _reference, ...own } = value;
      beside = { ...own, ...beside };
      value = this.target(value);
    }
    if (!isObject(value)) throw new SpecError(`This must be ${what}.`, [parent, key], "Write it as keys and values.");
    return Object.keys(beside).length > 0 ? { ...value, ...beside } : value;
  }

  /** Throws for the first reference that leads nowhere, in a schema or in any that it uses. */
  checkReferences(schema: unknown, partsOf: (schema: JsonObject) => unknown[]): void {
    const reached = new Set([schema]);
    for (const part of reached) {
      if (!isObject(part) || this.#checked.has(part)) continue;
      if (typeof part.$ref === "string") reached.add(this.target(part));
      for (const inner of partsOf(part)) reached.add(inner);
    }
    for (const part of reached) if (isObject(part)) this.#checked.add(part);
  }

  locate({ node, key }: SpecError): Locatable {
    this.#places ??= this.#findPlaces();
    const place = this.#places.get(node);
    const home = (node && this.#homes.get(node)) ?? this.path;
    return {
      locate: () => {
        try {
          return (place ? (key === undefined ? place : place.at(segmentOf(node, key))) : wholeFile(home)).locate();
        } catch (error) {
          if (!(error instanceof PastLimit)) throw error;
          return wholeFile(home).locate();
        }
      },
    };
  }

  #findPlaces(): Map<object | undefined, Place> {
    const places = new Map<object | undefined, Place>();
    for (const file of this.#files.values()) {
      const source = file.content.length <= MOST_BYTES_LOCATED && specSource(file, new Reporter());
      if (!source) continue;
      for (const [node, parent, key = ""] of nodesOf(file.data()))
        places.set(node, places.get(parent)?.at(segmentOf(parent, key)) ?? Place.root(source));
    }
    return places;
  }

  #find(holder: JsonObject): JsonObject | boolean {
    const reference = String(holder.$ref);
    const refuse = (problem: string, hint: string, code?: Code): SpecError =>
      new SpecError(`The reference ${quote(reference)} ${problem}.`, [holder, "$ref"], hint, code);
    if (isUrl(reference)) throw refuse("is a URL", NO_URLS);
    const resolved = referencedPath(this.#homes.get(holder) ?? this.path, reference);
    if (!("path" in resolved)) throw refuse(resolved.problem, resolved.hint, "missing-file");
    const file = this.#files.get(resolved.path);
    if (!file) throw refuse("names a file that is not there", "The path is relative to this file.", "missing-file");
    for (const found of file.diagnostics) this.#reporter.add(found);
    if (file.diagnostics.length > 0) throw refuse("names a file that cannot be read", "Mend that file first.");
    if (!this.#opened.has(file.path)) {
      this.#opened.add(file.path);
      for (const [node] of nodesOf(file.data())) if ("$ref" in node) this.#homes.set(node, file.path);
    }
    const target = atPointer(file.data(), reference.includes("#") ? reference.slice(reference.indexOf("#")) : "#");
    if (typeof target === "boolean" || isObject(target)) return target;
    throw refuse("leads nowhere", `${quote(file.path)} has nothing at that place. Case matters.`);
  }
}

function versionOf({ openapi }: JsonObject): string {
  // Without quotes, YAML reads 3.0 as the number 3.
  return openapi === 3 ? "3.0" : String(openapi);
}

function segmentOf(parent: object | undefined, key: string): string | number {
  return Array.isArray(parent) ? Number(key) : key;
}

function atPointer(data: unknown, pointer: string): unknown {
  try {
    return isObject(data) ? resolveReference(pointer.replace(/^#\/$/, "#"), data) : undefined;
  } catch {
    // Its percent-encoding is malformed.
    return undefined;
  }
}
