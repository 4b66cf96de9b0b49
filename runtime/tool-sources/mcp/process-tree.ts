import type { ChildProcess, ChildProcessWithoutNullStreams } from "node:child_process";
import { Socket } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import spawn from "cross-spawn";
import type { StringMap } from "./config.js";

const HAS_GROUPS = process.platform !== "win32";
const GRACE_MS = 1_000;
const POLL_MS = 10;

/**
 * Ends a process group once its own input closes, which the system does however the host ends, `kill -9` included.
 * So the host needs no signal handler, which would change what Ctrl-C does to it.
 */
const WATCHDOG = 'read -r _; kill -s TERM -- "-$1" && sleep 1 && kill -s KILL -- "-$1"';

/** A process and everything that it starts. It never keeps the host alive, and does not outlive it. */
export class ProcessTree {
  readonly root: ChildProcessWithoutNullStreams;
  readonly #watchdog: ChildProcess | undefined;

  constructor(command: string, args: readonly string[], options: { cwd: string; env: StringMap }) {
    this.root = spawn.spawn(command, args, { ...options, detached: HAS_GROUPS, windowsHide: true });
    letHostExit(this.root);
    if (!HAS_GROUPS || this.root.pid === undefined) return;
    this.#watchdog = spawn("/bin/sh", ["-c", WATCHDOG, "agentc-mcp-watchdog", String(this.root.pid)], {
      detached: true,
      stdio: ["pipe", "ignore", "ignore"],
    });
    // An image with no shell gets no watchdog; its processes end with the container.
    this.#watchdog.on("error", () => {});
    letHostExit(this.#watchdog);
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

function letHostExit(child: ChildProcess): void {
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
