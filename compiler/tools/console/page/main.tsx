// The console's page: its frame, the banners that concern every screen, and the choice of screen by the link's hash.
/// <reference lib="dom" />

import { type JSX, render } from "preact";
import { useEffect, useErrorBoundary, useLayoutEffect, useRef, useState } from "preact/hooks";
import { describeError } from "../../../../runtime/support/unknown.js";
import type { ConsoleState, ProjectView } from "../protocol.js";
import { AgentPage, type PageProps } from "./agent-page.js";
import { send, useAction, useConnection, useJson, useNotices } from "./api.js";
import { ProjectPage } from "./project-page.js";
import { RunsPage } from "./runs-page.js";
import { applyTheme, BuildStatus, Sidebar } from "./sidebar.js";
import { Button, Callout, Empty, Loading, Sentence } from "./ui.js";

function currentPath(): string[] {
  try {
    return location.hash.split("/").slice(1).filter(Boolean).map(decodeURIComponent);
  } catch {
    return [];
  }
}

function Banners({
  state,
  isOffline,
  showsDiagnostics,
}: {
  state: ConsoleState;
  isOffline: boolean;
  showsDiagnostics: boolean;
}): JSX.Element {
  const action = useAction();
  const button = (path: string, text: string): JSX.Element => (
    <Button onClick={() => action.run(() => send(path))}>{text}</Button>
  );
  const [first] = state.diagnostics;
  if (isOffline) {
    return (
      <Callout tone="warn" title="Not connected">
        This page reconnects by itself once agentc dev is running again.
      </Callout>
    );
  }
  return (
    <>
      {state.isBroken && !showsDiagnostics && (
        <Callout
          tone="bad"
          title={`The build failed${state.build > 0 ? ", so the last good build is in use" : ""}`}
          actions={
            <a class="button" href="#/">
              See why
            </a>
          }
        >
          {first && <Sentence text={`${first.file}:${first.line}: ${first.message}`} />}
        </Callout>
      )}
      {state.loadError && (
        <Callout
          tone="bad"
          title={`Your code did not load${state.runnerId ? ", so the last code that did is in use" : ""}`}
          actions={button("/api/rebuild", "Try again")}
        >
          {state.loadError}
        </Callout>
      )}
      {state.runner === "stalled" && (
        <Callout tone="warn" title="Your code is not responding" actions={button("/api/restart", "Restart it")}>
          A handler may be in an endless loop. Sessions are kept when its process restarts.
        </Callout>
      )}
      {state.crash && <Callout tone="warn" title={state.crash} actions={button("/api/dismiss", "Dismiss")} />}
    </>
  );
}

function Screen({ path, ...props }: PageProps): JSX.Element {
  const [error, retry] = useErrorBoundary();
  useEffect(() => (error ? retry() : undefined), [path]);
  if (error) {
    return (
      <Empty icon="alert" title="This screen could not be drawn">
        <p>{describeError(error)}</p>
      </Empty>
    );
  }
  const Page = path[0] === "agents" ? AgentPage : path[0] === "runs" ? RunsPage : ProjectPage;
  return <Page {...props} path={path.slice(1)} />;
}

function App(): JSX.Element {
  const [state, setState] = useState<ConsoleState>();
  const [isOffline, setOffline] = useState(false);
  const [path, setPath] = useState(currentPath);
  const [isMenuOpen, setMenuOpen] = useState(false);
  const main = useRef<HTMLElement>(null);
  useNotices((notice) => {
    if (notice.type === "state") setState(notice.state);
    setOffline(notice.type === "disconnected");
  });
  useConnection();
  const { value: project } = useJson<ProjectView>("/api/project", { version: state?.hasBuilt ? state.build : "" });
  useLayoutEffect(() => {
    addEventListener("hashchange", () => {
      setPath(currentPath());
      setMenuOpen(false);
      // The keyboard goes on in the new screen. Among tabs it stays where it is.
      if (!document.activeElement?.closest(".tabs, .runs")) main.current?.focus();
    });
  }, []);
  useEffect(() => {
    document.title = [path[0] === "agents" && path[1], state?.name, "agentc"].filter(Boolean).join(" · ");
  }, [path, state?.name]);
  if (!state || !project)
    return (
      <div class="splash">{<Loading>{isOffline ? "Waiting for agentc dev…" : "Building the project…"}</Loading>}</div>
    );
  const page = { state, project, path };
  return (
    <>
      <button type="button" class="button skip" onClick={() => main.current?.focus()}>
        Skip to the content
      </button>
      <div class="top-bar">
        <Button kind="quiet" icon="menu" label="Menu" onClick={() => setMenuOpen(!isMenuOpen)} />
        <strong class="grow clipped">{state.name}</strong>
        <BuildStatus state={state} isOffline={isOffline} />
      </div>
      <Sidebar {...page} isOffline={isOffline} isOpen={isMenuOpen} setOpen={setMenuOpen} />
      <main ref={main} tabIndex={-1} onPointerDown={() => setMenuOpen(false)}>
        <div class="banners">
          <Banners state={state} isOffline={isOffline} showsDiagnostics={path[0] !== "agents" && path[0] !== "runs"} />
        </div>
        <Screen {...page} />
      </main>
    </>
  );
}

applyTheme();
render(<App />, document.body);
