import { Reporter } from "../../diagnostics/reporter.js";
import type { Project } from "../../model/ir.js";
import { compareText, isWithin } from "../../model/paths.js";
import type { SourceTree } from "../../model/source-tree.js";
import { parseConfig, sourceKind } from "../../syntax/parse-project.js";

/** The paths of a project's *.test.yaml, in order. */
export function testFiles(tree: SourceTree, { out }: Project): string[] {
  return tree
    .list(parseConfig(tree, new Reporter()).folders?.agents ?? ".")
    .filter((path) => sourceKind(path) === "test" && !isWithin(path, out))
    .sort(compareText);
}
