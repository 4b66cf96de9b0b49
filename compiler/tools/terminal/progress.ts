import type { AgentEvent } from "../../../runtime/api/events.js";
import { escapeControls, oneLine, type Paint } from "../../diagnostics/terminal-text.js";
import { digits } from "../../diagnostics/wording.js";
import { type CallNode, CallTree, nodeLine, treeLines } from "./call-tree.js";
import type { Screen } from "./screen.js";
import { type EventOf, type ProjectOutline, type StepTally, StepTracker } from "./step-tracker.js";
import { asYaml, indent, wrap } from "./text.js";

const SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏";
const FRAME_MS = 80;

/** Shows a run as it goes: on a terminal as a tree that is redrawn, and otherwise as a line for each event. */
export class Progress {
  readonly #screen: Screen;
  readonly #paint: Paint;
  readonly #tree: CallTree;
  readonly #steps: StepTracker;
  /** What the root's current model call has streamed. */
  #text = "";
  #output: unknown;
  #frame = 0;
  #timer: NodeJS.Timeout | undefined;

  constructor(screen: Screen, paint: Paint, outline: ProjectOutline) {
    this.#screen = screen;
    this.#paint = paint;
    this.#tree = new CallTree(outline.childBehind);
    this.#steps = new StepTracker(outline);
  }

  start(): void {
    if (this.#screen.isLive) this.#timer ??= setInterval(() => this.#redraw(), FRAME_MS);
  }

  /** Leaves the tree as it stands, and frees the screen. Streamed text is dropped, since the result follows. */
  stop(): void {
    clearInterval(this.#timer);
    this.#timer = undefined;
    this.#forgetStream();
    this.#summarise([]);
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
        if (event.model) this.#note("yellow", `${event.agent} falls back to ${event.model} (${event.error})`);
        else
          this.#note("yellow", `${event.agent} tries again in ${(event.delayMs / 1000).toFixed(1)} s: ${event.error}`);
        break;
      case "compaction":
        this.#note(
          "dim",
          `${event.agent} compacts its history from about ${digits(event.tokensBefore)} to ${digits(event.tokensAfter)} tokens`,
        );
        break;
      case "warning":
        this.#note("yellow", `warning: ${event.message}`);
        break;
      case "custom":
        this.#note("dim", `${event.agent} emits ${event.name} ${oneLine(JSON.stringify(event.data) ?? "", 160)}`);
        break;
      case "message":
        if (this.#steps.isOutsideLoops(event)) this.#summarise(event.path);
        this.#flush();
        this.#screen.print(indent(escapeControls(event.text.trimEnd()), this.#paint("cyan", "» ")));
        break;
      case "step-start":
      case "step-finish":
        this.#showStep(event);
        break;
      case "turn-start":
      case "reasoning-delta":
      case "source":
      case "input-required":
      case "finish":
        break;
      case "child-start":
      case "child-finish":
        if (!this.#steps.isBelowFolded(event.path)) this.#showNode(this.#tree.apply(event));
        break;
      default: {
        if (event.type === "tool-call" && event.path.length === 1) this.#keepText();
        const { label, isFolded } = this.#steps.follow(event);
        if (!isFolded) this.#showNode(this.#tree.apply(event, label));
      }
    }
  }

  /** Prints a node that has changed. On a terminal, the next frame does. */
  #showNode(node: CallNode | undefined): void {
    if (!node || this.#screen.isLive) return;
    const shown = node.ending ? { ...node, arguments: undefined } : node;
    this.#screen.print(`${"  ".repeat(node.depth)}${nodeLine(shown, "•", this.#paint)}`);
  }

  #showStep(event: EventOf<"step-start" | "step-finish">): void {
    const { path } = event;
    if (this.#steps.isOutsideLoops(event)) this.#summarise(path);
    if (event.type === "step-start") {
      this.#steps.start(event);
      return;
    }
    const label = this.#steps.finish(event);
    const text = event.error?.message ?? (event.status === "terminated" ? "stopped" : "");
    if (label !== undefined) this.#showNode(this.#tree.addEnded(path, label, event.status !== "completed", text));
  }

  /** Gives each step with folded runs one line, at the top level. */
  #summarise(path: readonly string[]): void {
    for (const tally of this.#steps.takeFinished(path)) {
      this.#showNode(this.#tree.addEnded([""], tally.label, tally.failed > 0, tallyText(tally)));
    }
  }

  #note(style: "yellow" | "dim", text: string): void {
    this.#flush();
    this.#screen.print(this.#paint(style, oneLine(text)));
  }

  /** Prints the text that the model streamed before a call, behind a margin, so it cannot imitate a line of agentc's. */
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
    const lines = (node: CallNode): string[] => treeLines(node, spinner, this.#paint);
    const ended = this.#tree.take("ended").flatMap(lines);
    const counts = this.#steps.folded.map(
      (tally) =>
        `${nodeLine({ name: tally.label, depth: 0, children: [] }, spinner, this.#paint)} ${oneLine(tallyText(tally))}`,
    );
    const live = [...this.#tree.roots.flatMap(lines), ...counts, ...this.#streamedLines()];
    this.#screen.draw(ended, live.length > 0 ? live : [this.#paint("cyan", spinner)]);
  }

  #streamedLines(): string[] {
    const { columns, rows } = this.#screen;
    const text = this.#output === undefined ? escapeControls(this.#text.slice(-columns * rows)) : asYaml(this.#output);
    return text === "" ? [] : wrap(text, columns - 3).map((line) => `${this.#paint("dim", "┆ ")}${line}`);
  }
}

function tallyText({ finished, failed, firstError }: StepTally): string {
  const failures = failed > 0 ? `, ${digits(failed)} failed${firstError ? `, first with: ${firstError}` : ""}` : "";
  return `${digits(finished)} runs${failures}`;
}
