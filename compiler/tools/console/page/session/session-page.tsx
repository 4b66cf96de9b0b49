// One session: its chat and its timeline, side by side where there is room.

import type { JSX } from "preact";
import { useEffect, useState } from "preact/hooks";
import { MODE_NAMES } from "../../format.js";
import type { AgentDetail, CaseSummary, SessionView } from "../../protocol.js";
import { route, send, useAction } from "../api.js";
import { Button, Dialog, Empty, ErrorNote, Pending, StatusBadge, Tabs } from "../ui.js";
import { Chat } from "./chat.js";
import { isRecordable, SaveDialog } from "./save.js";
import { Timeline } from "./timeline.js";
import { hasBusyChild, useSession } from "./use-session.js";

const WIDE = matchMedia("(min-width: 1200px)");

function useIsWide(): boolean {
  const [isWide, setWide] = useState(WIDE.matches);
  useEffect(() => {
    const update = (): void => setWide(WIDE.matches);
    WIDE.addEventListener("change", update);
    return () => WIDE.removeEventListener("change", update);
  }, []);
  return isWide;
}

function DeleteDialog({ view, onClose }: { view: SessionView; onClose(): void }): JSX.Element {
  const action = useAction();
  const remove = async (): Promise<void> => {
    await send(route`/run/sessions/${view.id}`, {}, "DELETE");
    location.hash = route`#/agents/${view.agent}/sessions`;
  };
  return (
    <Dialog title="Delete this session?" onClose={onClose}>
      <p>Its rounds and the prompts of its model calls are removed from this machine.</p>
      <ErrorNote error={action.error} />
      <div class="actions">
        <Button kind="danger" onClick={() => action.run(remove)}>
          Delete
        </Button>
      </div>
    </Dialog>
  );
}

export function SessionPage(props: {
  agent: AgentDetail;
  id: string;
  runnerId: string;
  showsTimeline: boolean;
  cases: readonly CaseSummary[];
}): JSX.Element {
  const { agent, id, runnerId, showsTimeline } = props;
  const session = useSession(id, runnerId);
  const { value: view } = session;
  const [dialog, setDialog] = useState<"delete" | "save">();
  const action = useAction();
  const isWide = useIsWide();
  const base = route`#/agents/${agent.name}`;
  if (view === undefined) return <Pending error={session.error} />;
  if (view?.agent !== agent.name) {
    return (
      <Empty icon="chat" title="There is no such session">
        <p>It may have been deleted.</p>
        <a href={base}>Start a new one</a>
      </Empty>
    );
  }
  const isLive = (view.status === "running" || view.status === "paused" || hasBusyChild(view)) && !view.problem;
  const here = `${base}/sessions/${view.id}`;
  const close = (): void => setDialog(undefined);
  return (
    <>
      <header class="page-head session-head">
        <div class="line title">
          <h1 class="clipped">
            <a href={`${base}/sessions`}>{agent.name}</a>
            <span class="faint"> / </span>
            {view.title}
          </h1>
          <span class="badge">{MODE_NAMES[view.mode]}</span>
          <span class="line fixed" role="status">
            <StatusBadge status={view.turns.length > 0 ? "paused" : view.status} />
          </span>
        </div>
        {!isWide && (
          <Tabs
            label="Session"
            tabs={[
              ["Chat", here, !showsTimeline],
              ["Timeline", `${here}/timeline`, showsTimeline],
            ]}
          />
        )}
        <div class="actions">
          {isLive && (
            <Button icon="stop" onClick={() => action.run(() => send(route`/run/sessions/${id}/abort`))}>
              Stop
            </Button>
          )}
          {view.mode !== "replay" && (
            <Button icon="flask" isDisabled={!view.rounds.some(isRecordable)} onClick={() => setDialog("save")}>
              Save as test
            </Button>
          )}
          <a class="button" href={base}>
            New session
          </a>
          <Button kind="quiet" icon="trash" label="Delete session" onClick={() => setDialog("delete")} />
        </div>
      </header>
      <div class="banners">
        <ErrorNote error={action.error ?? session.error} />
      </div>
      <div class="panes">
        {(isWide || !showsTimeline) && <Chat agent={agent} view={view} session={session} />}
        {(isWide || showsTimeline) && <Timeline view={view} />}
      </div>
      {dialog === "save" && <SaveDialog agent={agent} view={view} cases={props.cases} onClose={close} />}
      {dialog === "delete" && <DeleteDialog view={view} onClose={close} />}
    </>
  );
}
