import { escapeControls, painter } from "../../diagnostics/terminal-text.js";
import { plural } from "../../diagnostics/wording.js";
import { type SessionSearch, StoredSessions } from "../project/execution/stored-sessions.js";
import { loadAgents } from "../project/load-part.js";
import type { ExitCode, ProjectOptions } from "../terminal/report.js";
import { exitAfterOutput, usesColor } from "../terminal/report.js";
import { listingLines, sessionLines } from "../terminal/session-text.js";
import { wholeNumber } from "./flags.js";

export interface SessionsOptions extends ProjectOptions, SessionSearch {
  readonly json?: boolean | undefined;
  readonly limit?: string | undefined;
}

const MAX_LISTED = 1_000_000;

/** Prints a value as JSON, or its lines for people. */
type Print = (value: unknown, lines: () => readonly string[]) => void;

async function withSessions(
  options: SessionsOptions,
  use: (sessions: StoredSessions, print: Print) => Promise<void>,
): Promise<ExitCode> {
  const names = options.agent === undefined ? [] : [options.agent];
  const loaded = await loadAgents(names, { ...options, format: options.json ? "json" : "human" });
  if (!loaded) return 1;
  const sessions = await StoredSessions.open(loaded.root, loaded.project, options);
  const print: Print = (value, lines) =>
    void process.stdout.write(`${options.json ? escapeControls(JSON.stringify(value)) : lines().join("\n")}\n`);
  await use(sessions, print).finally(() => sessions.close());
  // A store from the bindings may hold connections open.
  return exitAfterOutput(0);
}

export function list(options: SessionsOptions): Promise<ExitCode> {
  const limit = wholeNumber("--limit", options.limit, 1, MAX_LISTED);
  return withSessions(options, async (sessions, print) => {
    const found = await sessions.list(limit + 1);
    const shown = found.slice(0, limit);
    print(shown, () => listingLines(shown, painter(usesColor(process.stdout))));
    if (found.length > limit) process.stderr.write(`These are the latest ${limit}. --limit shows more.\n`);
  });
}

export function show(id: string, options: SessionsOptions): Promise<ExitCode> {
  return withSessions(options, async (sessions, print) => {
    const session = await sessions.get(id);
    print(session, () => sessionLines(session, painter(usesColor(process.stdout))));
  });
}

export function remove(ids: readonly string[], options: SessionsOptions): Promise<ExitCode> {
  return withSessions(options, async (sessions, print) => {
    const deleted = [...new Set(ids)];
    await sessions.delete(deleted);
    print({ deleted }, () => [`Deleted ${plural(deleted.length, "session")}.`]);
  });
}
