import { createInterface } from "node:readline";
import { Problem } from "../project/execution/problem.js";
import type { Output } from "./screen.js";
import { oneLine, type Paint } from "./text.js";

/** A typed line's value, or what is wrong with it. */
export type Parsed<Value> = { readonly value: Value } | { readonly problem: string };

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

  /** Lines that are pasted at once are one answer, so that none is lost or answers the next question. */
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
