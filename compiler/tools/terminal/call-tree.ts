// A run's calls, steps and children as a tree, and that tree's lines in a terminal.

import type { AgentEvent } from "../../../runtime/api/events.js";
import { oneLine, type Paint } from "../../diagnostics/terminal-text.js";
import type { ProjectOutline } from "./step-tracker.js";

const LONGEST_VALUE = 160;

/** A call, a step, or one round of a child. */
export interface CallNode {
  readonly id?: string;
  readonly depth: number;
  readonly name: string;
  readonly children: CallNode[];
  /** The path of the child agent that runs here. */
  runs?: string;
  arguments?: unknown;
  ending?: { readonly failed: boolean; readonly text: string };
}

type ChildLookup = ProjectOutline["childBehind"];

type TreeEvent = Extract<AgentEvent, { type: `tool-${string}` | `child-${string}` }>;

/** Arranges a run's events by who called whom. After a resume, the start of a call or a child may have no event. */
export class CallTree {
  readonly roots: CallNode[] = [];
  readonly #open = new Set<CallNode>();
  readonly #openCalls = new Map<string | undefined, CallNode>();
  readonly #childBehind: ChildLookup;

  constructor(childBehind: ChildLookup) {
    this.#childBehind = childBehind;
  }

  /** Returns the node that has changed, if any. `label` replaces the name of a call that a step makes. */
  apply(event: TreeEvent, label?: string): CallNode | undefined {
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
        const node = this.#openCalls.get(callId) ?? this.#resumedCall(event);
        return this.#end(node ?? this.#add(path, label ?? name, callId), error !== undefined, error ?? preview(result));
      }
      // An inline child has no session, and its call stands for it.
      case "child-start":
        return event.sessionId === undefined ? undefined : this.#agentNode(path);
      case "child-finish": {
        if (event.sessionId === undefined) return undefined;
        const failed = event.status !== "completed";
        return this.#end(this.#agentNode(path), failed, event.error?.message ?? preview(event.output));
      }
    }
  }

  /** Adds a line for something that has ended and is not a call. */
  addEnded(path: readonly string[], name: string, failed: boolean, text: string): CallNode {
    return this.#end(this.#add(path, name), failed, text);
  }

  /** Removes the leading roots in which nothing is left to happen, or all of them. */
  take(which: "ended" | "all"): CallNode[] {
    const isOpen = (node: CallNode): boolean => !node.ending || node.children.some(isOpen);
    const firstOpen = which === "all" ? -1 : this.roots.findIndex(isOpen);
    if (which === "all") for (const open of [this.#open, this.#openCalls]) open.clear();
    return this.roots.splice(0, firstOpen < 0 ? this.roots.length : firstOpen);
  }

  #resumedCall({ agent, name, path }: Extract<TreeEvent, { type: "tool-result" }>): CallNode | undefined {
    const runs = [...path, this.#childBehind(agent, name)].join("/");
    return [...this.#open].find((node) => node.id === undefined && node.runs === runs);
  }

  /** The node of the agent at a path. Two calls of one child share a path, but a call's id starts with its caller's. */
  #agentNode(path: readonly string[], callId = ""): CallNode {
    const runs = path.join("/");
    const candidates = [...this.#open].filter((node) => node.runs === runs);
    const known = candidates.find(({ id }) => callId.startsWith(`${id}.`)) ?? candidates.at(-1);
    return known ?? Object.assign(this.#add(path.slice(0, -1), path.at(-1) ?? ""), { runs });
  }

  #add(path: readonly string[], name: string, id?: string): CallNode {
    const node: CallNode = { ...(id && { id }), depth: path.length - 1, name, children: [] };
    (path.length > 1 ? this.#agentNode(path, id).children : this.roots).push(node);
    this.#open.add(node);
    this.#openCalls.set(id, node);
    return node;
  }

  #end(node: CallNode, failed: boolean, text: string): CallNode {
    this.#open.delete(node);
    this.#openCalls.delete(node.id);
    return Object.assign(node, { ending: { failed, text } });
  }
}

function preview(value: unknown): string {
  const text = JSON.stringify(value) ?? "";
  return text === "{}" ? "" : oneLine(text, LONGEST_VALUE);
}

/** The line for one node. `busy` is the mark for a node that has not ended. */
export function nodeLine({ name, arguments: args, ending }: CallNode, busy: string, paint: Paint): string {
  const mark = !ending ? paint("cyan", busy) : ending.failed ? paint("red", "✗") : paint("green", "✓");
  const shown = preview(args);
  const outcome = ending?.text && (ending.failed ? paint("red", oneLine(ending.text)) : ending.text);
  return [mark, paint("bold", oneLine(name, LONGEST_VALUE)), shown && paint("dim", shown), outcome && `→ ${outcome}`]
    .filter(Boolean)
    .join(" ");
}

export function treeLines(node: CallNode, busy: string, paint: Paint): string[] {
  const below = node.children.flatMap((child, index) => {
    const [first, rest] = index < node.children.length - 1 ? ["├─ ", "│  "] : ["└─ ", "   "];
    return treeLines(child, busy, paint).map((line, row) => `${paint("dim", row === 0 ? first : rest)}${line}`);
  });
  return [nodeLine(node, busy, paint), ...below];
}
