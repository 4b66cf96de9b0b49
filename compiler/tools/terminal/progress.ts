import type { AgentEvent } from "../../../runtime/api/events.js";
import { escapeControls, oneLine, type Paint } from "../../diagnostics/terminal-text.js";
import { digits } from "../../diagnostics/wording.js";
import type { Screen } from "./screen.js";
import { type EventOf, type Outline, StepTracker, type Tally } from "./step-tracker.js";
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

  constructor(screen: Screen, paint: Paint, outline: Outline) {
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
  #showNode(node: Node | undefined): void {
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
    const lines = (node: Node): string[] => treeLines(node, spinner, this.#paint);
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

const LONGEST_VALUE = 160;

/** A call, a step, or one round of a child. */
interface Node {
  readonly id?: string;
  readonly depth: number;
  readonly name: string;
  readonly children: Node[];
  /** The path of the child agent that runs here. */
  runs?: string;
  arguments?: unknown;
  ending?: { readonly failed: boolean; readonly text: string };
}

type ChildLookup = Outline["childBehind"];

type TreeEvent = Extract<AgentEvent, { type: `tool-${string}` | `child-${string}` }>;

/** Arranges a run's events by who called whom. After a resume, the start of a call or a child may have no event. */
class CallTree {
  readonly roots: Node[] = [];
  readonly #open = new Set<Node>();
  readonly #childBehind: ChildLookup;

  constructor(childBehind: ChildLookup) {
    this.#childBehind = childBehind;
  }

  /** Returns the node that has changed, if any. `label` replaces the name of a call that a step makes. */
  apply(event: TreeEvent, label?: string): Node | undefined {
    const { path } = event;
    switch (event.type) {
      case "tool-call": {
        const node = this.#add(path, label ?? event.name, event.callId);
        const child = this.#childBehind(event.agent, event.name);
        // A question is shown in full when it is asked.
        const shown = event.name === "askClarification" ? undefined : event.arguments;
        return Object.assign(node, { arguments: shown }, child && { runs: [...path, child].join("/") });
      }
      case "tool-result": {
        const { callId, name, error, result } = event;
        const node = [...this.#open].find(({ id }) => id === callId) ?? this.#resumedCall(event);
        return this.#end(node ?? this.#add(path, label ?? name, callId), error !== undefined, error ?? preview(result));
      }
      // An inline child has no session, and its call stands for it.
      case "child-start":
        return event.sessionId === undefined ? undefined : this.#runner(path);
      case "child-finish": {
        if (event.sessionId === undefined) return undefined;
        const failed = event.status !== "completed";
        return this.#end(this.#runner(path), failed, event.error?.message ?? preview(event.output));
      }
    }
  }

  /** Adds a line for something that has ended and is not a call. */
  addEnded(path: readonly string[], name: string, failed: boolean, text: string): Node {
    return this.#end(this.#add(path, name), failed, text);
  }

  /** Removes the leading roots in which nothing is left to happen, or all of them. */
  take(which: "ended" | "all"): Node[] {
    const isOpen = (node: Node): boolean => !node.ending || node.children.some(isOpen);
    const firstOpen = which === "all" ? -1 : this.roots.findIndex(isOpen);
    if (which === "all") this.#open.clear();
    return this.roots.splice(0, firstOpen < 0 ? this.roots.length : firstOpen);
  }

  #resumedCall({ agent, name, path }: Extract<TreeEvent, { type: "tool-result" }>): Node | undefined {
    const runs = [...path, this.#childBehind(agent, name)].join("/");
    return [...this.#open].find((node) => node.id === undefined && node.runs === runs);
  }

  /** The node of the agent at a path. Two calls of one child share a path, but a call's id starts with its caller's. */
  #runner(path: readonly string[], callId = ""): Node {
    const runs = path.join("/");
    const candidates = [...this.#open].filter((node) => node.runs === runs);
    const known = candidates.find(({ id }) => callId.startsWith(`${id}.`)) ?? candidates.at(-1);
    return known ?? Object.assign(this.#add(path.slice(0, -1), path.at(-1) ?? ""), { runs });
  }

  #add(path: readonly string[], name: string, id?: string): Node {
    const node: Node = { ...(id && { id }), depth: path.length - 1, name, children: [] };
    (path.length > 1 ? this.#runner(path, id).children : this.roots).push(node);
    this.#open.add(node);
    return node;
  }

  #end(node: Node, failed: boolean, text: string): Node {
    this.#open.delete(node);
    return Object.assign(node, { ending: { failed, text } });
  }
}

function tallyText({ finished, failed, firstError }: Tally): string {
  const failures = failed > 0 ? `, ${digits(failed)} failed${firstError ? `, first with: ${firstError}` : ""}` : "";
  return `${digits(finished)} runs${failures}`;
}

function preview(value: unknown): string {
  const text = JSON.stringify(value) ?? "";
  return text === "{}" ? "" : oneLine(text, LONGEST_VALUE);
}

/** The line for one node. `busy` is the mark for a node that has not ended. */
function nodeLine({ name, arguments: args, ending }: Node, busy: string, paint: Paint): string {
  const mark = !ending ? paint("cyan", busy) : ending.failed ? paint("red", "✗") : paint("green", "✓");
  const shown = preview(args);
  const outcome = ending?.text && (ending.failed ? paint("red", oneLine(ending.text)) : ending.text);
  return [mark, paint("bold", oneLine(name, LONGEST_VALUE)), shown && paint("dim", shown), outcome && `→ ${outcome}`]
    .filter(Boolean)
    .join(" ");
}

function treeLines(node: Node, busy: string, paint: Paint): string[] {
  const below = node.children.flatMap((child, index) => {
    const [first, rest] = index < node.children.length - 1 ? ["├─ ", "│  "] : ["└─ ", "   "];
    return treeLines(child, busy, paint).map((line, row) => `${paint("dim", row === 0 ? first : rest)}${line}`);
  });
  return [nodeLine(node, busy, paint), ...below];
}
