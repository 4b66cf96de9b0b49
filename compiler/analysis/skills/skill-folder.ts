// One skill's folder: which of its files are compiled in, and which never are.

import { posix } from "node:path";
import { Reporter } from "../../diagnostics/reporter.js";
import { type Locatable, type Source, wholeFile } from "../../diagnostics/source.js";
import { digits, quote } from "../../diagnostics/wording.js";
import type { Skill } from "../../model/ir.js";
import { MAX_FILE_BYTES, MAX_SKILL_BYTES, MAX_SKILL_FILE_BYTES, MAX_SKILL_FILES } from "../../model/limits.js";
import { defined, unlessEmpty } from "../../model/objects.js";
import { isWithin } from "../../model/paths.js";
import { type FileContent, isIgnoredName, realPathOf, type SourceTree } from "../../model/source-tree.js";
import { decode } from "../../syntax/decode.js";
import { readSkillFile } from "../../syntax/skill-file.js";

export interface LoadedSkill {
  readonly skill: Skill;
  readonly namePlace: Locatable;
  readonly realFolder: string;
}

/** The usual names of files that hold credentials. */
const SECRET_FILE =
  /\.(?:env|env\.local|pem|key|p12|pfx|jks|keystore|tfvars|tfstate)$|^id_(?:rsa|dsa|ecdsa|ed25519)$|^(?:credentials|env\.local)$|^(?:credentials|secrets?|.*api[-_]?keys?|token|passwords?|client_secret.*|service[-_]account.*)\.(?:json|ya?ml|toml|ini|txt)$|[-_](?:key|token)\.txt$/i;

/** A private key with its body, in a file of its own or in a JSON string. A manual that shows only the first line passes. */
const PRIVATE_KEY = /-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----(?:\s|\\[rn]){1,40}[A-Za-z0-9+/]{40}/;

/** Files that are surely meant as text, so that another encoding is a mistake and not a sign of a binary file. */
const TEXT_FILE = /\.(?:md|mdx|txt|csv|tsv|json|ya?ml|xml|html|py|sh|ps1|sql)$/i;

/** A file with a NUL among this many bytes is binary, as it is to git. */
const SNIFFED_BYTES = 8_000;

const megabytes = (bytes: number): string => `${bytes / 1024 / 1024} MB`;

/** Whether a real path lies outside the project, on Windows perhaps on another drive. */
export function isOutside(real: string): boolean {
  return isWithin(real, "..") || /^\/|^[a-z]:/i.test(real);
}

/** Why a file must stay out, going by its path and by where its links lead. */
function pathProblem(tree: SourceTree, path: string, realFolder: string): string | undefined {
  const real = realPathOf(tree, path);
  if ([path, real].some((one) => SECRET_FILE.test(posix.basename(one)))) return "is named like a file of credentials";
  const steps = real.split("/");
  const folderSteps = realFolder.split("/");
  if (!isWithin(real, realFolder) && isOutside(real)) return "is a link that leads out of the project";
  // The skills may themselves lie in a hidden folder, such as .claude/skills.
  const shared = steps.findIndex((step, index) => step !== folderSteps[index]);
  return steps.slice(shared).some(isIgnoredName) ? "is a link to a hidden file" : undefined;
}

function isBinary(content: FileContent): boolean {
  const start = content.slice(0, SNIFFED_BYTES);
  return typeof start === "string" ? start.includes("\0") : start.includes(0);
}

/** A file's text. Undefined when it must be left out, which has been reported. */
function textOf(path: string, content: FileContent, reporter: Reporter): Source | "binary" | undefined {
  if (isBinary(content)) return "binary";
  const source = decode(path, content, new Reporter());
  if (!source && content.length <= MAX_FILE_BYTES) return "binary";
  if (!source || content.length > MAX_SKILL_FILE_BYTES) {
    reportTooLarge(path, reporter);
    return undefined;
  }
  if (!PRIVATE_KEY.test(source.text)) return source;
  reportOmitted(path, "holds a private key", reporter);
  return undefined;
}

function reportTooLarge(path: string, reporter: Reporter): void {
  const message = `This file of a skill is larger than ${megabytes(MAX_SKILL_FILE_BYTES)}.`;
  reporter.report("limit-exceeded", wholeFile(path), message, {
    hint: "A skill's text is compiled into the agent. Split the file, or move it out and serve it through a function.",
  });
}

function reportOmitted(path: string, problem: string, reporter: Reporter, hint?: string): void {
  reporter.report("omitted-file", wholeFile(path), `This file ${problem}, so it is left out of its skill.`, {
    hint:
      hint ?? "Move it out of the skill's folder. If the model should read it, put a plain copy without secrets there.",
  });
}

/** Reads the skill whose SKILL.md is `main`. `paths` are all the files in its folder. Undefined after a mistake. */
export function loadSkill(
  main: string,
  paths: readonly string[],
  tree: SourceTree,
  reporter: Reporter,
): LoadedSkill | undefined {
  const folder = posix.dirname(main);
  const realFolder = realPathOf(tree, folder);
  const refuse = (excess: string): undefined => {
    reporter.report("limit-exceeded", wholeFile(main), `The skill in ${quote(folder)} has more than ${excess}.`, {
      hint: "A skill's text is compiled into the agent. Move out of its folder what the model need not read.",
    });
  };
  if (paths.length > MAX_SKILL_FILES) return refuse(`${digits(MAX_SKILL_FILES)} files`);
  const head = readHead(main, realFolder, tree, reporter);
  if (!head) return undefined;
  const { namePlace, ...fields } = head;
  const files: Skill["files"][number][] = [];
  const binaryFiles: string[] = [];
  let size = head.instructions.length;
  for (const path of paths.filter((one) => one !== main)) {
    const problem = pathProblem(tree, path, realFolder);
    if (problem) reportOmitted(path, problem, reporter);
    const content = problem ? undefined : tree.read(path);
    const source = content === undefined ? undefined : textOf(path, content, reporter);
    const inner = folder === "." ? path : path.slice(folder.length + 1);
    if (source === "binary") {
      if (TEXT_FILE.test(path)) reportOmitted(path, "is not UTF-8 text", reporter, "Save it again as UTF-8.");
      binaryFiles.push(inner);
    } else if (source) {
      files.push({ path: inner, text: source.text });
      size += content?.length ?? 0;
      if (size > MAX_SKILL_BYTES) return refuse(`${megabytes(MAX_SKILL_BYTES)} of text`);
    }
  }
  const folderName = folder === "." || posix.basename(folder) === head.name ? undefined : posix.basename(folder);
  return {
    skill: defined({ folder, ...fields, folderName, files, binaryFiles: unlessEmpty(binaryFiles) }),
    namePlace,
    realFolder,
  };
}

/** SKILL.md itself, which cannot be left out: what would leave another file out is an error here. */
function readHead(
  main: string,
  realFolder: string,
  tree: SourceTree,
  reporter: Reporter,
): ReturnType<typeof readSkillFile> {
  const refuse = (problem: string): undefined => {
    reporter.report("invalid-skill", wholeFile(main), `This file ${problem}.`, {
      hint: "Put a plain copy without secrets in its place.",
    });
  };
  const problem = pathProblem(tree, main, realFolder);
  if (problem) return refuse(problem);
  const content = tree.read(main) ?? "";
  if (content.length > MAX_SKILL_FILE_BYTES && !isBinary(content)) {
    reportTooLarge(main, reporter);
    return undefined;
  }
  const source = decode(main, content, reporter);
  if (source && PRIVATE_KEY.test(source.text)) return refuse("holds a private key");
  return source && readSkillFile(source, reporter);
}
