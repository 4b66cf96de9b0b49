// One agent: starting a session, its earlier sessions, and its graph.

import type { JSX } from "preact";
import { clockTime, MODE_NAMES } from "../format.js";
import type { AgentDetail, ConsoleState, ListedSession, ProjectView } from "../protocol.js";
import { route, useJson } from "./api.js";
import { AgentGraph } from "./graph.js";
import { SessionPage } from "./session/session-page.js";
import { StartPage } from "./start.js";
import { Empty, Icon, Limited, Pending, StatusBadge, Tabs } from "./ui.js";

export interface PageProps {
  readonly state: ConsoleState;
  readonly project: ProjectView;
  /** The segments of the link that are this page's to read. */
  readonly path: readonly string[];
}

function Sessions({ agent, runnerId }: { agent: string; runnerId: string }): JSX.Element {
  const { value: sessions, error } = useJson<ListedSession[]>(route`/run/agents/${agent}/sessions`, {
    version: runnerId,
    isStaleAfter: ({ type }) => type === "session",
  });
  if (!sessions) return <Pending error={error} />;
  if (sessions.length === 0) {
    return (
      <Empty icon="chat" title="No sessions yet">
        <p>Each run is kept here, across reloads and rebuilds.</p>
        <a href={route`#/agents/${agent}`}>Start the first</a>
      </Empty>
    );
  }
  return (
    <nav class="list" aria-label="Sessions">
      <Limited items={sessions}>
        {({ id, title, mode, status, updatedAt }) => (
          <a key={id} href={route`#/agents/${agent}/sessions/${id}`}>
            <StatusBadge isBrief status={status} />
            <span class="grow clipped">{title}</span>
            <span class="badge">{MODE_NAMES[mode]}</span>
            <span class="faint time">{clockTime(updatedAt)}</span>
          </a>
        )}
      </Limited>
    </nav>
  );
}

function NoCode(): JSX.Element {
  return (
    <Empty icon="alert" title="Nothing can run yet">
      <p>The project's code has not loaded. Put right what the message above names, and save.</p>
    </Empty>
  );
}

export function AgentPage({ state, project, path }: PageProps): JSX.Element {
  const [name = "", tab, sessionId, sessionTab] = path;
  const { value: agent, error } = useJson<AgentDetail | null>(route`/api/agents/${name}`, { version: state.build });
  if (agent === undefined) return <Pending error={error} />;
  if (agent === null) {
    return (
      <Empty icon="agent" title={`There is no agent ${name}`}>
        <p>It may have been renamed or removed.</p>
        <a href="#/">See the project</a>
      </Empty>
    );
  }
  // Nothing is read while this is empty. A session goes on in the old code while the new is loading.
  const servingId = state.runner === "stalled" ? "" : state.runnerId;
  const runnerId = state.runner === "starting" ? "" : servingId;
  const hasCode = state.runner !== "none";
  if (sessionId !== undefined) {
    if (!hasCode) return <NoCode />;
    return (
      <SessionPage
        key={sessionId}
        agent={agent}
        id={sessionId}
        runnerId={servingId}
        cases={project.cases}
        showsTimeline={sessionTab === "timeline"}
      />
    );
  }
  const base = route`#/agents/${name}`;
  const content = (): JSX.Element => {
    if (tab === "graph") return <AgentGraph agent={agent} project={project} state={state} isZoomable />;
    if (!hasCode) return <NoCode />;
    if (tab === "sessions") return <Sessions agent={name} runnerId={runnerId} />;
    return <StartPage agent={agent} cases={project.cases.filter((test) => test.agent === name)} runnerId={runnerId} />;
  };
  return (
    <>
      <header class="page-head">
        <div class="line">
          <Icon name={agent.isFlow ? "flow" : "agent"} />
          <h1 class="clipped">{name}</h1>
          {agent.isFlow && <span class="badge">Flow</span>}
          <span class="faint clipped">{agent.file}</span>
        </div>
        {agent.description && <p class="clipped">{agent.description}</p>}
        <code class="signature" title={agent.signature}>
          {agent.signature}
        </code>
        <Tabs
          label="Agent"
          tabs={[
            ["New session", base, tab !== "sessions" && tab !== "graph"],
            ["Sessions", `${base}/sessions`, tab === "sessions"],
            ["Graph", `${base}/graph`, tab === "graph"],
          ]}
        />
      </header>
      <div class={tab === "graph" ? "page-body canvas" : "page-body"} key={name}>
        {content()}
      </div>
    </>
  );
}
