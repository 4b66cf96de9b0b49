import type { AgentEvent } from "../../../runtime/api/events.js";
import { CallTree, type ChildLookup, type Node, nodeLine, treeLines } from "./call-tree.js";
import type { Screen } from "./screen.js";
import { asYaml, escapeControls, indent, oneLine, type Paint, wrap } from "./text.js";

const SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏";
const FRAME_MS = 80;

/** Shows a run as it goes: on a terminal as a tree that is redrawn, and otherwise as a line for each event. */
export class Progress {
  readonly #screen: Screen;
  readonly #paint: Paint;
  readonly #tree: CallTree;
  /** What the root's current model call has streamed. */
  #text = "";
  #output: unknown;
  #frame = 0;
  #timer: NodeJS.Timeout | undefined;

  constructor(screen: Screen, paint: Paint, childBehind: ChildLookup) {
    this.#screen = screen;
    this.#paint = paint;
    this.#tree = new CallTree(childBehind);
  }

  start(): void {
    if (this.#screen.isLive) this.#timer ??= setInterval(() => this.#redraw(), FRAME_MS);
  }

  /** Leaves the tree as it stands, and frees the screen. Streamed text is dropped, since the result follows. */
  stop(): void {
    clearInterval(this.#timer);
    this.#timer = undefined;
    this.#forgetStream();
    const nodes = this.#tree.take("all");
    if (this.#screen.isLive) {
      this.#screen.draw(
        nodes.flatMap((node) => treeLines(node, "…", this.#paint)),
        [],
      );
    }
  }

  show(event: AgentEvent): void {
    switch (event.type) {
      case "text-delta":
        this.#text += event.text;
        break;
      case "output-delta":
        this.#output = event.output;
        break;
      case "retry":
        if (event.path.length === 1) this.#forgetStream();
        this.#note("yellow", `${event.agent} tries again in ${(event.delayMs / 1000).toFixed(1)} s: ${event.error}`);
        break;
      case "warning":
        this.#note("yellow", `warning: ${event.message}`);
        break;
      case "custom":
        this.#note("dim", `${event.agent} emits ${event.name} ${oneLine(JSON.stringify(event.data) ?? "", 160)}`);
        break;
      case "input-required":
      case "finish":
        break;
      default: {
        if (event.type === "tool-call" && event.path.length === 1) this.#keepText();
        const node = this.#tree.apply(event);
        if (!node || this.#screen.isLive) break;
        const shown = node.ending ? { ...node, arguments: undefined } : node;
        this.#screen.print(`${"  ".repeat(node.depth)}${nodeLine(shown, "•", this.#paint)}`);
      }
    }
  }

  #note(style: "yellow" | "dim", text: string): void {
    this.#flush();
    this.#screen.print(this.#paint(style, oneLine(text)));
  }

  /** Text before a call is the model thinking aloud. The margin keeps it from passing for a line of ours. */
  #keepText(): void {
    const text = this.#text.trim();
    this.#forgetStream();
    if (text === "") return;
    this.#flush();
    this.#screen.print(indent(escapeControls(text), this.#paint("dim", "┆ ")));
  }

  #forgetStream(): void {
    this.#text = "";
    this.#output = undefined;
  }

  #flush(): void {
    if (this.#timer) this.#redraw();
  }

  #redraw(): void {
    const spinner = SPINNER.charAt(this.#frame++ % SPINNER.length);
    const lines = (node: Node): string[] => treeLines(node, spinner, this.#paint);
    const ended = this.#tree.take("ended").flatMap(lines);
    const live = [...this.#tree.roots.flatMap(lines), ...this.#streamedLines()];
    this.#screen.draw(ended, live.length > 0 ? live : [this.#paint("cyan", spinner)]);
  }

  #streamedLines(): string[] {
    const { columns, rows } = this.#screen;
    const text = this.#output === undefined ? escapeControls(this.#text.slice(-columns * rows)) : asYaml(this.#output);
    return text === "" ? [] : wrap(text, columns - 3).map((line) => `${this.#paint("dim", "┆ ")}${line}`);
  }
}
