export interface Output extends NodeJS.WritableStream {
  readonly isTTY?: boolean;
  readonly columns?: number;
  readonly rows?: number;
}

const NO_WRAP = "\x1b[?7l";
const WRAP = "\x1b[?7h";
const ERASE_BELOW = "\r\x1b[J";

/** Lines that stay, and below them, on a terminal, lines that are redrawn. Text must be harmless before it gets here. */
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
