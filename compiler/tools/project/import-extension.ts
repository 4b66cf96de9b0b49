// Chooses the ending of generated imports from the tsconfig.json in a project's root.
import path from "node:path";
import type { TsConfigJson } from "get-tsconfig";
import { describeError } from "../../../runtime/support/unknown.js";
import type { CheckResult } from "../../compile.js";
import { diagnostic } from "../../diagnostics/reporter.js";
import { wholeFile } from "../../diagnostics/source.js";
import { CONFIG_FILE, type ImportExtension, TSCONFIG } from "../../model/paths.js";
import type { FileSystem } from "../../model/source-tree.js";

type Outcome = Omit<CheckResult, "dependencies">;

/** Gives a project that sets no `importExtension` the one that suits its tsconfig.json, if it has one. */
export async function followTsconfig(checked: Outcome, root: string, fileSystem: FileSystem): Promise<Outcome> {
  const { project } = checked;
  const file = path.join(root, TSCONFIG);
  if (!project || project.importExtension || fileSystem.kind(file) !== "file") return checked;
  try {
    const { readTsconfig } = await import("./tsconfig.js");
    const { compilerOptions = {} } = readTsconfig(file, (read) => fileSystem.kind(read));
    return { ...checked, project: { ...project, importExtension: extensionFor(compilerOptions) } };
  } catch (error) {
    const message = `This file cannot be read, so generated imports end in \`.js\`. ${describeError(error)}`;
    const hint = `Fix it, install the package that it extends, or set \`importExtension\` in ${CONFIG_FILE}.`;
    const warning = diagnostic("unreadable-tsconfig", wholeFile(TSCONFIG), message, { hint });
    return { ...checked, diagnostics: [...checked.diagnostics, warning] };
  }
}

function extensionFor(options: TsConfigJson.CompilerOptions): ImportExtension {
  if (options.allowImportingTsExtensions || options.rewriteRelativeImportExtensions) return "ts";
  const resolution = options.moduleResolution?.toLowerCase();
  // Before TypeScript had `bundler`, a bundled application used Node's old resolution and emitted nothing.
  const isBundled = resolution === "bundler" || (options.noEmit && (resolution === "node" || resolution === "node10"));
  return isBundled ? "none" : "js";
}
