import type { SkillDefinition } from "../../contract/definition.js";
import { asText, clip, nearestName } from "../../support/text.js";
import { answerWith, checkedBuiltIn, type Feature } from "../registry.js";
import { READ_SKILL, skillsView } from "./view.js";

/** The room for a list of names or paths in a result. */
const LIST_CHARS = 4_000;
/** No name or path is longer, so the rest of what a model wrote is not searched for. */
const LONGEST_PATH = 1_000;

/** A name without what models vary: case, and the separators between its words. */
function plain(name: string): string {
  return name
    .normalize()
    .toLowerCase()
    .replace(/[-_\s]|%20/g, "");
}

/** The steps of a path, which may come in quotes or as a Markdown link, and with backslashes or an anchor. */
function stepsOf(written: string): string[] {
  return clip(written, LONGEST_PATH)
    .trim()
    .replace(/^\[.*\]\((.*)\)$/, "$1")
    .replace(/^[`'"<@]+|[`'">]+$/g, "")
    .replace(/(\.\w+)#.*$/, "$1")
    .split(/[\\/]/)
    .filter((step) => step !== "" && step !== ".");
}

function listed(items: readonly string[]): string {
  let room = LIST_CHARS;
  const shown = items.filter((item) => {
    room -= item.length + 2;
    return room >= 0;
  });
  return shown.join(", ") + (shown.length < items.length ? `, and ${items.length - shown.length} more` : "");
}

/** The choices for an error, after the likeliest one. */
function choices(given: string, known: readonly string[]): string {
  const near = nearestName(clip(given, LONGEST_PATH), known);
  return `${near ? `Did you mean ${near}? ` : ""}There are: ${listed(known)}.`;
}

function skillNamed(all: readonly SkillDefinition[], name: string): SkillDefinition | undefined {
  // Skills refer to each other by folder, which may differ from the name.
  return (
    all.find((skill) => skill.name === name) ??
    all.find((skill) => plain(skill.name) === plain(name)) ??
    all.find(({ folderName }) => folderName !== undefined && plain(folderName) === plain(name))
  );
}

function instructionsOf({ instructions, files }: SkillDefinition): string {
  const list = files.length > 0 && `[Files that ${READ_SKILL} gives as file: ${listed(files.map(({ path }) => path))}]`;
  return [instructions || "This skill has no instructions beyond its description.", list].filter(Boolean).join("\n\n");
}

/** How models and skills write a skill's own folder, apart from its name: `{baseDir}`, `$SKILL_DIR`, `skills` and the like. */
const OWN_FOLDER = /^[{$<%~]|^skills?$|skill[-_]?(?:dir|root|path)/i;

/** The paths that some steps may stand for: with folders too many in front or too few, or without the extension. */
function matchingPaths(skill: SkillDefinition, paths: readonly string[], steps: readonly string[]): string[] {
  const given = steps.join("/");
  if (paths.includes(given)) return [given];
  const start = steps.findLastIndex(
    (step, index) => index < steps.length - 1 && (OWN_FOLDER.test(step) || skillNamed([skill], step)),
  );
  const keyed = paths.map((path) => ({ path, key: `/${plain(path)}` }));
  for (const wanted of [given, steps.slice(start + 1).join("/")].map((path) => `/${plain(path)}`)) {
    const same = keyed.filter(({ key }) => key === wanted);
    const near = keyed.filter(({ key }) => key.endsWith(wanted) || key.replace(/\.\w+$/, "").endsWith(wanted));
    if (near.length > 0) return (same.length > 0 ? same : near).map(({ path }) => path);
  }
  return [];
}

const INSTRUCTIONS_FILE = "SKILL.md";

function readFile(all: readonly SkillDefinition[], skill: SkillDefinition, steps: readonly string[]): string {
  const up = steps.lastIndexOf("..");
  const neighbour = up >= 0 && skillNamed(all, steps[up + 1] ?? "");
  if (neighbour) return readFile(all, neighbour, steps.slice(up + 2));
  if (steps.length === 0) return instructionsOf(skill);
  const { name, files, binaryFiles = [] } = skill;
  const paths = [INSTRUCTIONS_FILE, ...files.map(({ path }) => path)];
  // A skill's files link to each other as `../shared/api.md`.
  const found = matchingPaths(skill, [...paths, ...binaryFiles], steps.slice(up + 1));
  if (found.length > 1) throw new Error(`Several files fit. Give one of: ${listed(found)}.`);
  const [path] = found;
  if (path === INSTRUCTIONS_FILE) return instructionsOf(skill);
  const file = files.find((one) => one.path === path);
  if (file) return file.text || "This file is empty.";
  if (path !== undefined) throw new Error(`${path} is not text, so it cannot be read.`);
  const given = steps.join("/");
  if (skillNamed([skill], given)) return instructionsOf(skill);
  const inFolder = paths.filter((one) => plain(one).startsWith(`${plain(given)}/`));
  if (inFolder.length > 0) throw new Error(`That is a folder. Give one of: ${listed(inFolder)}.`);
  throw new Error(`The skill ${name} has no such file. ${choices(given, paths)}`);
}

function read(all: readonly SkillDefinition[], { name, file = "" }: { name: string; file?: string }): string {
  const exact = all.find((skill) => skill.name === name);
  // A model may give a whole path as the name, such as skills/pdf/forms.md.
  const steps = exact ? [name] : stepsOf(name);
  const at = steps.findIndex((step) => skillNamed(all, step));
  const skill = skillNamed(all, steps[at] ?? "");
  if (!skill) {
    const names = all.map((one) => one.name);
    throw new Error(`There is no such skill. ${choices(name, names)}`);
  }
  const written = skill.files.find(({ path }) => path === file);
  return readFile(all, skill, written ? file.split("/") : file ? stepsOf(file) : steps.slice(at + 1));
}

/** Lets a model read an agent's skills, whose text the build has compiled in. It never touches a disk. */
export const skills: Feature = {
  ...skillsView,
  builtIns: {
    readSkill: checkedBuiltIn((request: { name: string; file?: string }, { toolbox }) =>
      answerWith(asText(read(toolbox.definition.skills ?? [], request))),
    ),
  },
};
