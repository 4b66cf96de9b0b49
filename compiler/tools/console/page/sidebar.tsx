// The way to every page and agent, the state of the build, and the choice of theme.

import type { JSX } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import type { PageProps } from "./agent-page.js";
import { route } from "./api.js";
import { Button, Icon, Limited } from "./ui.js";

const THEME_KEY = "agentc-theme";

export function applyTheme(): void {
  document.documentElement.style.colorScheme = localStorage.getItem(THEME_KEY) ?? "";
}

/** Switches between light and dark. A choice that matches the system's goes back to following it. */
function switchTheme(): void {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const next = (localStorage.getItem(THEME_KEY) ?? system) === "dark" ? "light" : "dark";
  if (next === system) localStorage.removeItem(THEME_KEY);
  else localStorage.setItem(THEME_KEY, next);
  applyTheme();
}

export function BuildStatus({ state, isOffline }: Pick<PageProps, "state"> & { isOffline: boolean }): JSX.Element {
  const [tone, text] = isOffline
    ? ["warn", "Offline"]
    : state.isBroken || state.loadError
      ? ["bad", state.isBroken ? "Build failed" : "Code failed to load"]
      : !state.hasBuilt || state.runner === "starting"
        ? ["info", "Building…"]
        : state.runner === "stalled"
          ? ["warn", "Not responding"]
          : ["good", "Up to date"];
  return (
    <span class="build" role="status">
      <span class={`dot ${tone}`} />
      {text}
    </span>
  );
}

export function Sidebar({
  state,
  project,
  path,
  isOffline,
  isOpen,
  setOpen,
}: PageProps & { isOffline: boolean; isOpen: boolean; setOpen(isOpen: boolean): void }): JSX.Element {
  const [filter, setFilter] = useState("");
  const search = useRef<HTMLInputElement>(null);
  useEffect(() => {
    const onKey = (event: KeyboardEvent): void => {
      if (event.key === "Escape") setOpen(false);
      if (
        event.key !== "/" ||
        (event.target instanceof Element && event.target.closest("input, textarea, select, dialog"))
      )
        return;
      event.preventDefault();
      setOpen(true);
      search.current?.select();
    };
    addEventListener("keydown", onKey);
    return () => removeEventListener("keydown", onKey);
  }, []);
  useEffect(() => (isOpen ? search.current?.focus() : undefined), [isOpen]);
  const wanted = filter.trim().toLowerCase();
  const agents = project.agents.filter(({ name }) => name.toLowerCase().includes(wanted));
  const best = agents.find(({ name }) => name.toLowerCase() === wanted) ?? agents[0];
  const faulty = new Set(state.diagnostics.filter(({ severity }) => severity === "error").map(({ file }) => file));
  const current = (isCurrent: boolean): "page" | undefined => (isCurrent ? "page" : undefined);
  return (
    <aside class={isOpen ? "sidebar open" : "sidebar"}>
      <div class="brand">
        <img src="/icon.svg" alt="" />
        <strong>agentc</strong>
        <span class="faint clipped">{state.name}</span>
      </div>
      <nav aria-label="Pages">
        <a href="#/" aria-current={current(path[0] !== "agents" && path[0] !== "runs")}>
          <Icon name="graph" />
          <span class="grow">Project</span>
          {state.diagnosticCount > 0 && (
            <span class={`badge ${faulty.size > 0 ? "bad" : "warn"}`}>{state.diagnosticCount}</span>
          )}
        </a>
        <a href="#/runs" aria-current={current(path[0] === "runs")}>
          <Icon name="flask" />
          Tests and evals
        </a>
      </nav>
      <input
        ref={search}
        type="search"
        aria-label="Find an agent"
        placeholder="Find an agent  ( / )"
        value={filter}
        onInput={({ currentTarget }) => setFilter(currentTarget.value)}
        onKeyDown={({ key }) => {
          if (key !== "Enter" || !best) return;
          location.hash = route`#/agents/${best.name}`;
          setFilter("");
        }}
      />
      <nav class="agents" aria-label="Agents">
        <Limited key={wanted} items={agents} step={100}>
          {({ name, file, isFlow }) => (
            <a
              key={name}
              href={route`#/agents/${name}`}
              class={faulty.has(file) ? "bad" : ""}
              aria-current={current(path[0] === "agents" && path[1] === name)}
            >
              <Icon name={faulty.has(file) ? "alert" : isFlow ? "flow" : "agent"} />
              <span class="clipped">{name}</span>
            </a>
          )}
        </Limited>
        {agents.length === 0 && wanted && <p class="hint">No agent has that in its name.</p>}
      </nav>
      <footer class="line">
        <BuildStatus state={state} isOffline={isOffline} />
        <Button kind="quiet" icon="theme" label="Switch between light and dark" onClick={switchTheme} />
      </footer>
    </aside>
  );
}
