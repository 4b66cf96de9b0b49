// The upgrade from format 1, where a thread's record held its calls, its children and their notices. Every id stays as
// it was, since engines' histories and idempotency keys hold them.

import type { ToolOutput } from "../api/models.js";
import type { Usage } from "../api/sessions.js";
import { DEFAULT_LIMITS } from "../contract/limits.js";
import type { CallRequest } from "../core/call-state.js";
import type { Ending, Entry, Round, RoundConfig, Settings, Setup, Slot, Thread, Totals } from "../core/state.js";
import { isLive } from "../core/state.js";
import { isOwnCall } from "../core/transcript.js";
import { actsIn, filledNames, outcomeFrom } from "./format-1-calls.js";
import type { ParsedRecords } from "./format-checks.js";

interface OldCall extends CallRequest, Slot {
  id: string;
  phase: string;
  action: { kind: string; timeoutMs?: number; idempotent?: boolean };
  child?: string;
  result?: ToolOutput;
}

interface OldThread extends Omit<Thread, "mailbox" | "notices" | "actCount"> {
  calls: OldCall[];
  children: string[];
  mailbox: string[];
  notices: { child: string; round: number; text: string }[];
}

type OldSetup = Setup & Omit<RoundConfig, "setup" | "largeResults">;

/** The actions of built-in tools, which format 2 does not keep once they have run. */
const BUILT_IN_ACTIONS = ["answered", "spawn", "send", "wait", "status", "terminate", "list"];
const RESULT_CHARS = 20_000;
const READER = "readInput";

export function upgradeFormat1(records: ParsedRecords): void {
  const read = <Value>(name: string): Value => {
    if (!records.has(name)) throw new Error(`The record ${name} is missing`);
    return records.get(name) as Value;
  };
  const take = <Value>(name: string): Value | undefined => {
    const value = records.get(name);
    records.delete(name);
    return value as Value | undefined;
  };
  const settings = read<Settings>("session/settings");
  const { context } = settings;
  records.set("session/settings", { ...settings, limits: { ...DEFAULT_LIMITS, ...settings.limits } });
  const { relay: _, ...totals } = read<Totals & { relay?: unknown }>("session/totals");
  const oldThreads: OldThread[] = [];
  for (const [name, record] of records) {
    if (name.startsWith("threads/")) oldThreads.push(record as OldThread);
    // They were on their way to a caller of the earlier release, which cannot read on.
    else if (name.startsWith("events/")) records.delete(name);
  }

  for (const { calls, children: _children, mailbox, ...old } of oldThreads) {
    const { id } = old;
    const thread: Thread = { ...old, mailbox: mailbox.map((text) => ({ text, context })), notices: [], actCount: 0 };
    records.set(`threads/${id}`, thread);
    const setup = take<OldSetup>(`setups/${id}`);
    if (setup) {
      const { system, tools, ...config } = setup;
      records.set(`setups/${id}/0`, { system, tools });
      thread.config = { ...config, setup: 0 };
      if (tools.some(({ name }) => name === READER))
        thread.config.largeResults = { maxChars: RESULT_CHARS, reader: READER };
    }
    // While calls are open, their reply is the last message.
    if (calls.length > 0) thread.reply = { message: thread.messageCount - 1, calls: calls.length };
    const entryAt = (index: number): Entry => read(`messages/${id}/${index}`);
    for (const [place, call] of calls.entries()) {
      const part = entryAt(thread.messageCount - 1).message.content.filter(isOwnCall)[place];
      const filled = part && filledNames(call.arguments, part, setup?.tools ?? [], call.action.kind === "child");
      records.set(`calls/${call.id}`, upgradeCall(id, filled?.length && !call.builtIn ? { ...call, filled } : call));
    }
    const openResults = calls.map(({ action, result }) => (action.idempotent ? undefined : result));
    for (const act of isLive(thread) ? actsIn(thread, entryAt, openResults) : [])
      records.set(`acts/${id}/${++thread.actCount}`, act);
    for (let number = 1, message = 0; number <= thread.round; number++) {
      while (message < thread.messageCount && entryAt(message).round < number) message++;
      const round: Round = { firstMessage: message };
      if (number === thread.round && thread.kind !== "inline") round.context = context;
      const outcome = thread.kind === "root" && take<Ending & { usage: Usage }>(`outcomes/${number}`);
      if (outcome) {
        const { usage, ...ending } = outcome;
        Object.assign(round, { ending, usage });
      }
      records.set(`rounds/${id}/${number}`, round);
    }
  }

  let order = 0;
  for (const { children, notices } of oldThreads) {
    for (const child of children) records.set(`children/${child}`, ++order);
    for (const { child, round, text } of notices) {
      // A child that was replaced is gone. A sibling carries its notice, under a round that matches none of its own.
      const isGone = !children.includes(child);
      read<Thread>(`threads/${isGone ? children[0] : child}`).notices.push({
        round: isGone ? 0 : round,
        order: ++order,
        text,
      });
    }
  }
  records.set("session/totals", { ...totals, events: 0, order });
}

/** A phase or an action that format 1 did not have passes through, for the format's own check to refuse. */
function upgradeCall(thread: string, { child, result, ...call }: OldCall): object {
  const { phase, action } = call;
  const common = { ...call, thread, startedAt: null, decisions: [] };
  const isBuiltIn = BUILT_IN_ACTIONS.includes(action.kind);
  if (phase === "child" && isBuiltIn) {
    const { kind, timeoutMs } = action;
    return { ...common, phase: "wait", action: { kind: "wait", child, untilIdle: kind === "wait", timeoutMs } };
  }
  if (!result) return common;
  return { ...common, action: isBuiltIn ? { kind: "none" } : action, outcome: outcomeFrom(result), endedAt: null };
}

/** The tables that only format 1 has. */
export const FORMAT_1_TABLES: readonly string[] = ["outcomes", "events"];
