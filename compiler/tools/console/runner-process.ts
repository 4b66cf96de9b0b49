// One runner's process, from the server's side.

import { type ChildProcess, fork } from "node:child_process";
import { randomUUID } from "node:crypto";
import { fileURLToPath } from "node:url";
import { withDeadline } from "../../../runtime/support/async.js";
import type { Build, FromRunner, ToRunner } from "./runner/messages.js";

const LOAD_TIMEOUT_MS = 30_000;
const PING_MS = 500;
/** After this many pings without an answer, the process counts as stalled. */
const MISSED_PINGS = 8;
/** How long a process may take to exit once its calls' time is up. */
const EXIT_MS = 2000;

export interface RunnerListener {
  onMessage(message: FromRunner): void;
  /** `isStalled` has changed. */
  onStall(): void;
  /** It has ended without being asked to. */
  onExit(how: string): void;
}

export class RunnerProcess {
  readonly id: string = randomUUID();
  /** Resolves to its URL once the project's code has loaded, and rejects if that fails. */
  readonly loaded: Promise<string>;
  readonly #token = randomUUID();
  readonly #child: ChildProcess;
  readonly #exited: Promise<string>;
  #missedPings = 0;
  #isStopping = false;

  constructor(root: string, build: Build, listener: RunnerListener) {
    const child = fork(fileURLToPath(new URL("./runner/main.js", import.meta.url)), {
      cwd: root,
      serialization: "advanced",
      stdio: ["ignore", "inherit", "inherit", "ipc"],
    });
    this.#child = child;
    this.#exited = new Promise((resolve) => {
      child.on("error", (error) => resolve(error.message));
      child.on("exit", (code, signal) => resolve(signal ?? `exit code ${code}`));
    });
    const loading = new Promise<string>((resolve, reject) => {
      child.on("message", (message: FromRunner) => {
        const wasStalled = this.isStalled;
        this.#missedPings = 0;
        if (wasStalled) listener.onStall();
        if (message.type === "ready") resolve(message.url);
        else if (message.type === "failed") reject(new Error(message.message));
        else listener.onMessage(message);
      });
      void this.#exited.then((how) => reject(new Error(`Your code ended its process while it was loading (${how}).`)));
    });
    this.loaded = withDeadline(loading, LOAD_TIMEOUT_MS, () => {
      throw new Error(`Your code was still loading after ${LOAD_TIMEOUT_MS / 1000} seconds.`);
    });
    this.loaded.then(
      () => this.#monitor(listener),
      () => this.kill(),
    );
    this.send({ type: "load", root, build, token: this.#token });
  }

  /** Whether the project's code has kept the process from answering for some seconds. */
  get isStalled(): boolean {
    return this.#missedPings >= MISSED_PINGS;
  }

  get isStopping(): boolean {
    return this.#isStopping;
  }

  send(message: ToRunner): void {
    if (this.#child.connected) this.#child.send(message, () => undefined);
  }

  async fetch(path: string, init: RequestInit): Promise<Response> {
    const headers = { "content-type": "application/json", authorization: `Bearer ${this.#token}` };
    return fetch(`${await this.loaded}${path}`, { ...init, headers });
  }

  /** Gives calls in flight `graceMs` to end. */
  async stop(graceMs: number): Promise<void> {
    this.#isStopping = true;
    this.send({ type: "stop", graceMs });
    await withDeadline<unknown>(this.#exited, this.isStalled ? 0 : graceMs + EXIT_MS, () => this.kill());
    await this.#exited;
  }

  kill(): void {
    this.#isStopping = true;
    this.#child.kill("SIGKILL");
  }

  #monitor(listener: RunnerListener): void {
    // Pings are counted and not timed, since a long build blocks this process too.
    const timer = setInterval(() => {
      if (++this.#missedPings === MISSED_PINGS) listener.onStall();
      this.send({ type: "ping" });
    }, PING_MS);
    void this.#exited.then((how) => {
      clearInterval(timer);
      if (!this.#isStopping) listener.onExit(how);
    });
  }
}
