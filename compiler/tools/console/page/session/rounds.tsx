// A round in the chat: what was asked, what the agent did, and how it ended.

import type { JSX } from "preact";
import { isObject, type JsonValue } from "../../../../../runtime/contract/json.js";
import { duration, preview, usageLine } from "../../format.js";
import type { ChatRound, SessionView } from "../../protocol.js";
import {
  Callout,
  Disclosure,
  Icon,
  type IconName,
  Labelled,
  Limited,
  type Parent,
  StatusBadge,
  Text,
  Value,
} from "../ui.js";
import type { Activity, Row, Transcript } from "./transcript.js";

const ICONS: Record<Activity["kind"], IconName> = {
  function: "function",
  agent: "agent",
  step: "flow",
  question: "person",
};

export function CallFacts(call: {
  arguments?: JsonValue | undefined;
  result?: JsonValue | undefined;
  error?: string | undefined;
}): JSX.Element {
  return (
    <>
      {call.arguments !== undefined && (
        <Labelled label="Arguments">
          <Value value={call.arguments} />
        </Labelled>
      )}
      {call.result !== undefined && (
        <Labelled label="Result">
          <Value value={call.result} />
        </Labelled>
      )}
      {call.error !== undefined && (
        <Labelled label="Error">
          <div class="bad">
            <Text text={call.error} />
          </div>
        </Labelled>
      )}
    </>
  );
}

/** Gives what has become of a row that its round's events leave open. */
type Settle = (activity: Activity) => Partial<Pick<Activity, "status" | "result">>;

function ActivityRow({ activity: given, settle }: { activity: Activity; settle: Settle }): JSX.Element {
  const activity = given.status === "running" || given.status === "paused" ? { ...given, ...settle(given) } : given;
  const { kind, name, step, decisions, rows, arguments: args, result, error } = activity;
  // Whatever is open below a child has ended with it.
  const settleBelow: Settle = activity.sessionId === undefined ? settle : () => ({ status: activity.status });
  const asked = kind === "question" && isObject(args) && String(args.question);
  const answer = asked && isObject(result) ? ` → ${preview(result.answer)}` : "";
  const summary = (
    <>
      <Icon name={ICONS[kind]} />
      {step && <span class="tag">{step}</span>}
      {!asked && <span class="name">{name}</span>}
      <span class={asked ? "grow clipped" : "grow clipped faint"}>
        {asked ? `${asked}${answer}` : (error ?? preview(args ?? result))}
      </span>
      {decisions.map((decision, index) => (
        <span key={index} class="tag clipped">
          {decision}
        </span>
      ))}
      <StatusBadge isBrief status={activity.status} />
    </>
  );
  return (
    <div class={`activity ${kind}`}>
      {(args ?? result ?? error) === undefined ? (
        <div class="summary">{summary}</div>
      ) : (
        <Disclosure summary={summary}>
          <CallFacts {...activity} />
        </Disclosure>
      )}
      {rows.length > 0 && (
        <div class="below">
          <Rows rows={rows} settle={settleBelow} />
        </div>
      )}
    </div>
  );
}

function Rows({ rows, settle }: { rows: readonly Row[]; settle: Settle }): JSX.Element {
  return (
    <Limited items={rows} fromEnd>
      {(row, index) => {
        if (row.type === "activity") return <ActivityRow key={index} activity={row} settle={settle} />;
        const text = <Text text={row.text} />;
        return row.type === "reasoning" ? (
          <Disclosure key={index} class="reasoning" summary="Reasoning">
            {text}
          </Disclosure>
        ) : (
          <div key={index} class={`passage ${row.type}`}>
            {text}
          </div>
        );
      }}
    </Limited>
  );
}

/** The text of an object whose one field is text. */
function soleText(value: JsonValue | undefined): string | undefined {
  const [first, ...rest] = isObject(value) ? Object.values(value) : [];
  return typeof first === "string" && rest.length === 0 ? first : undefined;
}

interface RoundProps extends Parent {
  readonly round: ChatRound;
  readonly transcript: Transcript;
  readonly persistent: SessionView["children"];
}

/** `children` are the ways on from a failure. */
export function RoundView({ round, transcript, persistent, children }: RoundProps): JSX.Element {
  const { input, status, error, usage, startedAt, endedAt } = round;
  const output = round.output ?? (status === "running" ? transcript.draft : undefined);
  const last = transcript.rows.at(-1);
  // A reply in plain text is the output too, and is shown once.
  const isRepeated = last?.type === "text" && last.text.trim() === soleText(round.output)?.trim();
  const settle: Settle = ({ sessionId }) => {
    if (status === "running" || status === "paused") return {};
    const child = persistent.find((one) => one.sessionId === sessionId);
    return child ? { status: child.status, result: child.output } : { status: "terminated" };
  };
  const time = startedAt && endedAt && duration(Date.parse(endedAt) - Date.parse(startedAt));
  return (
    <article class="round" aria-label={`Round ${round.round}`}>
      {Object.keys(input ?? {}).length > 0 && (
        <div class="input">
          <Value value={soleText(input) ?? input} />
        </div>
      )}
      <Rows rows={isRepeated ? transcript.rows.slice(0, -1) : transcript.rows} settle={settle} />
      {output !== undefined && (
        <section class="output" aria-label="Output">
          <Value value={soleText(output) ?? output} />
        </section>
      )}
      {status === "terminated" && <p class="hint">This round was stopped.</p>}
      {status === "failed" && (
        <Callout tone="bad" title={`This round failed (${error?.code})`} actions={children}>
          {error?.message}
        </Callout>
      )}
      {time && <p class="hint">{[time, usageLine(usage)].filter(Boolean).join(" · ")}</p>}
    </article>
  );
}
