// Keeps the paths in a project's YAML right when files or folders move.

import { posix } from "node:path";
import { isWithin, resolvePath } from "../model/paths.js";
import { type Occurrence, type ProjectIndex, stemOf } from "./project-index.js";
import type { Move, Replacement } from "./rename.js";
import { spanOf, textOf } from "./yaml-tree.js";

/** A path that reads the same in every style of YAML scalar. */
const PLAIN_PATH = /^[\p{L}\p{N}_./@ -]+$/u;

/** The edits to make just before the moves: to paths that lead to what moves, and to those written in it. */
export function editsForMoves(index: ProjectIndex, moves: readonly Move[]): Replacement[] {
  const moved = (path: string): string => {
    const move = moves.find(({ from }) => isWithin(path, from));
    return move ? move.to + path.slice(move.from.length) : path;
  };
  const files = new Set([
    ...index.filesWith("").filter((file) => moved(file) !== file),
    ...moves.flatMap(({ from }) => index.filesWith(stemOf(from))),
  ]);
  return [...files].flatMap((file) => index.occurrences(file).flatMap((one) => editOfPath(one, moved) ?? []));
}

function editOfPath(occurrence: Occurrence, moved: (path: string) => string): Replacement | undefined {
  const { file, start, end, text: written, item, declarations } = occurrence;
  const [declared, resolved] = [declarations[0], resolvePath(posix.dirname(file), written)];
  if (declared?.kind !== "file" || !("path" in resolved)) return undefined;
  // As in an import, `.js` may stand for a TypeScript file.
  const isRespelt = declared.file === resolved.path.replace(/js$/, "ts") && declared.file !== resolved.path;
  const target = isRespelt ? moved(declared.file).replace(/ts$/, "js") : moved(resolved.path);
  const folder = posix.dirname(moved(file));
  if (posix.join(folder, written, ".") === target) return undefined;
  const text = posix.relative(`/${folder}`, `/${target}`).replace(/^(?!\.\.(\/|$))/, "./");
  if (PLAIN_PATH.test(text)) return { file, start, end, text };
  const whole = spanOf(item?.node);
  return whole && { file, ...whole, text: JSON.stringify(text + (textOf(item) ?? "").slice(written.length)) };
}
