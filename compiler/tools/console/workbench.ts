// What the console knows of a project between builds, and the notices that tell open pages of each change.

import { EventEmitter, on } from "node:events";
import path from "node:path";
import { leavable } from "../../../runtime/agent/event-stream.js";
import type { Diagnostic } from "../../diagnostics/reporter.js";
import type { Project } from "../../model/ir.js";
import { readEvals } from "../evals/read-evals.js";
import type { Rebuild } from "../project/rebuild.js";
import type { Watcher } from "../project/watcher.js";
import { readCases } from "../test-runner/read-cases.js";
import { agentSummary } from "./project-view.js";
import type { ConsoleState, Notice, ProjectView } from "./protocol.js";
import { Reports } from "./reports.js";
import { Runners } from "./runners.js";

const MOST_DIAGNOSTICS = 100;
/** Changes within this time go out as one notice. */
const NOTICE_MS = 30;

export class Workbench {
  readonly root: string;
  readonly runners: Runners;
  readonly reports: Reports;
  /** These two are those of the latest build that had no error. */
  project: Project | undefined;
  view: ProjectView = { agents: [], cases: [], evals: [], presets: [] };
  readonly #notices = new EventEmitter().setMaxListeners(0);
  readonly #queued = new Set<string>();
  #watcher: Watcher | undefined;
  #builds = 0;
  #isBroken = false;
  #diagnostics: readonly Diagnostic[] = [];

  constructor(root: string) {
    this.root = root;
    this.runners = new Runners(
      root,
      () => this.#stateChanged(),
      (id) => this.#notify(id, () => ({ type: "session", id })),
    );
    this.reports = new Reports(root, () => this.#notify("reports", () => ({ type: "reports" })));
  }

  get state(): ConsoleState {
    const ofSeverity = (wanted: string): Diagnostic[] =>
      this.#diagnostics.filter(({ severity }) => severity === wanted);
    return {
      name: path.basename(this.root),
      build: this.#builds,
      hasBuilt: this.#watcher !== undefined,
      isBroken: this.#isBroken,
      diagnostics: [...ofSeverity("error"), ...ofSeverity("warning")].slice(0, MOST_DIAGNOSTICS),
      diagnosticCount: this.#diagnostics.length,
      ...this.runners.state,
    };
  }

  /** Takes a build's outcome. After one with errors, the last good build stays in use. */
  async accept({ project, diagnostics, tree, watcher }: Rebuild): Promise<void> {
    const tests = project && readCases(tree, project);
    const evals = project && readEvals(tree, project);
    this.#watcher = watcher;
    this.#isBroken = !project;
    this.#diagnostics = [...diagnostics, ...(tests?.diagnostics ?? []), ...(evals?.diagnostics ?? [])];
    this.#stateChanged();
    if (!project || !tests) return;
    const faulty = new Set(tests.diagnostics.filter(({ severity }) => severity === "error").map(({ file }) => file));
    const cases = new Map(
      tests.cases
        .filter(({ file }) => !faulty.has(file))
        .map(({ place, ...test }) => [`${test.file}:${place.locate().line}:${test.name}`, test]),
    );
    this.project = project;
    this.view = {
      agents: Array.from(project.agents.values(), agentSummary),
      cases: Array.from(cases, ([id, { name, file, agent }]) => ({ id, name, file, agent })),
      evals: evals?.evals.map(({ file }) => file) ?? [],
      presets: project.presets.map(({ name }) => name),
    };
    this.#builds++;
    await this.runners.update(project, cases, (file) => watcher.followFile(file));
  }

  /** Builds again with no save, which finds a package that has been installed since. */
  rebuild(): void {
    this.#watcher?.markChanged();
  }

  /** The state now, and then every notice. */
  notices(): AsyncIterableIterator<Notice> {
    const later = on(this.#notices, "notice");
    const { state } = this;
    async function* all(): AsyncGenerator<Notice, undefined> {
      yield { type: "state", state };
      for await (const [notice] of later) {
        if (!notice) return;
        yield notice;
      }
    }
    return leavable(all(), () => void later.return?.());
  }

  async close(): Promise<void> {
    this.#notices.emit("notice", undefined);
    await Promise.all([this.reports.stop(), this.runners.close()]);
  }

  #stateChanged(): void {
    this.#notify("state", () => ({ type: "state", state: this.state }));
  }

  #notify(key: string, notice: () => Notice): void {
    if (this.#queued.has(key)) return;
    this.#queued.add(key);
    setTimeout(() => {
      this.#queued.delete(key);
      this.#notices.emit("notice", notice());
    }, NOTICE_MS);
  }
}
