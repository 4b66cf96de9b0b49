// The `paths` of tsconfig.json files, for the imports that esbuild cannot follow by itself.

import path from "node:path";
import type { OnResolveArgs, PluginBuild } from "esbuild";
import { createFilesMatcher, createPathsMatcher, type TsConfigResult } from "get-tsconfig";
import { type ConfigReader, owningConfig } from "../../handlers/project-references.js";
import { TSCONFIG } from "../../model/paths.js";
import { OWN_PACKAGE, SECOND_LOOK } from "./bundling.js";
import { findUpward } from "./disk.js";
import { readTsconfig } from "./tsconfig.js";

interface Config {
  readonly references: readonly string[];
  includes(file: string): unknown;
  readonly targetsOf: ((specifier: string) => string[]) | null;
}

/** Undefined for a broken one, which is left for esbuild to report. */
function readConfig(file: string, onRead?: (file: string) => unknown): Config | undefined {
  try {
    const found: TsConfigResult = { path: file, config: readTsconfig(file, onRead) };
    const references = (found.config.references ?? []).map((reference) => {
      const target = path.resolve(path.dirname(file), reference.path);
      return target.endsWith(".json") ? target : path.join(target, TSCONFIG);
    });
    return { references, includes: createFilesMatcher(found), targetsOf: createPathsMatcher(found) };
  } catch {
    return undefined;
  }
}

/** The aliases that apply to each file of one bundle. */
export class PathAliases {
  readonly #root: string;
  readonly #onRead: ((file: string) => unknown) | undefined;
  readonly #configs = new Map<string, Config | undefined>();
  /** By folder. */
  readonly #closest = new Map<string, string | undefined>();
  readonly #reader: ConfigReader = {
    referencesOf: (config) => this.#config(config)?.references ?? [],
    includes: (config, file) => Boolean(this.#config(config)?.includes(file)),
  };

  /** `onRead` hears of each tsconfig.json before it is read. */
  constructor(root: string, onRead?: (file: string) => unknown) {
    this.#root = root;
    this.#onRead = onRead;
  }

  /** The absolute paths that a specifier may stand for, whether or not they exist. */
  targetsOf(specifier: string, importer: string): string[] {
    const { owning } = this.#configsOf(importer);
    return (owning && this.#config(owning)?.targetsOf?.(specifier)) || [];
  }

  /** The user's file behind an alias of a referenced project. esbuild knows only those of the closest tsconfig.json. */
  async resolveReferenced(bundler: PluginBuild, args: OnResolveArgs): Promise<string | undefined> {
    const { path: specifier, importer, kind, resolveDir, pluginData } = args;
    if (pluginData === SECOND_LOOK || specifier.startsWith(".") || OWN_PACKAGE.test(specifier)) return undefined;
    const { closest, owning } = this.#configsOf(importer);
    for (const target of owning === closest ? [] : this.targetsOf(specifier, importer)) {
      const { path: file } = await bundler.resolve(target, { kind, importer, resolveDir, pluginData: SECOND_LOOK });
      if (path.isAbsolute(file) && !file.split(path.sep).includes("node_modules")) return file;
    }
    return undefined;
  }

  #configsOf(importer: string): Record<"closest" | "owning", string | undefined> {
    const file = path.resolve(this.#root, importer);
    const folder = path.dirname(file);
    if (!this.#closest.has(folder)) {
      const found = findUpward(folder, TSCONFIG);
      this.#closest.set(folder, found && path.join(found, TSCONFIG));
    }
    const closest = this.#closest.get(folder);
    return { closest, owning: closest && owningConfig(closest, file, this.#reader) };
  }

  #config(file: string): Config | undefined {
    if (!this.#configs.has(file)) {
      this.#onRead?.(file);
      this.#configs.set(file, readConfig(file, this.#onRead));
    }
    return this.#configs.get(file);
  }
}
