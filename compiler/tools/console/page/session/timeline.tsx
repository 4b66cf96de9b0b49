// Each round as bars over time, with tokens and cost. A bar opens what exactly was sent and what came back.

import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { TokenUsage } from "../../../../../runtime/api/sessions.js";
import { shorten } from "../../../../../runtime/support/text.js";
import { digits } from "../../../../diagnostics/wording.js";
import { cost, duration, usageLine } from "../../format.js";
import type { Mode, ModelCall, SessionView, Span, TimelineRound } from "../../protocol.js";
import { route, useJson } from "../api.js";
import { Dialog, Disclosure, ErrorNote, Icon, Json, Labelled, Limited, Pending, StatusBadge, Value } from "../ui.js";
import { Chips } from "./cards.js";
import { EarlierRounds, Following } from "./chat.js";
import { Messages, MessageView, Tools } from "./prompt.js";
import { CallFacts } from "./rounds.js";
import { timeAxis } from "./time-axis.js";
import { useRounds } from "./use-session.js";

/** What comes before a span's name. */
const LEADS: Record<Span["kind"], string> = {
  model: "Model call of ",
  function: "Call of ",
  agent: "Call of ",
  question: "Question: ",
};

function spanFacts({ model, inputTokens, outputTokens, cost: amount, startedAt, endedAt }: Span): string {
  return [
    model,
    inputTokens !== undefined && `${digits(inputTokens)} tokens in, ${digits(outputTokens ?? 0)} out`,
    amount && `cost ${cost(amount)}`,
    endedAt === undefined ? "not ended" : duration(endedAt - startedAt),
  ]
    .filter(Boolean)
    .join(" · ");
}

function ModelCallView({ session, span }: { session: string; span: Span }): JSX.Element {
  const { value: call, error } = useJson<ModelCall>(route`/run/sessions/${session}/calls/${span.id}`);
  const [tab, setTab] = useState("prompt");
  if (!call) return <Pending error={error} />;
  const { reply, ...request } = call;
  const tabs = [
    ["prompt", "Prompt"],
    ["tools", `Tools (${call.tools.length})`],
    ["json", "JSON"],
  ] as const;
  return (
    <>
      <Chips label="Show" options={tabs} value={tab} onChange={setTab} />
      <ErrorNote error={span.error} />
      {tab === "tools" && (
        <div class="stack tight">
          <Tools tools={call.tools} />
        </div>
      )}
      {tab === "json" && <Json value={request} />}
      {tab === "prompt" && (
        <>
          <Messages prompt={call.prompt} />
          {reply && (
            <div class="messages">
              <MessageView {...{ role: "reply", content: reply }} />
            </div>
          )}
          <Labelled label="Settings">
            <Value value={call.settings} />
          </Labelled>
        </>
      )}
    </>
  );
}

function RoundBars({
  round,
  isWaiting,
  onOpen,
}: {
  round: TimelineRound;
  isWaiting: boolean;
  onOpen(span: Span): void;
}): JSX.Element {
  const { spans, status, usage } = round;
  const start = Date.parse(round.startedAt ?? "") || (spans[0]?.startedAt ?? 0);
  const end = spans.reduce(
    (most, span) => Math.max(most, span.endedAt ?? span.startedAt),
    round.endedAt ? Date.parse(round.endedAt) : Date.now(),
  );
  const placeOf = timeAxis(spans, start, end);
  const share = (from: number, to: number): string => `${100 * (placeOf(to) - placeOf(from))}%`;
  return (
    <section class="bars" aria-label={`Timeline of round ${round.round}`}>
      <header>
        <StatusBadge isBrief status={isWaiting && status === "running" ? "paused" : status} />
        <h2>Round {digits(round.round)}</h2>
        <span class="faint grow clipped">{usageLine(usage)}</span>
        {round.endedAt && <span class="faint">{duration(end - start)}</span>}
      </header>
      {spans.length === 0 ? (
        <p class="hint">No model or function has been called.</p>
      ) : (
        <div class="span headings" aria-hidden="true">
          <span />
          <span />
          <span class="figure">{usage.totalTokens > 0 && "tokens"}</span>
          <span class="figure">{usage.cost ? "cost" : ""}</span>
          <span class="figure">time</span>
        </div>
      )}
      <Limited items={spans} step={100} fromEnd>
        {(span) => (
          <button
            key={span.id}
            type="button"
            class={`span ${span.kind} ${span.error === undefined ? "" : "failed"}`}
            title={spanFacts(span)}
            onClick={() => onOpen(span)}
          >
            <span class="what" style={{ paddingLeft: Math.min(span.path.length - 1, 6) * 12 }}>
              <Icon name={span.error !== undefined ? "cross" : span.kind === "question" ? "person" : span.kind} />
              <span class="unseen">{LEADS[span.kind]}</span>
              <span class="clipped">{span.name}</span>
              {span.error !== undefined && <span class="unseen">, failed</span>}
            </span>
            <span class="track">
              <span
                class="bar"
                style={{ left: share(start, span.startedAt), width: share(span.startedAt, span.endedAt ?? end) }}
              />
            </span>
            <span class="figure">
              {span.inputTokens !== undefined && `${digits(span.inputTokens)} → ${digits(span.outputTokens ?? 0)}`}
            </span>
            <span class="figure cost">{span.cost ? cost(span.cost) : ""}</span>
            <span class="figure">{span.endedAt === undefined ? "…" : duration(span.endedAt - span.startedAt)}</span>
          </button>
        )}
      </Limited>
    </section>
  );
}

export function Figures({
  figures,
}: {
  figures: readonly (readonly [label: string, value: string, before?: string | undefined])[];
}): JSX.Element {
  return (
    <dl class="figures">
      {figures.map(([label, value, before = value]) => (
        <div key={label}>
          <dt>{label}</dt>
          <dd>
            {value}
            {before !== value && <span class="hint"> was {before}</span>}
          </dd>
        </div>
      ))}
    </dl>
  );
}

const CAVEATS: Partial<Record<Mode, string>> = {
  manual: "No model was called, so tokens and cost are estimates.",
  replay: "No model was called. A scripted reply counts one token for each message.",
};

function Totals({ view: { usage, mode } }: { view: SessionView }): JSX.Element {
  const lines = (shares: Record<string, TokenUsage>): object =>
    Object.fromEntries(Object.entries(shares).map(([name, one]) => [name, usageLine(one)]));
  return (
    <div class="totals">
      <Figures
        figures={[
          ["Model calls", digits(usage.modelCalls)],
          ["Tokens in", digits(usage.inputTokens)],
          ["Tokens out", digits(usage.outputTokens)],
          ["Cost", usage.cost === undefined ? "–" : cost(usage.cost)],
        ]}
      />
      {usage.modelCalls > 0 && CAVEATS[mode] && <p class="hint">{CAVEATS[mode]}</p>}
      {usage.modelCalls > 0 && (
        <Disclosure summary="By agent and model">
          <Value value={lines(usage.byAgent)} />
          <Value value={lines(usage.byModel)} />
          {usage.cacheReadTokens > 0 && (
            <p class="hint">{digits(usage.cacheReadTokens)} input tokens were read from a cache.</p>
          )}
          {usage.cost === undefined && (
            <p class="hint">Give a preset a price in agentc.yaml to see what its calls cost.</p>
          )}
        </Disclosure>
      )}
    </div>
  );
}

let readings = 0;
const versions = new WeakMap<SessionView, number>();

export function Timeline({ view }: { view: SessionView }): JSX.Element {
  // It is read again whenever the session has been.
  versions.set(view, versions.get(view) ?? ++readings);
  const { value, error, loadEarlier } = useRounds<{ rounds: TimelineRound[] }>(
    route`/run/sessions/${view.id}/timeline`,
    { version: versions.get(view) ?? 0 },
  );
  const [opened, setOpened] = useState<Span>();
  return (
    <div class="pane timeline">
      <Totals view={view} />
      <Following label="Timeline">
        <EarlierRounds load={loadEarlier} />
        {value ? (
          value.rounds.map((round) => (
            <RoundBars key={round.round} round={round} isWaiting={view.turns.length > 0} onOpen={setOpened} />
          ))
        ) : (
          <Pending error={error} />
        )}
      </Following>
      {opened && (
        <Dialog isWide title={`${LEADS[opened.kind]}${shorten(opened.name, 80)}`} onClose={() => setOpened(undefined)}>
          <p class="hint">{`${opened.path.join(" › ")} · ${spanFacts(opened)}`}</p>
          {opened.kind === "model" ? <ModelCallView session={view.id} span={opened} /> : <CallFacts {...opened} />}
        </Dialog>
      )}
    </div>
  );
}
