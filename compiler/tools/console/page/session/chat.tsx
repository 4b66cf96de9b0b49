// The conversation, what waits for a person, and the box for the next message.

import type { JSX } from "preact";
import { useEffect, useRef } from "preact/hooks";
import { isObject, type JsonObject } from "../../../../../runtime/contract/json.js";
import { field } from "../../../../../runtime/support/json.js";
import { isMedia } from "../../format.js";
import type { AgentDetail, SessionView } from "../../protocol.js";
import { route, send, useAction } from "../api.js";
import { DraftFields, Form, useDraft } from "../form/form.js";
import { messageField, withField } from "../form/shapes.js";
import { startSession } from "../start.js";
import { Button, Callout, Disclosure, ErrorNote, Findings, Limited, Loading, type Parent } from "../ui.js";
import { offerFocus } from "./cards.js";
import { RequestCard } from "./requests.js";
import { RoundView } from "./rounds.js";
import { TurnCard } from "./turns.js";
import type { LiveSession } from "./use-session.js";

const MODEL_TROUBLE = /^(model-failed|missing-(model|package|variable))$/;

/** A scrolling area that follows its growing content, unless the person has scrolled up. */
export function Following({ label, children }: Parent & { label: string }): JSX.Element {
  const area = useRef<HTMLDivElement>(null);
  useEffect(() => {
    const { current: scroller } = area;
    if (!scroller?.firstElementChild) return undefined;
    let [isAtEnd, lastTop] = [true, 0];
    const follow = (): void => {
      if (isAtEnd) scroller.scrollTop = scroller.scrollHeight;
    };
    scroller.onscroll = () => {
      const isNear = scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < 40;
      isAtEnd = isNear || (isAtEnd && scroller.scrollTop >= lastTop);
      lastTop = scroller.scrollTop;
    };
    // What a person opens must stay where they opened it.
    scroller.onclick = ({ target }) => {
      if (target instanceof Element && target.closest("summary, .more")) isAtEnd = false;
    };
    scroller.onsubmit = () => {
      isAtEnd = true;
    };
    const observer = new ResizeObserver(follow);
    observer.observe(scroller.firstElementChild);
    observer.observe(scroller);
    return () => observer.disconnect();
  }, []);
  return (
    <section ref={area} class="scroller" aria-label={label}>
      <div class="column">{children}</div>
    </section>
  );
}

export function EarlierRounds({ load }: { load: (() => void) | undefined }): JSX.Element | null {
  return load ? (
    <button type="button" class="more" onClick={load}>
      Show earlier rounds
    </button>
  ) : null;
}

/** The last round's other inputs carry over, apart from its files. */
function Composer({ agent, view }: { agent: AgentDetail; view: SessionView }): JSX.Element {
  const message = messageField(agent.input);
  const names = Object.keys(agent.input.properties ?? {});
  const carried = (input: JsonObject = {}): JsonObject =>
    Object.fromEntries(
      Object.entries(input).filter(
        ([name, value]) => name !== message && names.includes(name) && ![value].flat().some(isMedia),
      ),
    );
  const draft = useDraft(agent.input, carried(view.rounds.at(-1)?.input));
  const input = isObject(draft.value) ? draft.value : {};
  const action = useAction();
  const box = useRef<HTMLTextAreaElement>(null);
  const isBusy = view.status === "running" || view.status === "paused";
  const others = names.filter((name) => name !== message);
  useEffect(() => (isBusy ? undefined : offerFocus(box.current)), [isBusy]);
  const submit = (): void => {
    if (isBusy) return;
    action.run(async () => {
      await send(route`/run/sessions/${view.id}/runs`, { input });
      draft.reset(carried(input));
      // The next card that waits for a person can then take the focus.
      if (view.mode === "manual") box.current?.blur();
    });
  };
  const issue = draft.issues.find(({ path }) => path[0] === message);
  return (
    <Form label="Next round" class="composer" drafts={[draft]} onSubmit={submit}>
      <ErrorNote error={action.error ?? (issue && `${message} ${issue.message}`)} />
      {others.length > 0 && (
        <Disclosure
          summary={`${message ? "Other inputs" : "Inputs"}: ${others.join(", ")}`}
          isOpen={draft.issues.some((one) => one !== issue)}
        >
          <DraftFields draft={draft} label="Input" except={message} mediaKinds={agent.mediaKinds} />
        </Disclosure>
      )}
      <div class="line">
        {message !== undefined && (
          <textarea
            ref={box}
            rows={1}
            dir="auto"
            required
            aria-label="Message"
            placeholder={`Next ${message}…`}
            value={String(field(input, message) ?? "")}
            onInput={({ currentTarget }) => draft.set(withField(input, message, currentTarget.value))}
            onKeyDown={(event) => {
              if (event.key !== "Enter" || event.shiftKey || event.ctrlKey || event.metaKey || event.isComposing)
                return;
              event.preventDefault();
              event.currentTarget.form?.requestSubmit();
            }}
          />
        )}
        <Button kind="primary" isDisabled={isBusy}>
          {message === undefined ? "Run again" : "Send"}
        </Button>
      </div>
    </Form>
  );
}

export function Chat({
  agent,
  view,
  session,
}: {
  agent: AgentDetail;
  view: SessionView;
  session: LiveSession;
}): JSX.Element {
  const { id, rounds, pending, turns, problem, findings, status } = view;
  const action = useAction();
  const last = rounds.at(-1);
  const playInstead = (
    <Button
      icon="person"
      onClick={() => action.run(() => startSession(agent, "manual", last?.input ?? {}, view.context))}
    >
      {agent.isFlow && agent.children.length === 0 ? "Run this input" : "Play the model"}
    </Button>
  );
  const waysOn = view.mode !== "replay" && (
    <>
      {last?.error?.retryable && !problem && (
        <Button onClick={() => action.run(() => send(route`/run/sessions/${id}/resume`))}>Try again</Button>
      )}
      {MODEL_TROUBLE.test(last?.error?.code ?? "") && playInstead}
    </>
  );
  return (
    <div class="pane">
      <Following label="Chat">
        <EarlierRounds load={session.loadEarlier} />
        {rounds.map((round) => (
          <RoundView
            key={round.round}
            round={round}
            transcript={session.transcriptOf(round)}
            persistent={view.children}
          >
            {round === last && waysOn}
          </RoundView>
        ))}
        <Limited items={pending} step={10}>
          {(request) => (
            <RequestCard
              key={request.id}
              session={id}
              request={request}
              result={view.results[request.id]}
              isLocked={problem !== undefined}
            />
          )}
        </Limited>
        <Limited items={turns} step={10}>
          {(turn) => <TurnCard key={turn.id} session={id} turn={turn} />}
        </Limited>
        {status === "running" && turns.length + pending.length === 0 && <Loading>Working…</Loading>}
        {findings && (
          <Callout
            tone={findings.length > 0 ? "bad" : "good"}
            title={`The test case ${findings.length > 0 ? "fails" : "passes"}`}
            actions={last && playInstead}
          >
            {findings.length > 0 ? (
              <Findings findings={findings} />
            ) : (
              "Its replies came from the test file. Play the model to take the same input elsewhere."
            )}
          </Callout>
        )}
        {problem && view.mode !== "replay" && (
          <Callout tone="warn" title="This session cannot go on yet" actions={view.mode === "live" && playInstead}>
            {problem}
          </Callout>
        )}
        <ErrorNote error={action.error} />
      </Following>
      {!problem && <Composer agent={agent} view={view} />}
    </div>
  );
}
