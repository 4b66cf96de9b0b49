// Keeps one runner serving the latest build whose code loads, and replaces it after an edit or a crash.

import { createHash } from "node:crypto";
import { EventEmitter, once } from "node:events";
import fs from "node:fs";
import path from "node:path";
import { HttpError } from "../../../runtime/serve/errors.js";
import { describeError, errorCode } from "../../../runtime/support/unknown.js";
import type { Project } from "../../model/ir.js";
import { bundleCode } from "../project/execution/bundle.js";
import { printError } from "../terminal/report.js";
import { consoleFolder } from "./folder.js";
import type { ConsoleState } from "./protocol.js";
import type { Build, Cases } from "./runner/messages.js";
import { RunnerProcess } from "./runner-process.js";

/** How long a call in flight may go on in the old code after a save. Past it, its outcome is unknown. */
const REBUILD_GRACE_MS = 10_000;
const SHUTDOWN_GRACE_MS = 2000;
/** A runner that ends by itself this often within the period is not started again unasked. */
const MOST_CRASHES = 5;
const CRASH_PERIOD_MS = 30_000;

interface Runner {
  readonly process: RunnerProcess;
  readonly build: Build;
}

export type RunnerState = Pick<ConsoleState, "runner" | "runnerId" | "loadError" | "crash">;

/** A console that was killed has left its folder of bundles behind. */
function removeAbandonedBundles(root: string): void {
  const folder = consoleFolder(root);
  for (const name of fs.readdirSync(folder)) {
    const [, pid] = /^bundles-(\d+)$/.exec(name) ?? [];
    try {
      // Signal 0 only asks whether the process exists.
      if (pid) process.kill(Number(pid), 0);
    } catch (error) {
      if (errorCode(error) === "ESRCH") fs.rmSync(path.join(folder, name), { recursive: true, force: true });
    }
  }
}

export class Runners {
  readonly #root: string;
  readonly #onChange: () => void;
  readonly #onSession: (id: string) => void;
  readonly #changes = new EventEmitter().setMaxListeners(0);
  /** Those that have not ended yet, retiring ones included. */
  readonly #processes = new Set<RunnerProcess>();
  #current: Runner | undefined;
  /** The one that is loading. */
  #next: Runner | undefined;
  /** The latest that has loaded. */
  #lastGood: Build | undefined;
  #isBundling = false;
  #cases: Cases = new Map();
  #loadError: string | undefined;
  #crash: string | undefined;
  #crashTimes: number[] = [];

  constructor(root: string, onChange: () => void, onSession: (id: string) => void) {
    this.#root = root;
    this.#onChange = onChange;
    this.#onSession = onSession;
    removeAbandonedBundles(root);
  }

  get state(): RunnerState {
    const process = this.#current?.process;
    const status = process?.isStalled ? "stalled" : this.#isLoading ? "starting" : process ? "ready" : "none";
    return { runner: status, runnerId: process?.id ?? "", loadError: this.#loadError, crash: this.#crash };
  }

  get #isLoading(): boolean {
    return this.#isBundling || this.#next !== undefined;
  }

  get #folder(): string {
    return consoleFolder(this.#root, `bundles-${process.pid}`);
  }

  /** Bundles a project's code, and starts a runner on it unless it is the code that runs already. */
  async update(project: Project, cases: Cases, onRead: (file: string) => void): Promise<void> {
    this.#cases = cases;
    this.#isBundling = true;
    this.#changed();
    const draft = {
      agents: [...project.agents.keys()],
      bindings: project.bindings,
      outfile: path.join(this.#folder, "draft.mjs"),
    };
    try {
      await bundleCode(this.#root, project, draft, onRead);
      const digest = createHash("sha256").update(fs.readFileSync(draft.outfile)).digest("hex").slice(0, 16);
      const bundle = { ...draft, outfile: path.join(this.#folder, `${digest}.mjs`) };
      fs.renameSync(draft.outfile, bundle.outfile);
      const runs = (runner: Runner | undefined): boolean => runner?.build.bundle.outfile === bundle.outfile;
      this.#loadError = undefined;
      if (runs(this.#current) && !this.#current?.process.isStalled) this.#cancelNext();
      else if (!runs(this.#next)) this.#start({ project, bundle });
    } catch (error) {
      this.#failed(error);
    }
    for (const runner of this.#processes) runner.send({ type: "cases", cases });
    this.#isBundling = false;
    this.#changed();
  }

  /** Kills the runner, and starts another on the same code. */
  restart(): void {
    const process = this.#current?.process;
    process?.kill();
    if (process) this.#processes.delete(process);
    this.#current = undefined;
    this.#crash = undefined;
    if (this.#lastGood) this.#start(this.#lastGood, true);
    this.#changed();
  }

  dismissCrash(): void {
    this.#crash = undefined;
    this.#changed();
  }

  /**
   * Sends a request to the runner. One that starts work waits for code that is loading, so that it runs what was just
   * saved. A read that a runner's end cuts off is sent again to the next.
   */
  async fetch(route: string, init: RequestInit, needsLatest: boolean): Promise<Response> {
    for (;;) {
      while (this.#isLoading && (needsLatest || !this.#current)) await once(this.#changes, "change");
      const runner = this.#current?.process;
      if (!runner) throw new HttpError(503, { code: "closed", message: this.#loadError ?? "No build has loaded yet." });
      try {
        const response = await runner.fetch(route, init);
        if (response.ok || init.method !== "GET" || !runner.isStopping) return response;
      } catch (error) {
        // The connection breaks a moment before the process is seen to end.
        if (!runner.isStopping)
          await once(this.#changes, "change", { signal: AbortSignal.timeout(500) }).catch(() => {});
        if (runner === this.#current?.process) throw error;
        if (init.method !== "GET") throw new Error("The process that runs your code ended during this request.");
      }
    }
  }

  async close(): Promise<void> {
    this.#cancelNext();
    await Promise.all([...this.#processes].map((runner) => runner.stop(SHUTDOWN_GRACE_MS)));
    if (fs.existsSync(this.#root)) fs.rmSync(this.#folder, { recursive: true, force: true });
  }

  #changed(): void {
    this.#changes.emit("change");
    this.#onChange();
  }

  #failed(error: unknown): void {
    this.#loadError = describeError(error);
    printError(this.#loadError);
  }

  #cancelNext(): void {
    this.#next?.process.kill();
    if (this.#next) this.#processes.delete(this.#next.process);
    this.#next = undefined;
  }

  /** `isRestart` says that the code is not new, so what is known of newer code still holds. */
  #start(build: Build, isRestart = false): void {
    if (isRestart && this.#next) return;
    this.#cancelNext();
    const process = new RunnerProcess(this.#root, build, {
      onMessage: (message) => {
        if (message.type === "session") this.#onSession(message.id);
        if (message.type !== "crash") return;
        this.#crash = message.message;
        this.#changed();
      },
      onStall: () => this.#changed(),
      onExit: (how) => this.#crashed(runner, how),
    });
    const runner = { process, build };
    this.#next = runner;
    this.#processes.add(process);
    process.send({ type: "cases", cases: this.#cases });
    const settle = (outcome: () => void): void => {
      if (this.#next !== runner) return;
      this.#next = undefined;
      outcome();
      this.#changed();
    };
    process.loaded.then(
      () => settle(() => this.#promote(runner, isRestart)),
      (error: unknown) =>
        settle(() => {
          this.#processes.delete(process);
          this.#failed(error);
          if (!this.#current && this.#lastGood && !isRestart) this.#start(this.#lastGood, true);
        }),
    );
  }

  #promote(runner: Runner, isRestart: boolean): void {
    const old = this.#current?.process;
    this.#current = runner;
    this.#lastGood = runner.build;
    if (!isRestart) [this.#crash, this.#crashTimes] = [undefined, []];
    void old?.stop(REBUILD_GRACE_MS).then(() => this.#processes.delete(old));
    if (this.#isBundling) return;
    for (const name of fs.readdirSync(this.#folder)) {
      const file = path.join(this.#folder, name);
      if (file !== runner.build.bundle.outfile) fs.rmSync(file, { force: true });
    }
  }

  #crashed(runner: Runner, how: string): void {
    this.#processes.delete(runner.process);
    if (this.#current !== runner) return;
    this.#current = undefined;
    this.#crashTimes = [...this.#crashTimes.filter((time) => time > Date.now() - CRASH_PERIOD_MS), Date.now()];
    if (this.#crashTimes.length < MOST_CRASHES) {
      this.#crash = `Your code ended its process (${how}), so a new one was started.`;
      this.#start(runner.build, true);
    } else this.#failed(`Your code keeps ending its process (${how}).`);
    this.#changed();
  }
}
