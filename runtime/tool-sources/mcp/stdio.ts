// MCP over a child process's input and output. Only this file of the MCP client needs Node.

import type { ChildProcess, ChildProcessWithoutNullStreams } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { Socket } from "node:net";
import { dirname, join, resolve } from "node:path";
import { finished } from "node:stream/promises";
import type { JSONRPCMessage, Transport } from "@modelcontextprotocol/client";
import spawn from "cross-spawn";
import { sleep, withDeadline } from "../../support/async.js";
import { describeError, propertiesOf } from "../../support/unknown.js";
import type { StdioSettings, StringMap } from "../settings.js";
import type { ClientModule, Link, LinkFailure } from "./endpoint.js";
import { withExactDigits } from "./results.js";

const ROOT_MARKERS = ["agentc.yaml", "mcp.lock.json"];
const KEPT_STDERR_CHARS = 16_000;
const SHOWN_STDERR_LINES = 20;
const DRAIN_MS = 200;

class NotSentError extends Error {}

/** The folder that a server starts in. Without a `root`, the project is looked for upward, as the commands do. */
export function workingDirectory(settings: StdioSettings, root: string = findProjectRoot()): string {
  return resolve(root, settings.cwd ?? ".");
}

/** True of a file or folder, and of one that the server has yet to make in an existing folder. */
export function isPath(directory: string, text: string): boolean {
  const parent = dirname(text);
  // The parent of a bare word is `.`, and that of a token that starts with a slash is the root.
  const namesParent = parent !== dirname(parent);
  return existsSync(resolve(directory, text)) || (namesParent && existsSync(resolve(directory, parent)));
}

function findProjectRoot(): string {
  for (let folder = process.cwd(); ; folder = dirname(folder)) {
    if (ROOT_MARKERS.some((marker) => existsSync(join(folder, marker)))) return folder;
    if (folder === dirname(folder)) return process.cwd();
  }
}

/** Whether an unreadable line is a malformed reply, which must fail its call, rather than log output. */
function isMeantAsReply(line: string): boolean {
  try {
    const { jsonrpc, id, method } = propertiesOf(JSON.parse(line));
    return jsonrpc !== undefined && typeof id === "number" && method === undefined;
  } catch {
    return line.startsWith('{"jsonrpc"');
  }
}

interface Launch {
  readonly command: string;
  readonly args: readonly string[];
  readonly cwd: string;
  readonly env: StringMap;
}

/**
 * Takes the place of the client's stdio transport, which ends only the process that it started (not a server behind
 * `npx` or a shell) and keeps the host alive, and which waits for ever for a reply that it could not read.
 */
export class StdioLink implements Link, Transport {
  onclose?: Transport["onclose"];
  onmessage?: Transport["onmessage"];
  readonly transport: Transport = this;
  readonly #sdk: ClientModule;
  readonly #launch: Launch;
  #tree: ProcessTree | undefined;
  #unfinishedLine = "";
  #stderr = "";
  #endReason: string | undefined;
  #closing: Promise<void> | undefined;

  constructor(sdk: ClientModule, launch: Launch) {
    this.#sdk = sdk;
    this.#launch = launch;
  }

  async start(): Promise<void> {
    const { command, args, cwd, env } = this.#launch;
    if (this.#closing) throw new NotSentError("the connection was closed");
    if (!existsSync(cwd)) throw new Error(`its folder ${cwd} does not exist`);
    this.#tree = new ProcessTree(command, args, { cwd, env });
    const child = this.#tree.root;
    child.on("error", (error: NodeJS.ErrnoException) => {
      this.#fail(error.code === "ENOENT" ? `the command ${command} was not found` : error.message);
    });
    await once(child, "spawn");
    child.on("exit", (code, signal) => this.#fail(`its process ended with ${signal ?? `exit code ${code}`}`));
    // A failed write is reported to its own callback.
    child.stdin.on("error", () => {});
    child.stdout.setEncoding("utf8").on("data", (text: string) => this.#receive(text));
    child.stdout.on("close", () => void this.close());
    child.stderr.setEncoding("utf8").on("data", (text: string) => this.#keepStderr(text));
  }

  send(message: JSONRPCMessage): Promise<void> {
    return new Promise((sent, reject) => {
      const fail = (): void => reject(new NotSentError("its process no longer reads its input"));
      if (!this.#tree || this.#closing) fail();
      else this.#tree.root.stdin.write(this.#sdk.serializeMessage(message), (error) => (error ? fail() : sent()));
    });
  }

  explain(error: unknown): LinkFailure {
    const cause = (error instanceof this.#sdk.ProtocolError ? undefined : this.#endReason) ?? describeError(error);
    const lastLines = this.#stderr.trim().split(/\r?\n/).slice(-SHOWN_STDERR_LINES).join("\n");
    return {
      reason: lastLines ? `${cause}. It last wrote:\n${lastLines}` : cause,
      outcome: error instanceof NotSentError ? "stale" : "unknown",
    };
  }

  close(): Promise<void> {
    this.#closing ??= this.#shutDown();
    return this.#closing;
  }

  async #shutDown(): Promise<void> {
    if (this.#tree?.root.pid !== undefined) {
      await this.#tree.end();
      // A reply or an error message may still be in the pipes.
      const { stdout, stderr } = this.#tree.root;
      await withDeadline<unknown>(Promise.allSettled([finished(stdout), finished(stderr)]), DRAIN_MS, () => {});
      stdout.destroy();
      stderr.destroy();
    }
    this.onclose?.();
  }

  #fail(reason: string): void {
    this.#endReason ??= reason;
    void this.close();
  }

  #receive(text: string): void {
    const lines = text.split("\n");
    lines[0] = this.#unfinishedLine + lines[0];
    this.#unfinishedLine = lines.pop() ?? "";
    for (const line of lines) {
      try {
        this.onmessage?.(this.#sdk.deserializeMessage(withExactDigits(line)));
      } catch {
        if (isMeantAsReply(line)) this.#fail("it sent a reply that is not valid JSON-RPC");
      }
    }
    const limit = this.#sdk.STDIO_DEFAULT_MAX_BUFFER_SIZE;
    if (this.#unfinishedLine.length <= limit) return;
    this.#unfinishedLine = "";
    this.#fail(`it sent a message of more than ${limit / 2 ** 20} MB`);
  }

  #keepStderr(text: string): void {
    this.#stderr += text;
    if (this.#stderr.length <= KEPT_STDERR_CHARS) return;
    // Only whole lines are kept: a secret that is cut in two would not be recognised.
    this.#stderr = this.#stderr.slice(-KEPT_STDERR_CHARS).replace(/^[^\n]*/, "");
  }
}

const HAS_GROUPS = process.platform !== "win32";
const GRACE_MS = 1_000;
const POLL_MS = 10;

/**
 * Ends a process group once its own input closes, which the system does however the host ends, `kill -9` included.
 * So the host needs no signal handler, which would change what Ctrl-C does to it.
 */
const WATCHDOG = 'read -r _; kill -s TERM -- "-$1" && sleep 1 && kill -s KILL -- "-$1"';

/** A process and everything that it starts. It never keeps the host alive, and does not outlive it. */
class ProcessTree {
  readonly root: ChildProcessWithoutNullStreams;
  readonly #watchdog: ChildProcess | undefined;

  constructor(command: string, args: readonly string[], options: { cwd: string; env: StringMap }) {
    this.root = spawn.spawn(command, args, { ...options, detached: HAS_GROUPS, windowsHide: true });
    unrefChild(this.root);
    if (!HAS_GROUPS || this.root.pid === undefined) return;
    this.#watchdog = spawn("/bin/sh", ["-c", WATCHDOG, "agentc-mcp-watchdog", String(this.root.pid)], {
      detached: true,
      stdio: ["pipe", "ignore", "ignore"],
    });
    // An image with no shell gets no watchdog; its processes end with the container.
    this.#watchdog.on("error", () => {});
    unrefChild(this.#watchdog);
  }

  /** Closes the input, as the protocol asks, then terminates and at last kills whatever is left. */
  async end(): Promise<void> {
    const { pid } = this.root;
    if (pid === undefined) return;
    this.root.stdin.end();
    await waitUntil(() => hasExited(this.root));
    if (HAS_GROUPS) {
      for (const signal of ["SIGTERM", "SIGKILL"] as const) {
        if (signalGroup(pid, signal)) await waitUntil(() => !signalGroup(pid, 0));
      }
    } else if (!hasExited(this.root)) {
      spawn.sync("taskkill", ["/pid", String(pid), "/t", "/f"], { windowsHide: true });
    }
    const watchdog = this.#watchdog;
    if (watchdog?.kill("SIGKILL")) await waitUntil(() => hasExited(watchdog));
  }
}

function unrefChild(child: ChildProcess): void {
  if (child.pid === undefined) return;
  child.unref();
  for (const stream of child.stdio) if (stream instanceof Socket) stream.unref();
}

function hasExited(child: ChildProcess): boolean {
  return child.exitCode !== null || child.signalCode !== null;
}

/** False when the group has no member left. */
function signalGroup(leader: number, signal: NodeJS.Signals | 0): boolean {
  try {
    return process.kill(-leader, signal);
  } catch {
    return false;
  }
}

async function waitUntil(done: () => boolean): Promise<void> {
  for (let waited = 0; waited < GRACE_MS && !done(); waited += POLL_MS) await sleep(POLL_MS);
}
