// Stored sessions as people read them in a terminal.

import type { RoundCall, Session, SessionRound } from "../../../runtime/index.js";
import { oneLine, type Paint } from "../../diagnostics/terminal-text.js";
import type { ListedSummary } from "../project/execution/stored-sessions.js";
import { outputText, usageLines } from "./outcome-text.js";
import { requestLines } from "./requests.js";
import { indent, table } from "./text.js";

const VALUE_CHARS = 200;

export function listingLines(sessions: readonly ListedSummary[], paint: Paint): string[] {
  if (sessions.length === 0) return ["There are no sessions. `agentc run` and `serve` store theirs."];
  const columns = {
    SESSION: "sessionId",
    AGENT: "agent",
    STATUS: "status",
    UPDATED: "updatedAt",
    SCOPE: "scope",
    STORE: "store",
  } as const;
  const used = Object.entries(columns).filter(([, key]) => sessions.some((session) => session[key] !== undefined));
  const rows = sessions.map((session) => used.map(([, key]) => oneLine(session[key] ?? "")));
  const [heading = "", ...lines] = table([used.map(([title]) => title), ...rows], "left");
  return [paint("dim", heading), ...lines];
}

function brief(value: unknown): string {
  return oneLine(JSON.stringify(value), VALUE_CHARS);
}

function callLines(call: RoundCall, paint: Paint): string[] {
  const { name, result, error, decisions, children } = call;
  const decided = decisions.map(({ choice, by }) => ` (${choice}${by === undefined ? "" : ` by ${oneLine(by)}`})`);
  const head = `${oneLine(name)} ${brief(call.arguments)}${decided.join("")}`;
  const line =
    error !== undefined
      ? `${paint("red", "✗")} ${head} → ${oneLine(error)}`
      : result === undefined
        ? `• ${head}`
        : `${paint("green", "✓")} ${head} → ${brief(result)}`;
  const below = children.flatMap(({ calls }) => calls.flatMap((inner) => callLines(inner, paint)));
  return [line, ...below.map((text) => `  ${text}`)];
}

function roundLines(round: SessionRound, paint: Paint): string[] {
  const { input, output, error, startedAt } = round;
  const body = [
    ...(input ? [indent(outputText(input), "> ")] : []),
    ...round.calls.flatMap((call) => callLines(call, paint)),
    ...(output ? [outputText(output)] : []),
    ...(error ? [`${paint("red", error.code)}: ${oneLine(error.message)}`] : []),
  ];
  const facts = [round.status, round.replaced && "replaced", startedAt].filter(Boolean).join(", ");
  return [
    "",
    `${paint("bold", `Round ${round.round}`)} ${paint("dim", facts)}`,
    ...body.map((text) => indent(text, "  ")),
  ];
}

export function sessionLines(session: Session, paint: Paint): string[] {
  const { sessionId, agent, status, rounds, children, pending, usage } = session;
  return [
    `Session ${oneLine(sessionId)} of ${oneLine(agent)}: ${status}`,
    ...rounds.flatMap((round) => roundLines(round, paint)),
    "",
    ...children.map((child) => oneLine(`Child ${child.name}: ${child.status}, as the session ${child.sessionId}`)),
    ...requestLines(pending, paint),
    ...usageLines(usage).map((line) => paint("dim", line)),
  ];
}
