// Plans a rename as edits of the name alone, so that comments and layout stay. The service then tries the plan out.

import { posix } from "node:path";
import { isMap } from "yaml";
import { TIERS } from "../../runtime/contract/tiers.js";
import { isAnything } from "../analysis/expressions/value-types.js";
import type { SymbolKind } from "../analysis/mentions.js";
import { errorFinder } from "../analysis/partial-model.js";
import { isName, NAME_RULE } from "../analysis/registry.js";
import type { Diagnostic } from "../diagnostics/reporter.js";
import { quote } from "../diagnostics/wording.js";
import { treeOf } from "../model/ir.js";
import { agentOfFile, sourceKind } from "../model/paths.js";
import { isIdentifier } from "../syntax/expression.js";
import { sourcePaths } from "../syntax/parse.js";
import type { Role, Word } from "./lexers.js";
import type { Family, FileSpan, Occurrence, ProjectIndex, YamlFile } from "./project-index.js";
import { wordsIn } from "./semantic-tokens.js";
import { allItems, childOf, spanOf, textOf, touches } from "./yaml-tree.js";

/** Why a rename cannot be made. Its message is for the user. */
export class RenameRefusal extends Error {}

export interface Replacement extends FileSpan {
  readonly text: string;
}

/** Of a file or a folder, by paths from the project's root. */
export interface Move {
  readonly from: string;
  readonly to: string;
}

export interface RenamePlan {
  readonly edits: readonly Replacement[];
  /** Files to move once they have been edited. */
  readonly moves: readonly Move[];
}

const FIXED: { readonly [Kind in SymbolKind]?: string } = {
  file: "Rename the file itself. In most editors, the paths that name it then follow.",
  handler: "Rename the export in its own file, and then here. The function's `name` need not match it.",
  server: "Models, the host and the lock file know its tools by this name.",
  tool: "The source that offers this tool decides its name.",
};

/** The name at an offset, if it is one that can be renamed. Throws a refusal otherwise. */
export function renameable(index: ProjectIndex, path: string, offset: number): Occurrence {
  const occurrence = index.at(path, offset);
  if (!occurrence) throw new RenameRefusal("There is no agent, type, function, field or step here to rename.");
  const { text, declarations } = occurrence;
  const isTier = declarations.some(({ kind }) => kind === "preset") && TIERS.includes(text);
  const reason =
    declarations.length === 0
      ? "It is built in, or no YAML file of this project declares it."
      : isTier
        ? "It is a tier, which agents use without naming it."
        : declarations.map(({ kind }) => FIXED[kind]).find(Boolean);
  if (reason) throw new RenameRefusal(`${quote(text)} cannot be renamed. ${reason}`);
  return occurrence;
}

/** The edits and moves that give a family of names a new one. Throws a refusal for a name that it cannot take. */
export function planRename(index: ProjectIndex, family: Family, name: string, canMoveFiles: boolean): RenamePlan {
  const { declarations, occurrences, isPinned } = family;
  const old = declarations[0]?.text ?? "";
  for (const { kind } of declarations) checkName(kind, name);
  if (isPinned) {
    throw new RenameRefusal(
      `${quote(old)} is passed by name to or from a field that no YAML file declares, such as a handler's or a tool's.`,
    );
  }
  const edits: Replacement[] = occurrences.map(({ file, start, end }) => ({ file, start, end, text: name }));
  const moves: Move[] = [];
  const { tree, model } = index.workspace;
  const isAgent = declarations.some(({ kind }) => kind === "agent");
  // A test or eval file with no `agent` key names its agent by its own name.
  for (const file of isAgent ? sourcePaths(tree, model.folders).filter((path) => agentOfFile(path) === old) : []) {
    const root = index.yaml(file)?.root;
    if (!root || childOf(root, "agent")) continue;
    const to = posix.join(posix.dirname(file), name + posix.basename(file).slice(old.length));
    const start = spanOf(root.children[0]?.key)?.start ?? 0;
    const indent = " ".repeat((index.source(file)?.positionAt(start).column ?? 1) - 1);
    const text = isMap(root.node) && root.node.flow ? `"agent": "${name}", ` : `agent: ${name}\n${indent}`;
    const isFree = tree.read(to) === undefined && to.toLowerCase() !== file.toLowerCase();
    if (canMoveFiles && isFree) moves.push({ from: file, to });
    else edits.push({ file, start, end: start, text });
  }
  return { edits, moves };
}

/** Refuses a name that would not stay one word wherever it stands. Other rules are checked when the plan is tried out. */
function checkName(kind: SymbolKind, name: string): void {
  const isIdentifierKind = kind === "field" || kind === "step" || kind === "item" || kind === "var" || kind === "type";
  const problem = isIdentifierKind
    ? !isIdentifier(name) && "Use letters, digits and `_`, starting with a letter, and not `true`, `false` or `null`."
    : kind === "preset" && TIERS.includes(name)
      ? "It is a tier, which other agents would then use."
      : !isName(name) && NAME_RULE;
  if (problem) throw new RenameRefusal(`${quote(name)} cannot be the new name. ${problem}`);
}

/** A mistake can hide uses of a name from the compiler. Refuses if any place that reads like one is not understood. */
export function refuseIfUnsure(index: ProjectIndex, name: string, errors: readonly Diagnostic[]): void {
  const [first] = errors;
  if (!first) return;
  const word = new RegExp(`(?<![\\w$])${name.replace(/\W/g, "\\$&")}(?![\\w$])`, "g");
  for (const file of index.filesWith(name)) {
    const source = index.source(file);
    const cause = errors.find((error) => error.file === file) ?? errorInTestedTree(index, file, errors);
    const understood = new Set(
      index
        .occurrences(file)
        .flatMap(({ start, declarations, type }) => (declarations.length > 0 || type ? start : [])),
    );
    const read = new Set(wordsIn(index, file).flatMap(({ start, role }) => (NAME_ROLES.includes(role) ? start : [])));
    for (const { index: start } of source?.text.matchAll(word) ?? []) {
      if (understood.has(start) || !(read.has(start) || (cause && mayBeName(index.yaml(file), start)))) continue;
      const where = `${file}:${source?.positionAt(start).line}`;
      throw new RenameRefusal(
        `${quote(name)} in ${where} may be a use that a mistake hides. First fix ${withPosition(cause ?? first)}`,
      );
    }
  }
}

/** Refuses if a name may be used where no type leads to it: as a key of a `json` value, or inside a text of an assertion. */
export function refuseIfUntyped(index: ProjectIndex, { declarations, occurrences }: Family, name: string): void {
  const isField = declarations.some(({ kind }) => kind === "field");
  const isCalled = declarations.some(({ kind }) => kind === "function" || kind === "module");
  const edited = new Set(occurrences.map(({ file }) => file));
  const { draft } = index.workspace.model;
  // Values and calls stay within a tree of agents. One of a shared file may be in any.
  const isShared = [...edited].some((file) => sourceKind(file) === "types" || sourceKind(file) === "module");
  const trees = [...draft.agents.values()]
    .map((root) => treeOf(draft, root))
    .filter((tree) => isShared || tree.some(({ file }) => edited.has(file)));
  const [roots, reached] = [trees.map(([root]) => root?.name), new Set(trees.flat().map(({ file }) => file))];
  for (const file of index.filesWith(name)) {
    const yaml = index.yaml(file);
    const isEval = yaml?.kind === "eval";
    if (isEval ? !roots.includes(testedBy(yaml, file)) : yaml?.kind === "agent" && !reached.has(file)) continue;
    const typed = index
      .occurrences(file)
      .filter(
        ({ text, declarations, type }) =>
          text === name && (declarations.length > 0 || (type && !isAnything(type.schema))),
      );
    const readsCalls = (at: number): boolean => wordsIn(index, file, at).some(({ text }) => text === "calls");
    const mayBeUse = ({ role, text, start }: Word): boolean =>
      isEval
        ? isCalled && role === "string" && text.split(/[^\w-]/).includes(name) && readsCalls(start)
        : isField && role === "member" && text === name;
    const untyped = wordsIn(index, file).find(
      (word) => mayBeUse(word) && !typed.some(({ start }) => touches(word, start)),
    );
    if (!untyped) continue;
    const where = `${file}:${index.source(file)?.positionAt(untyped.start).line}`;
    const what = isEval ? "is part of a text in an assertion" : "is read from a `json` value";
    throw new RenameRefusal(`${quote(name)} ${what} in ${where}, and may mean this one. Change that by hand first.`);
  }
}

const NAME_ROLES: readonly Role[] = ["name", "member", "field", "type"];

/** For a test or eval file, an error that may have cost its agents a function or a field. */
function errorInTestedTree(index: ProjectIndex, path: string, errors: readonly Diagnostic[]): Diagnostic | undefined {
  const yaml = index.yaml(path);
  if (yaml?.kind !== "test" && yaml?.kind !== "eval") return undefined;
  return errorFinder(index.workspace.model, errors)(testedBy(yaml, path));
}

function testedBy({ root }: YamlFile, path: string): string {
  return textOf(childOf(root, "agent")) ?? agentOfFile(path);
}

/** False for a word of plain text, and for a key of the file's schema. A line that could not be read may be anything. */
function mayBeName(yaml: YamlFile | undefined, offset: number): boolean {
  if (!yaml) return false;
  const items = allItems(yaml.root);
  const key = items.find((item) => touches(spanOf(item.key), offset));
  const item = key ?? items.find((one) => textOf(one) !== undefined && touches(spanOf(one.node), offset));
  const around = item?.parent && yaml.slots.get(item.parent);
  if (!item || !around) return true;
  return (key ? (around.keys ?? around.language) : yaml.slots.get(item)?.values) !== undefined;
}

/** The first error that `before` does not have too. Messages and positions change with the name, so they do not count. */
export function newError(before: readonly Diagnostic[], after: readonly Diagnostic[]): Diagnostic | undefined {
  const known = before.map(({ code }) => code);
  const added = after.filter(({ code }) => !known.includes(code) || known.splice(known.indexOf(code), 1).length === 0);
  // A name that is taken is the cause of whatever else comes with it.
  return added.find(({ code }) => code.endsWith("-collision")) ?? added[0];
}

export function withPosition({ file, line, message }: Diagnostic): string {
  return `${file}:${line}: ${message}`;
}

export function withReplacements(text: string, edits: readonly Replacement[]): string {
  return edits
    .toSorted((a, b) => b.start - a.start)
    .reduce((result, edit) => result.slice(0, edit.start) + edit.text + result.slice(edit.end), text);
}
