import { Console } from "node:console";
import { constants } from "node:os";
import { Writable } from "node:stream";
import { quote, suggest } from "../../diagnostics/wording.js";
import { Problem } from "../project/execution/problem.js";
import { parseObject } from "../terminal/inputs.js";
import { type Outcome, outputText, summaryLines } from "../terminal/outcome.js";
import { Prompter } from "../terminal/prompter.js";
import { hasReplyFlags, type ReplyFlags } from "../terminal/requests.js";
import { failure, runAgent, type Terminal } from "../terminal/run-agent.js";
import { Screen } from "../terminal/screen.js";
import { escapeControls, painter } from "../terminal/text.js";
import { exitAfterOutput } from "./exit.js";
import { loadProject } from "./project.js";
import { type ProjectOptions, usesColor } from "./report.js";

export interface RunOptions extends ProjectOptions, ReplyFlags {
  readonly input?: string | undefined;
  readonly context?: string | undefined;
  readonly session?: string | undefined;
  readonly json?: boolean | undefined;
}

const WRONG_USAGE = [
  "unknown-agent",
  "invalid-input",
  "invalid-answer",
  "invalid-options",
  "session-not-found",
  "session-mismatch",
];
const STOP_SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;

export async function run(name: string, options: RunOptions): Promise<never> {
  const loaded = await loadProject({ ...options, format: options.json ? "json" : "human" });
  if (!loaded) return exitAfterOutput(1);
  // Handlers and MCP servers find their files the same way from any folder.
  process.chdir(loaded.root);
  const terminal = openTerminal(options.json === true);
  const writeResult = divertStandardOutput(terminal.screen);
  const start = async (): Promise<Outcome> => {
    const { agents } = loaded.project;
    const agent = agents.get(name);
    if (!agent)
      throw new Problem("unknown-agent", `There is no agent ${quote(name)}. ${suggest(name, agents.keys(), "")}`);
    if (hasReplyFlags(options) && options.session === undefined) {
      throw new Problem("invalid-options", "A reply needs the --session that is waiting for it.");
    }
    const input = options.input === undefined ? undefined : parseObject(options.input, "--input");
    const context = options.context === undefined ? undefined : parseObject(options.context, "--context");
    return runAgent({ ...loaded, agent, sessionId: options.session, input, context, flags: options }, terminal);
  };
  const outcome = await start().catch(failure);
  if (options.json) await writeResult(`${escapeControls(JSON.stringify(outcome))}\n`);
  else if (outcome.status === "completed") await writeResult(`${outputText(outcome.output)}\n`);
  for (const line of summaryLines(outcome, commandLine(name, options), terminal.paint)) terminal.screen.print(line);
  return exitAfterOutput(exitCodeOf(outcome, terminal.signal));
}

function commandLine(agent: string, { project }: RunOptions): string[] {
  // Whoever came through npx has no `agentc` on the path.
  const { npm_lifecycle_event: event, npm_lifecycle_script: script = "" } = process.env;
  const launcher = event === "npx" && /^["']?agentc\b/.test(script) ? ["npx"] : [];
  return [...launcher, "agentc", "run", agent, ...(project === undefined ? [] : ["--project", project])];
}

function openTerminal(isJson: boolean): Terminal {
  const { stdin, stderr } = process;
  const stopping = new AbortController();
  // A second signal of a kind finds no listener, and ends the process at once.
  for (const name of STOP_SIGNALS) process.once(name, () => stopping.abort(constants.signals[name]));
  // A terminal that has been closed refuses what is written while the run is put away.
  stderr.on("error", () => undefined);
  const { signal } = stopping;
  const paint = painter(usesColor(stderr));
  const canEdit = stderr.isTTY === true && process.env.TERM !== "dumb";
  const canAsk = stdin.isTTY && stderr.isTTY && !isJson;
  return {
    screen: new Screen(stderr, canEdit),
    paint,
    prompter: canAsk ? new Prompter({ input: stdin, output: stderr, paint, canEdit, signal }) : undefined,
    pipe: stdin.isTTY ? undefined : stdin,
    signal,
  };
}

/** Standard output is for the result alone, so what handlers log goes above the tree. Returns the real writer. */
function divertStandardOutput(screen: Screen): (text: string) => Promise<void> {
  const write = process.stdout.write.bind(process.stdout);
  const log = new Writable({
    write(chunk: Buffer, _encoding, done): void {
      if (chunk.length > 0) screen.print(escapeControls(chunk.toString().replace(/\n$/, "")));
      done();
    },
  });
  process.stdout.write = log.write.bind(log);
  Object.assign(console, new Console(log));
  return (text) => new Promise((sent) => write(text, () => sent()));
}

function exitCodeOf(outcome: Outcome, { reason = constants.signals.SIGINT }: AbortSignal): number {
  if (outcome.status === "completed") return 0;
  if (outcome.status === "interrupted") return 128 + reason;
  return outcome.status === "failed" && WRONG_USAGE.includes(outcome.error.code) ? 2 : 1;
}
