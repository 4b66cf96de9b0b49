// The packages that handlers import, with the version ranges that the project gives them.

import path from "node:path";
import { propertiesOf } from "../../../../runtime/support/unknown.js";
import type { Reporter } from "../../../diagnostics/reporter.js";
import { wholeFile } from "../../../diagnostics/source.js";
import { quote } from "../../../diagnostics/wording.js";
import { type Dependencies, peersOf } from "../../../emit/package.js";
import type { Project } from "../../../model/ir.js";
import { compareText } from "../../../model/paths.js";
import { contentText, type FileSystem, relativeTo } from "../../../model/source-tree.js";

const SECTIONS = ["dependencies", "optionalDependencies", "peerDependencies", "devDependencies"];

/** A range that is a path, and so means nothing from another folder. */
const LOCAL_RANGE = /^(file:|link:|portal:|\.{0,2}\/|~\/)/;

/** The package that a specifier leads into. Undefined for a path, and for an alias such as `@/lib` or `#db`. */
export function packageName(specifier: string): string | undefined {
  return /^(?:@\w[\w.-]*\/)?\w[\w.-]*(?=\/|$)/.exec(specifier)?.[0];
}

/** The folders that hold a file, the closest first. */
export function foldersAbove(file: string): string[] {
  const folder = path.dirname(file);
  return folder === file ? [] : [folder, ...foldersAbove(folder)];
}

export class ImportedPackages {
  readonly #root: string;
  readonly #fileSystem: FileSystem;
  /** The absolute paths of the files that import each package. */
  readonly #importers = new Map<string, Set<string>>();
  readonly #manifests = new Map<string, Readonly<Record<string, unknown>>>();

  constructor(root: string, fileSystem: FileSystem) {
    this.#root = root;
    this.#fileSystem = fileSystem;
  }

  add(name: string, importer: string): void {
    this.#importers.set(name, (this.#importers.get(name) ?? new Set<string>()).add(importer));
  }

  /** Each range comes from the closest package.json above an importer that has one. Warns of a package that none has. */
  ranges(project: Project, reporter: Reporter): Dependencies {
    const peers = peersOf(project);
    const imported = [...this.#importers].filter(([name]) => !Object.hasOwn(peers, name));
    return Object.fromEntries(
      imported.map(([name, files]) => {
        const importers = [...files].sort(compareText);
        const [range] = importers.flatMap(foldersAbove).flatMap((folder) => this.#declared(name, folder));
        if (range === undefined) {
          const at = wholeFile(relativeTo(this.#root, importers[0] ?? ""));
          const message = `This file imports ${quote(name)}, which no package.json lists, so the package takes any version.`;
          reporter.report("incomplete-package", at, message, { hint: `Add it: npm install ${name}` });
        }
        return [name, range === undefined || LOCAL_RANGE.test(range) ? "*" : range];
      }),
    );
  }

  /** Completes a path into a package that has no `exports`, such as `lodash/get`: bundlers take it, and Node does not. */
  specifierForNode(specifier: string, resolved: string): string {
    const name = packageName(specifier) ?? specifier;
    const file = resolved.replaceAll(path.sep, "/");
    const full = [`${specifier}.js`, `${specifier}/index.js`].find((one) => file.endsWith(`/node_modules/${one}`));
    if (name === specifier || full === undefined) return specifier;
    return "exports" in this.#manifest(file.slice(0, -full.length) + name) ? specifier : full;
  }

  #declared(name: string, folder: string): string[] {
    const manifest = this.#manifest(folder);
    return SECTIONS.map((section) => propertiesOf(manifest[section])[name]).filter(
      (range) => typeof range === "string",
    );
  }

  /** Empty when a folder has no package.json, or one that is not JSON, which esbuild reports. */
  #manifest(folder: string): Readonly<Record<string, unknown>> {
    const known = this.#manifests.get(folder);
    if (known) return known;
    const file = path.join(folder, "package.json");
    const content = this.#fileSystem.kind(file) === "file" ? this.#fileSystem.read(file) : undefined;
    const manifest = propertiesOf(parseJson(contentText(content ?? "")));
    this.#manifests.set(folder, manifest);
    return manifest;
  }
}

function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
