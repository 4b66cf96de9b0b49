import type { Reporter } from "../diagnostics/reporter.js";
import { quote } from "../diagnostics/wording.js";
import { isWithin } from "../model/paths.js";
import type { SourceTree } from "../model/source-tree.js";
import type { ParsedProject } from "../syntax/parse.js";
import { isScript, referencedFile, scriptSpellings } from "./files.js";
import { ExportScan } from "./functions/export-scan.js";

/** The root-relative path of the module that `bindings` names. What it exports is checked when a command loads it. */
export function resolveBindings(parsed: ParsedProject, tree: SourceTree, reporter: Reporter): string | undefined {
  const { bindings: written } = parsed.config.data;
  if (written === undefined) return undefined;
  const place = parsed.config.place.at("bindings");
  if (!isScript(written)) {
    reporter.report("invalid-value", place, "`bindings` names a TypeScript or JavaScript file.", {
      hint: "Write it as `./host.ts`, with its extension and no `#`. Its default export is used.",
    });
    return undefined;
  }
  const advice = " Start the module with `export default {};`.";
  const file = referencedFile(written, place, tree, reporter, scriptSpellings, advice)?.path;
  if (file === undefined) return undefined;
  if (isWithin(file, parsed.folders.out)) {
    reporter.report("invalid-value", place, `${quote(file)} is in the output folder.`, {
      hint: "The bindings are your own code. Keep them beside agentc.yaml, or among the agents.",
    });
  } else if (!new ExportScan(tree, reporter.memo).mayExport(file, "default")) {
    reporter.report("missing-export", place, `${quote(file)} has no default export.`, {
      hint: "Export each agent's options by its name: `export default { support: { functions } } satisfies Bindings;`",
    });
  }
  return file;
}
