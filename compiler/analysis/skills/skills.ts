// An agent's `skills`: the folders that its entries name, and the checks of those skills together.

import { posix } from "node:path";
import { wireName } from "../../../runtime/contract/names.js";
import { READ_SKILL, skillList } from "../../../runtime/features/skills/view.js";
import type { Reporter } from "../../diagnostics/reporter.js";
import { digits, nearest, plural, quote } from "../../diagnostics/wording.js";
import type { Agent, Skill } from "../../model/ir.js";
import { MAX_SKILL_LIST_CHARS } from "../../model/limits.js";
import { unlessEmpty } from "../../model/objects.js";
import { compareText, isWithin, resolvePath } from "../../model/paths.js";
import { type SkillFolder, skillFolders, skillsPath } from "../../model/skill-paths.js";
import { realPathOf, type SourceTree } from "../../model/source-tree.js";
import { itemsOf } from "../../syntax/declarations.js";
import type { ParsedFile } from "../../syntax/parse.js";
import type { Place } from "../../syntax/place.js";
import type { FunctionList } from "../functions/function-list.js";
import { isOutside, type LoadedSkill, loadSkill } from "./skill-folder.js";

/** A project's skills. Each folder is read once, however many agents name it. */
export class Skills {
  readonly #load: (folder: string) => LoadedSkill | undefined;
  /** The skills in and below a folder. Undefined stands for one with a reported mistake. */
  readonly #below: (entry: string) => readonly (LoadedSkill | undefined)[];
  readonly #tree: SourceTree;
  readonly #out: () => string;
  readonly #reporter: Reporter;

  constructor(tree: SourceTree, out: () => string, reporter: Reporter) {
    this.#tree = tree;
    this.#out = out;
    this.#reporter = reporter;
    this.#load = reporter.memo.cached((folder: string) => {
      const [found] = this.#foldersIn(folder);
      // A skill's mistakes are its own, whichever agent comes to it first.
      return found && reporter.checking(undefined, () => loadSkill(found.main, found.files, tree, reporter));
    });
    this.#below = reporter.memo.cached((entry: string) =>
      this.#foldersIn(entry).map(({ folder }) => {
        // Every link to a skill means the same one. Where another machine may have it elsewhere, the link's path stays.
        const real = realPathOf(tree, folder);
        return this.#load(isOutside(real) || real.split("/").includes("node_modules") ? folder : real);
      }),
    );
  }

  /** The skills of some agents and those in some more folders, once each. */
  used(agents: readonly Agent[], folders: readonly string[]): Skill[] {
    const skills = new Set([
      ...agents.flatMap(({ settings }) => settings.skills ?? []),
      ...folders.flatMap((folder) => this.#load(folder)?.skill ?? []),
    ]);
    return [...skills].sort((a, b) => compareText(a.name, b.name) || compareText(a.folder, b.folder));
  }

  /** One agent's, in the order of its entries. Undefined when it has none. */
  of({ data, place }: ParsedFile<"agent">, { members }: FunctionList): readonly Skill[] | undefined {
    const byName = new Map<string, LoadedSkill>();
    for (const [written, at] of itemsOf(data.skills, place.at("skills"))) {
      for (const loaded of this.#named(written, at)) {
        const earlier = byName.get(loaded.skill.name) ?? loaded;
        byName.set(loaded.skill.name, earlier);
        if (earlier.realFolder === loaded.realFolder) continue;
        this.#reporter.report("name-collision", at, `There are two skills named ${quote(loaded.skill.name)}.`, {
          hint: "Change the `name` of one, or list the folders that you want one by one.",
          related: [
            [earlier.namePlace, "one"],
            [loaded.namePlace, "the other"],
          ],
        });
      }
    }
    const skills = unlessEmpty(Array.from(byName.values(), ({ skill }) => skill));
    if (!skills) return undefined;
    const rival = members.find(({ callable }) => wireName(callable) === READ_SKILL);
    if (rival) {
      const message = `The name ${quote(READ_SKILL)} is reserved for a built-in tool in an agent that has skills.`;
      this.#reporter.report("reserved-name", rival.place, message, {
        hint: "Rename it, or give it a namespace.",
        related: [[place.at("skills").key, "the skills"]],
      });
    }
    const { length } = skillList(skills);
    if (length > MAX_SKILL_LIST_CHARS) {
      const message = `Listing ${plural(skills.length, "skill")} would take ${plural(length, "character")} of every prompt. The limit is ${digits(MAX_SKILL_LIST_CHARS)}.`;
      this.#reporter.report("limit-exceeded", place.at("skills").key, message, {
        hint: "Name only the folders that this agent needs, or share them out among child agents.",
      });
    }
    return skills;
  }

  #named(written: string, place: Place): LoadedSkill[] {
    const from = posix.dirname(place.source.path);
    const resolved = skillsPath(from, written);
    if (!("path" in resolved)) {
      this.#reporter.report("missing-file", place, `The path ${quote(written)} ${resolved.problem}.`, resolved);
      return [];
    }
    const found = this.#below(resolved.path);
    if (found.length === 0) {
      this.#reporter.report("missing-file", place, `There is no SKILL.md in or below ${quote(resolved.path)}.`, {
        hint: () => this.#hint(from, written),
      });
    }
    return found.filter((loaded) => loaded !== undefined);
  }

  #foldersIn(folder: string): SkillFolder[] {
    const out = this.#out();
    return skillFolders(this.#tree.list(folder).filter((path) => !isWithin(path, out)));
  }

  #hint(from: string, written: string): string {
    const foldersIn = (folder: string): string[] => this.#foldersIn(folder).map((one) => one.folder);
    const asWritten = (folder: string): string => posix.relative(`/${from}`, `/${folder}`);
    const fromRoot = resolvePath(".", written);
    const isAtRoot = "path" in fromRoot && foldersIn(fromRoot.path).length > 0;
    const above = resolvePath(from, posix.dirname(written));
    const near = ("path" in above ? foldersIn(above.path) : []).flatMap((folder) => [folder, posix.dirname(folder)]);
    const meant = isAtRoot
      ? asWritten(fromRoot.path)
      : (nearest(written.replace(/^\.\//, ""), near.map(asWritten)) ??
        near.map(asWritten).find((folder) => posix.basename(folder) === written));
    return meant
      ? `Did you mean ${quote(meant.replace(/^(?!\.\.\/)/, "./"))}? The path is relative to this file.`
      : "Give the path of a skill's folder, or of a folder of them, relative to this file. Hidden folders are not searched: name one itself.";
  }
}
