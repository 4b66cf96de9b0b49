// What this release can read of stored records, and the upgrades from earlier formats.

import { AgentError } from "../api/errors.js";
import type { Action, Call } from "../core/call-state.js";
import { FLOW_VERSION } from "../core/flow-state.js";
import { STATUSES, TABLES, type Table, THREAD_KINDS, THREAD_STEPS } from "../core/state.js";
import { propertiesOf } from "../support/unknown.js";
import { damaged, STATE_FORMAT } from "./format.js";
import { upgradeFormat1 } from "./format-1.js";

/** Records as parsed JSON, by name. */
export type ParsedRecords = Map<string, unknown>;

/** Each turns a whole session of one format into the next. A record that changes is replaced, not edited. */
const UPGRADES: Record<number, (records: ParsedRecords) => void> = { 1: upgradeFormat1 };

const SESSION_RECORDS = ["settings", "totals", "owners", "relay", "replaced"];

/** The kinds of action that a call may have in each phase. */
const PHASES: { readonly [Phase in Call["phase"]]: readonly Action["kind"][] } = {
  proposed: ["none"],
  queued: ["tool", "child"],
  approval: ["tool", "child"],
  clarification: ["ask"],
  tool: ["tool"],
  "outcome-unknown": ["tool"],
  enter: ["child"],
  child: ["child"],
  leave: ["child"],
  wait: ["wait"],
  finish: ["finish"],
  done: ["tool", "child", "ask", "wait", "finish", "repair", "none"],
};

function unsupported(what: string): AgentError {
  const message = `This session has ${what}, which this release cannot read. Nothing was changed. Upgrade @agentc/core.`;
  return new AgentError("unsupported-format", message);
}

/** Refuses a format that is neither the current one nor one that can be upgraded. */
export function checkFormat(format: unknown): number {
  if (typeof format !== "number") throw new AgentError("session-damaged", "This is not the state of a paused run.");
  if (format !== STATE_FORMAT && !UPGRADES[format]) throw unsupported(`format ${format}`);
  return format;
}

export function upgrade(records: ParsedRecords, format: number): void {
  for (let from = format; from < STATE_FORMAT; from++) UPGRADES[from]?.(records);
}

/** Passes one of the known values. Other text comes from a newer release, and anything else is damage. */
function known<Value extends string>(what: string, value: unknown, values: readonly Value[]): Value {
  if (values.includes(value as Value)) return value as Value;
  throw typeof value === "string" ? unsupported(`the ${what} "${value}"`) : damaged(`A record has no ${what}`);
}

export function knownTable(name: string): Table {
  return known("table", name, TABLES);
}

/** Refuses a record with a value that the reducer would have to branch on and does not know. */
export function checkRecord(table: Table, key: string, record: unknown): void {
  const { kind, status, step, phase, action, ending, flow } = propertiesOf(record);
  if (table === "session") known("record", key, SESSION_RECORDS);
  else if (table === "rounds" && ending) known("status", propertiesOf(ending).status, STATUSES);
  else if (table === "threads") {
    known("kind of thread", kind, THREAD_KINDS);
    known("status", status, STATUSES);
    known("step", step, THREAD_STEPS);
    if (flow) known("version of flows", propertiesOf(flow).version, [FLOW_VERSION]);
  } else if (table === "calls") {
    const actions = PHASES[known("phase", phase, Object.keys(PHASES) as Call["phase"][])];
    known("action", propertiesOf(action).kind, actions);
  }
}
