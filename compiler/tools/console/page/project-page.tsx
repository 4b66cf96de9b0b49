// The whole project: a picture for each agent that no other calls, with the build's diagnostics over them.

import type { JSX } from "preact";
import type { Diagnostic } from "../../../diagnostics/reporter.js";
import { digits, plural } from "../../../diagnostics/wording.js";
import type { AgentDetail, AgentSummary, ConsoleState } from "../protocol.js";
import type { PageProps } from "./agent-page.js";
import { route, useAction, useJson } from "./api.js";
import { AgentGraph } from "./graph.js";
import { replay } from "./start.js";
import { Button, Disclosure, Empty, ErrorNote, Icon, Limited, Pending, Sentence, Text } from "./ui.js";

const CONTEXT_CHARS = 80;

function DiagnosticView({
  severity,
  code,
  message,
  file,
  line,
  column,
  excerpt,
  hint,
  related = [],
}: Diagnostic): JSX.Element {
  const [start, end] = [column - 1, column - 1 + (excerpt?.length ?? 0)];
  return (
    <div class={`diagnostic ${severity}`}>
      <div class="line">
        <strong class="grow">
          <Sentence text={message} />
        </strong>
        <span class="tag">{code}</span>
      </div>
      <code class="faint">{excerpt ? `${file}:${line}:${column}` : file}</code>
      {excerpt && (
        <div class="prose code">
          <span class="faint">{line} │ </span>
          {excerpt.text.slice(Math.max(0, start - CONTEXT_CHARS), start)}
          <mark>{excerpt.text.slice(start, Math.min(end, start + 5 * CONTEXT_CHARS)) || " "}</mark>
          {excerpt.text.slice(end, end + CONTEXT_CHARS)}
        </div>
      )}
      {related.map((other, index) => (
        <p key={index} class="hint">
          <code>{`${other.file}:${other.line}`}</code> <Sentence text={other.message} />
        </p>
      ))}
      {hint && <Sentence text={hint} />}
    </div>
  );
}

function Diagnostics({ state }: { state: ConsoleState }): JSX.Element {
  const { diagnostics, diagnosticCount, isBroken, build } = state;
  const hasErrors = diagnostics.some(({ severity }) => severity === "error");
  const summary = (
    <>
      <Icon name="alert" />
      <strong>{isBroken ? "The build failed" : "The build succeeded"}</strong>
      <span class="grow">
        with {plural(diagnosticCount, hasErrors ? "problem" : "warning")}.
        {isBroken && build > 0 && " The last good build is still in use."}
      </span>
    </>
  );
  return (
    <section class={`diagnostics ${hasErrors ? "bad" : "warn"}`} aria-label="Diagnostics">
      <Disclosure key={hasErrors} summary={summary} isOpen={hasErrors}>
        {diagnostics.map((found, index) => (
          <DiagnosticView key={index} {...found} />
        ))}
        {diagnosticCount > diagnostics.length && (
          <p class="hint">The terminal lists {digits(diagnosticCount - diagnostics.length)} more.</p>
        )}
      </Disclosure>
    </section>
  );
}

function RootCard({ root, state, project }: Omit<PageProps, "path"> & { root: AgentSummary }): JSX.Element {
  const { value: agent, error } = useJson<AgentDetail | null>(route`/api/agents/${root.name}`, {
    version: state.build,
  });
  const action = useAction();
  const example = project.cases.find((test) => test.agent === root.name);
  return (
    <section class="card root" aria-label={root.name}>
      <header class="line">
        <div class="grow">
          <h2 class="clipped">{root.name}</h2>
          <p class="hint clipped">{root.description ?? root.file}</p>
        </div>
        {example && state.runner !== "none" && (
          <Button
            kind="quiet"
            icon="play"
            label={`Replay "${example.name}"`}
            onClick={() => action.run(() => replay(example.id))}
          >
            Replay
          </Button>
        )}
        <a class="button" href={route`#/agents/${root.name}`} aria-label={`Try ${root.name}`}>
          Try it
        </a>
      </header>
      <ErrorNote error={action.error} />
      <div class="canvas">
        {agent ? <AgentGraph agent={agent} project={project} state={state} /> : <Pending error={error} />}
      </div>
    </section>
  );
}

export function ProjectPage({ state, project }: PageProps): JSX.Element {
  const { agents, cases } = project;
  const called = new Set(agents.flatMap(({ children }) => children.map(({ name }) => name)));
  const flows = agents.filter(({ isFlow }) => isFlow).length;
  const counts = [
    plural(agents.length - flows, "agent"),
    flows > 0 && plural(flows, "flow"),
    plural(cases.length, "test case"),
  ];
  // A flow has its own picture even if another calls it, since its steps show nowhere else.
  const roots = agents.filter(({ name, isFlow }) => isFlow || !called.has(name));
  return (
    <>
      <header class="page-head">
        <h1>{state.name}</h1>
        {state.build > 0 && <p class="hint">{counts.filter(Boolean).join(" · ")}</p>}
      </header>
      <div class="page-body">
        {state.diagnosticCount > 0 && <Diagnostics state={state} />}
        {agents.length === 0 && (
          <Empty icon="graph" title={state.isBroken ? "Nothing has been built yet" : "This project has no agents"}>
            <p>
              {state.isBroken
                ? "The graph appears as soon as a save builds."
                : "Save a file such as agents/qa.yaml, and it appears here."}
            </p>
            {!state.isBroken && <Text isCode text={"name: qa\nsignature: 'question -> answer'"} />}
          </Empty>
        )}
        <div class="roots">
          <Limited items={roots} step={12}>
            {(root) => <RootCard key={root.name} root={root} state={state} project={project} />}
          </Limited>
        </div>
      </div>
    </>
  );
}
