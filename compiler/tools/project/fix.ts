import path from "node:path";
import { applyEdits, compatibleFixes, type Fix, type TextEdit } from "../../diagnostics/fixes.js";
import type { Diagnostic } from "../../diagnostics/reporter.js";
import { append } from "../../model/groups.js";
import { updateFile } from "./disk.js";
import { FolderWorkspace } from "./folder-workspace.js";

/** One fix can bring to light a mistake that it hid. */
const MOST_ROUNDS = 10;

const withMark = new TextDecoder("utf-8", { ignoreBOM: true });

/** Applies every certain fix to the files on disk. Returns the mistakes that were put right, and how. */
export async function fixFolder(root: string): Promise<[Diagnostic, Fix][]> {
  const workspace = new FolderWorkspace(root);
  const fixed: [Diagnostic, Fix][] = [];
  const texts = new Map<string, string>();
  for (let round = 0; round < MOST_ROUNDS; round++) {
    const mistakes = new Map(
      (await workspace.check()).flatMap((found) =>
        (found.fixes ?? []).filter(({ isCertain }) => isCertain).map((fix) => [fix, found] as const),
      ),
    );
    if (mistakes.size === 0) break;
    const byFile = new Map<string, TextEdit[]>();
    for (const fix of compatibleFixes([...mistakes.keys()])) {
      const mistake = mistakes.get(fix);
      if (mistake) fixed.push([mistake, fix]);
      for (const edit of fix.edits) append(byFile, edit.file, edit);
    }
    for (const [file, edits] of byFile) {
      const content = workspace.tree.read(file) ?? "";
      const text = applyEdits(typeof content === "string" ? content : withMark.decode(content), edits);
      workspace.update(file, text);
      texts.set(file, text);
    }
  }
  for (const [file, text] of texts) updateFile(path.join(root, file), text);
  return fixed;
}
