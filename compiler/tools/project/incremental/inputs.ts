import type { BuildCache } from "../../../model/build-cache.js";
import { compareText } from "../../../model/paths.js";
import { contentText, readingOnce, realPathOf, type SourceTree } from "../../../model/source-tree.js";

/** What a build asked of its sources: a method of `SourceTree`, a space and a path. */
export type Question = `${"read" | "list" | "listWithoutLinks" | "realPath"} ${string}`;

/** Each question with a digest of its answer. */
export type Answers = readonly (readonly [question: Question, digest: string])[];

/** The sources of one build: what was asked of them, and whether an earlier build's answers still hold. */
export class Inputs {
  /** It reads each file once, so a digest is of the content that was compiled, even if the file is saved meanwhile. */
  readonly tree: SourceTree;
  readonly #sources: SourceTree;
  readonly #digest: BuildCache["digest"];
  readonly #answers = new Map<Question, string>();
  readonly #asked = new Map<string | undefined, Set<Question>>();

  constructor(sources: SourceTree, digest: BuildCache["digest"]) {
    this.tree = readingOnce(sources);
    this.#sources = sources;
    this.#digest = digest;
  }

  /** A tree that notes each question, for one agent's file or for the whole project. */
  observe(tree: SourceTree, agentFile?: string): SourceTree {
    const note = (question: Question): unknown =>
      this.#asked.set(agentFile, (this.#asked.get(agentFile) ?? new Set<Question>()).add(question));
    return {
      read(path) {
        note(`read ${path}`);
        return tree.read(path);
      },
      list(folder, how) {
        note(`${how?.skipLinks ? "listWithoutLinks" : "list"} ${folder}`);
        return tree.list(folder, how);
      },
      realPath(path) {
        note(`realPath ${path}`);
        return realPathOf(tree, path);
      },
    };
  }

  /** The answers to what was noted for an agent's file, or for the whole project, and to some more questions. */
  answers(agentFile: string | undefined, more: readonly Question[]): Answers {
    const questions = new Set([...more, ...(this.#asked.get(agentFile) ?? [])]);
    return Array.from(questions, (question) => [question, this.#answer(question)]);
  }

  hold(answers: Answers): boolean {
    return answers.every(([question, digest]) => this.#answer(question) === digest);
  }

  /** Whether a generated file is on disk as it was written, but for the line ends that git may have given it. */
  hasOutput(path: string, digest: string): boolean {
    const content = this.#sources.read(path);
    if (content === undefined) return false;
    return this.#digest(content) === digest || this.#digest(contentText(content).replaceAll("\r\n", "\n")) === digest;
  }

  #answer(question: Question): string {
    const answer = this.#answers.get(question) ?? this.#ask(question);
    this.#answers.set(question, answer);
    return answer;
  }

  #ask(question: Question): string {
    const method = question.slice(0, question.indexOf(" "));
    const path = question.slice(method.length + 1);
    if (method === "realPath") return realPathOf(this.tree, path);
    const content =
      method === "read"
        ? this.tree.read(path)
        : JSON.stringify(this.tree.list(path, { skipLinks: method !== "list" }).toSorted(compareText));
    return content === undefined ? "" : this.#digest(content);
  }
}
