// Running the tests and evals, reading a run's results, and comparing two runs case by case.

import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { digits } from "../../../diagnostics/wording.js";
import { clockTime, rateText } from "../format.js";
import type { ProjectView, Report, ReportRow, ReportSummary } from "../protocol.js";
import type { PageProps } from "./agent-page.js";
import { type ResourceOptions, route, send, useAction, useJson } from "./api.js";
import { Figures } from "./session/timeline.js";
import { replay } from "./start.js";
import {
  Button,
  Callout,
  Disclosure,
  Empty,
  ErrorNote,
  Findings,
  Labelled,
  Limited,
  Loading,
  Pending,
  Sentence,
  StatusBadge,
  Value,
} from "./ui.js";

const FOLLOWS_RUNS: ResourceOptions = { isStaleAfter: ({ type }) => type === "reports" };

interface Compared {
  readonly row: ReportRow;
  readonly before: ReportRow | undefined;
  readonly change: "worse" | "better" | "new" | "gone" | undefined;
}

/** Rows by file and name. Those that share both are told apart by their order. */
function keyed(rows: readonly ReportRow[]): Map<string, ReportRow> {
  const seen = new Map<string, number>();
  return new Map(
    rows.map((row) => {
      const key = `${row.file}\n${row.name}`;
      seen.set(key, (seen.get(key) ?? 0) + 1);
      return [`${key}\n${seen.get(key)}`, row];
    }),
  );
}

/** What got worse comes first, then any other change, then what fails. */
function compare(report: Report, baseline: Report | undefined): Compared[] {
  const [now, earlier] = [keyed(report.rows), keyed(baseline?.rows ?? [])];
  const compared = Array.from(now, ([key, row]): Compared => {
    const before = earlier.get(key);
    const gain = (row.passRate ?? Number.NaN) - (before?.passRate ?? Number.NaN);
    return { row, before, change: baseline && !before ? "new" : gain < 0 ? "worse" : gain > 0 ? "better" : undefined };
  });
  const gone = report.status === "running" ? [] : [...earlier].filter(([key]) => !now.has(key));
  const rank = ({ change, row }: Compared): number =>
    change === "worse" ? 0 : change ? 1 : row.passRate === 1 ? 3 : 2;
  return [
    ...compared.sort((a, b) => rank(a) - rank(b)),
    ...gone.map(([, row]): Compared => ({ row, before: row, change: "gone" })),
  ];
}

function withBefore(before: string | undefined, now: string): string {
  return before === undefined || before === now ? now : `${before} → ${now}`;
}

function ResultRow({
  compared: { row, before, change },
  onReplay,
}: {
  compared: Compared;
  onReplay: (() => void) | undefined;
}): JSX.Element {
  const isGone = change === "gone";
  const summary = (
    <>
      <StatusBadge
        isBrief
        status={isGone || row.passRate === undefined ? "stopped" : row.passRate === 1 ? "passed" : "failed"}
      />
      <span class="grow clipped">{row.name}</span>
      {change && (
        <span class={`badge ${change === "worse" ? "bad" : change === "better" ? "good" : ""}`}>{change}</span>
      )}
      {row.note !== undefined && !isGone && (
        <span class="figure">{withBefore(before && rateText(before.passRate), rateText(row.passRate))}</span>
      )}
    </>
  );
  return (
    <div class="activity">
      <Disclosure summary={summary} isOpen={row.note === undefined && row.findings.length > 0 && !isGone}>
        <div class="line">
          <span class="hint grow">{[row.file, row.note].filter(Boolean).join(" · ")}</span>
          {onReplay && (
            <Button icon="play" onClick={onReplay}>
              Replay
            </Button>
          )}
        </div>
        <Findings findings={row.findings} />
        {row.output && (
          <Labelled label="Output">
            <Value value={row.output} />
          </Labelled>
        )}
        {before?.output && !isGone && (
          <Labelled label="Output in the other run">
            <Value value={before.output} />
          </Labelled>
        )}
      </Disclosure>
    </div>
  );
}

function ReportView({
  id,
  all,
  project,
}: {
  id: string;
  all: readonly ReportSummary[];
  project: ProjectView;
}): JSX.Element {
  const { value: report, error } = useJson<Report | null>(route`/api/reports/${id}`, FOLLOWS_RUNS);
  const [choice, setChoice] = useState<string>();
  const action = useAction();
  const others = all.filter((other) => other.id !== id && other.kind === report?.kind && other.status !== "running");
  const previous = others.find(
    (other) => other.title === report?.title && other.startedAt < report.startedAt && other.passRate !== undefined,
  );
  const baselineId = choice ?? previous?.id ?? "";
  const baseline =
    useJson<Report | null>(route`/api/reports/${baselineId}`, { version: baselineId }).value ?? undefined;
  if (report === undefined) return <Pending error={error} />;
  if (report === null) return <Empty icon="flask" title="This run is no longer kept" />;
  const rows = compare(report, baseline);
  const count = (change: Compared["change"]): string => digits(rows.filter((one) => one.change === change).length);
  const earlier = new Map([...(baseline?.figures ?? []), ...(baseline?.assertions ?? [])]);
  const replayOf = ({ name, file }: ReportRow): (() => void) | undefined => {
    const test = project.cases.find((one) => one.file === file && one.name === name);
    return test && (() => action.run(() => replay(test.id)));
  };
  return (
    <section class="stack" aria-label="Results">
      <div class="line wrap">
        <h2 class="clipped">{report.title}</h2>
        <StatusBadge status={report.status} />
        <span class="grow" />
        {others.length > 0 && (
          <select
            class="fitted"
            aria-label="Compare with"
            value={baselineId}
            onChange={({ currentTarget }) => setChoice(currentTarget.value)}
          >
            <option value="">Compare with…</option>
            {others.map((other) => (
              <option key={other.id} value={other.id}>{`Against ${clockTime(other.startedAt)}, ${other.title}`}</option>
            ))}
          </select>
        )}
      </div>
      {report.rows.length > 0 && (
        <Figures
          figures={[
            ["Pass rate", rateText(report.passRate), baseline && rateText(baseline.passRate)],
            ...report.figures.map(([label, value]) => [label, value, earlier.get(label)] as const),
          ]}
        />
      )}
      {report.status === "running" ? (
        <Loading>{report.message ?? "Running…"}</Loading>
      ) : (
        report.message && (
          <Callout tone={report.status === "passed" ? "info" : "warn"}>
            <Sentence text={report.message} />
          </Callout>
        )
      )}
      {report.assertions?.map(([text, rate]) => (
        <div key={text} class="line">
          <code class="grow">{text}</code>
          <span class="figure">{withBefore(earlier.get(text), rate)}</span>
        </div>
      ))}
      {baseline && report.rows.length > 0 && (
        <p class="hint">{`Against the run of ${clockTime(baseline.startedAt)}: ${count("worse")} worse, ${count("better")} better.`}</p>
      )}
      <ErrorNote error={action.error} />
      <div class="stack tight">
        <Limited items={rows}>
          {(compared, index) => (
            <ResultRow key={`${index} ${compared.row.name}`} compared={compared} onReplay={replayOf(compared.row)} />
          )}
        </Limited>
      </div>
    </section>
  );
}

function Launcher({ project, isRunning }: { project: ProjectView; isRunning: boolean }): JSX.Element {
  const [chosen, setChosen] = useState({ tests: "", evals: "", model: "" });
  const action = useAction();
  const start = (path: string, body: object): void =>
    action.run(async () => {
      location.hash = route`#/runs/${(await send<Report>(path, body)).id}`;
    });
  const [isFresh, setFresh] = useState(false);
  const files = [...new Set(project.cases.map(({ file }) => file))];
  const evalFile = project.evals.includes(chosen.evals) ? chosen.evals : project.evals[0];
  const picker = (key: keyof typeof chosen, label: string, options: readonly string[], none?: string): JSX.Element => (
    <select
      aria-label={label}
      value={options.includes(chosen[key]) ? chosen[key] : none ? "" : options[0]}
      onChange={({ currentTarget }) => setChosen({ ...chosen, [key]: currentTarget.value })}
    >
      {none && <option value="">{none}</option>}
      {options.map((option) => (
        <option key={option}>{option}</option>
      ))}
    </select>
  );
  return (
    <>
      <div class="launchers">
        <section class="card stack tight" aria-label="Tests">
          <h2>Tests</h2>
          <p class="hint">
            {files.length > 0
              ? "Scripted replies: offline, free and the same each time."
              : "There are none yet. Save a session as a test case, or write a *.test.yaml."}
          </p>
          <div class="line">
            {files.length > 0 && picker("tests", "Test file", files, "All files")}
            <Button
              kind="primary"
              icon="play"
              isDisabled={isRunning || files.length === 0}
              onClick={() => start("/api/tests", files.includes(chosen.tests) ? { file: chosen.tests } : {})}
            >
              Run tests
            </Button>
          </div>
        </section>
        <section class="card stack tight" aria-label="Evals">
          <h2>Evals</h2>
          <p class="hint">
            {evalFile
              ? "Cases on real models: needs a key, and costs tokens."
              : "There are none yet. A *.eval.yaml runs cases on real models."}
          </p>
          <div class="line">
            {evalFile && picker("evals", "Eval file", project.evals)}
            {evalFile && project.presets.length > 1 && picker("model", "Preset", project.presets, "Own preset")}
            <Button
              icon="play"
              isDisabled={isRunning || !evalFile}
              onClick={() =>
                start("/api/evals", {
                  file: evalFile,
                  fresh: isFresh,
                  ...(project.presets.includes(chosen.model) && { model: chosen.model }),
                })
              }
            >
              Run eval
            </Button>
          </div>
          {evalFile && (
            <label class="hint">
              <input type="checkbox" checked={isFresh} onChange={() => setFresh(!isFresh)} /> Run kept trials again
            </label>
          )}
        </section>
      </div>
      <ErrorNote error={action.error} />
    </>
  );
}

export function RunsPage({ project, path }: PageProps): JSX.Element {
  const { value: all, error } = useJson<ReportSummary[]>("/api/reports", FOLLOWS_RUNS);
  const action = useAction();
  const id = path[0] ?? all?.[0]?.id;
  const isRunning = all?.some(({ status }) => status === "running") ?? false;
  return (
    <>
      <header class="page-head">
        <div class="line">
          <h1 class="grow">Tests and evals</h1>
          {isRunning && (
            <Button icon="stop" onClick={() => action.run(() => send("/api/reports/stop"))}>
              Stop
            </Button>
          )}
        </div>
      </header>
      <div class="page-body">
        <Launcher project={project} isRunning={isRunning} />
        {!all && <Pending error={error} />}
        {all && id === undefined && (
          <Empty icon="flask" title="No runs yet">
            <p>Results are kept, so you can see what a change made better or worse.</p>
          </Empty>
        )}
        {all && id !== undefined && (
          <div class="runs">
            <ReportView key={id} id={id} all={all} project={project} />
            <nav class="list" aria-label="Runs">
              {all.map((run) => (
                <a key={run.id} href={route`#/runs/${run.id}`} aria-current={run.id === id ? "page" : undefined}>
                  <StatusBadge isBrief status={run.status} />
                  <span class="grow">
                    <span class="clipped">{run.title}</span>
                    <span class="hint">{clockTime(run.startedAt)}</span>
                  </span>
                  <span class="figure">{rateText(run.passRate)}</span>
                </a>
              ))}
            </nav>
          </div>
        )}
      </div>
    </>
  );
}
