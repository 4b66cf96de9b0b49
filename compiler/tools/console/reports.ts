// Runs of the tests and of evals. Finished ones are kept on disk, so that they can be compared later.

import { randomUUID } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { describeError } from "../../../runtime/support/unknown.js";
import { plural } from "../../diagnostics/wording.js";
import { replaceFile } from "../project/disk.js";
import type { Finding } from "../test-runner/verdict.js";
import { consoleFolder } from "./folder.js";
import { conflict } from "./http.js";
import type { CaseSummary, Report, ReportRow, ReportSummary } from "./protocol.js";

const MOST_KEPT = 50;

export type ReportUpdate = Partial<Pick<Report, "rows" | "figures" | "assertions" | "message" | "passRate">>;

/** Does the work of one report, and resolves to whether it passed. */
export type ReportWork = (update: (progress: ReportUpdate) => void, signal: AbortSignal) => Promise<boolean>;

export function testWork(
  cases: readonly CaseSummary[],
  run: (id: string, signal: AbortSignal) => Promise<Finding[]>,
): ReportWork {
  return async (update, signal) => {
    const rows: ReportRow[] = [];
    let passed = 0;
    for (const { id, name, file } of cases) {
      update({ message: `${rows.length} of ${plural(cases.length, "case")}` });
      const findings = await run(id, signal).catch((error: unknown) => [{ title: describeError(error) }]);
      signal.throwIfAborted();
      if (findings.length === 0) passed++;
      rows.push({ name, file, passRate: findings.length === 0 ? 1 : 0, findings });
      const figures = [
        ["Passed", String(passed)],
        ["Failed", String(rows.length - passed)],
      ] as const;
      update({ rows, figures, passRate: passed / rows.length, message: undefined });
    }
    return passed === cases.length;
  };
}

export class Reports {
  readonly #root: string;
  readonly #onChange: () => void;
  readonly #reports = new Map<string, Report>();
  #running: { readonly stop: AbortController; readonly done: Promise<void> } | undefined;

  constructor(root: string, onChange: () => void) {
    this.#root = root;
    this.#onChange = onChange;
    const folder = consoleFolder(root, "reports");
    for (const name of fs.readdirSync(folder).filter((file) => file.endsWith(".json"))) {
      try {
        const report: Report = JSON.parse(fs.readFileSync(path.join(folder, name), "utf8"));
        if (name === `${report.id}.json`) this.#reports.set(report.id, report);
      } catch {
        // A damaged report is only history, and must not keep the console from starting.
      }
    }
  }

  /** The latest first. */
  list(): ReportSummary[] {
    return [...this.#reports.values()]
      .map(({ id, kind, title, startedAt, status, passRate }) => ({ id, kind, title, startedAt, status, passRate }))
      .sort((a, b) => b.startedAt - a.startedAt);
  }

  get(id: string): Report | undefined {
    return this.#reports.get(id);
  }

  start(kind: Report["kind"], title: string, work: ReportWork): Report {
    if (this.#running) throw conflict("Another run is still going. Stop it, or wait for it to end.");
    let report: Report = {
      id: randomUUID(),
      kind,
      title,
      startedAt: Date.now(),
      status: "running",
      rows: [],
      figures: [],
    };
    const update = (change: Partial<Report>): void => {
      report = { ...report, ...change };
      this.#reports.set(report.id, report);
      this.#onChange();
    };
    update({});
    const stop = new AbortController();
    const done = work(update, stop.signal)
      .then(
        (hasPassed) => update({ status: hasPassed ? "passed" : "failed" }),
        (error: unknown) =>
          update(
            stop.signal.aborted
              ? { status: "stopped", message: undefined }
              : { status: "failed", message: describeError(error) },
          ),
      )
      .then(() => {
        this.#running = undefined;
        this.#keep(report);
      })
      .catch((error: unknown) => update({ message: `This run could not be saved: ${describeError(error)}` }));
    this.#running = { stop, done };
    return report;
  }

  async stop(): Promise<void> {
    this.#running?.stop.abort();
    await this.#running?.done;
  }

  #keep(report: Report): void {
    const fileOf = (id: string): string => path.join(consoleFolder(this.#root, "reports"), `${id}.json`);
    replaceFile(fileOf(report.id), JSON.stringify(report));
    for (const { id } of this.list().slice(MOST_KEPT)) {
      this.#reports.delete(id);
      fs.rmSync(fileOf(id), { force: true });
    }
  }
}
