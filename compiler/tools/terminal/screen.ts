// The terminal of `agentc run`: the lines it draws, the questions it asks, and the signals that stop it.

import { Console } from "node:console";
import { constants } from "node:os";
import { createInterface } from "node:readline";
import { type Readable, Writable } from "node:stream";
import { escapeControls, oneLine, type Paint, painter } from "../../diagnostics/terminal-text.js";
import { Problem, usesColor } from "./report.js";
import type { Parsed } from "./text-values.js";

export interface Output extends NodeJS.WritableStream {
  readonly isTTY?: boolean;
  readonly columns?: number;
  readonly rows?: number;
}

const NO_WRAP = "\x1b[?7l";
const WRAP = "\x1b[?7h";
const ERASE_BELOW = "\r\x1b[J";

/** Prints permanent lines and, on a terminal, redraws live lines below them. Callers escape control characters. */
export class Screen {
  readonly isLive: boolean;
  readonly #stream: Output;
  #live: readonly string[] = [];

  constructor(stream: Output, isLive: boolean) {
    this.#stream = stream;
    this.isLive = isLive;
  }

  get columns(): number {
    return this.#stream.columns || 80;
  }

  /** How many lines can be redrawn: one that has scrolled away cannot. */
  get rows(): number {
    return Math.max(1, (this.#stream.rows || 24) - 2);
  }

  print(text: string): void {
    this.draw([text], this.#live);
  }

  draw(lasting: readonly string[], live: readonly string[]): void {
    const lines = (texts: readonly string[]): string => texts.map((text) => `${text}\n`).join("");
    const erase = this.#live.length > 0 ? `\x1b[${this.#live.length}A${ERASE_BELOW}` : "";
    this.#live = this.isLive ? live.slice(-this.rows) : [];
    // With wrapping off, each line takes one row, however wide its characters are.
    const redrawn = this.#live.length > 0 ? `${NO_WRAP}${lines(this.#live)}${WRAP}` : "";
    if (erase || redrawn || lasting.length > 0) this.#stream.write(`${erase}${lines(lasting)}${redrawn}`);
  }
}

export interface PrompterOptions {
  readonly input: NodeJS.ReadableStream;
  readonly output: Output;
  readonly paint: Paint;
  /** Whether the terminal understands the sequences that line editing needs. */
  readonly canEdit: boolean;
  readonly signal: AbortSignal;
}

/** Asks a person. Ctrl-C, Ctrl-D and the signal end any question with the problem `interrupted`. */
export class Prompter {
  readonly paint: Paint;
  readonly #options: PrompterOptions;

  constructor(options: PrompterOptions) {
    this.paint = options.paint;
    this.#options = options;
  }

  say(text: string): void {
    this.#options.output.write(`${text}\n`);
  }

  /** Asks until `parse` takes the line. */
  async ask<Value>(prompt: string, parse: (line: string) => Parsed<Value>): Promise<Value> {
    for (;;) {
      const parsed = parse(await this.#readLine(`${oneLine(prompt)} ${this.paint("cyan", "›")} `));
      if ("value" in parsed) return parsed.value;
      this.say(this.paint("red", oneLine(parsed.problem)));
    }
  }

  /** Reads one answer. Lines that are pasted together count as one, so that none answers the next question. */
  #readLine(prompt: string): Promise<string> {
    const { input, output, canEdit, signal } = this.#options;
    return new Promise((resolve, reject) => {
      const reader = createInterface({ input, output, terminal: canEdit, prompt, signal });
      const lines: string[] = [];
      reader.on("SIGINT", () => reader.close());
      reader.on("line", (line) => {
        if (lines.push(line) === 1) setImmediate(() => reader.close());
      });
      reader.on("close", () => {
        if (lines.length > 0) return resolve([...lines, reader.line ?? ""].join("\n").trim());
        this.say("");
        reject(interrupted());
      });
      reader.prompt();
    });
  }
}

export function interrupted(): Problem {
  return new Problem("interrupted", "Stopped.");
}

/** Everything through which a run talks to its user. */
export interface Terminal {
  readonly screen: Screen;
  readonly paint: Paint;
  readonly prompter: Prompter | undefined;
  readonly pipe: Readable | undefined;
  /** Stops the run, and leaves it resumable. */
  readonly signal: AbortSignal;
}

const STOP_SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;

/** Opens the process's own terminal, and turns stop signals into an abort. With `isJson`, nobody is asked anything. */
export function openTerminal(isJson: boolean): Terminal {
  const { stdin, stderr } = process;
  const stopping = new AbortController();
  // A second signal of a kind finds no listener, and ends the process at once.
  for (const name of STOP_SIGNALS) process.once(name, () => stopping.abort(constants.signals[name]));
  // Writes to a closed terminal fail, which must not stop the run from being saved.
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

/** Sends what handlers log to the screen, so that standard output holds only the result. Returns the real writer. */
export function divertStandardOutput(screen: Screen): (text: string) => Promise<void> {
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
