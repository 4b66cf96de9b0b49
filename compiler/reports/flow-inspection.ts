// What `agentc inspect` shows of a flow: its steps, where each input comes from, and the types of both.

import type { FilledValue } from "../../runtime/contract/definition.js";
import type { CallStep, Step } from "../../runtime/contract/flow.js";
import type { StepNode } from "../../runtime/contract/flow-program.js";
import { topLevel } from "../../runtime/contract/flow-program.js";
import type { JsonSchema } from "../../runtime/contract/json.js";
import { fieldSpelling, spelling } from "../analysis/types/assignability.js";
import { oneLine } from "../diagnostics/terminal-text.js";
import { type Agent, approvalText, type Callable, type Flow } from "../model/ir.js";
import { selfContained } from "../model/references.js";
import { fieldsOf, type Schema } from "../model/schemas.js";
import { argumentsOf, calleeOf } from "../model/steps.js";

/** One input of a call. */
interface Wire {
  readonly name: string;
  /** What the callee takes, as a signature writes it. */
  readonly type: string;
  readonly required: boolean;
  /** The step's `inputs`, the flow's input of that name, the `inputs` of the entry in `functions`, or nothing. */
  readonly source: "step" | "name" | "entry" | "none";
  /** The expression, where its text is known. */
  readonly from: string | undefined;
}

export interface InspectedStep {
  readonly id: string | undefined;
  /** Its place in the YAML, which names it in events when it has no id. */
  readonly path: string;
  /** Its key in YAML, and that key's value. */
  readonly kind: string;
  readonly text: string;
  readonly settings: { readonly [key: string]: string | number | undefined };
  readonly inputs: readonly Wire[] | undefined;
  readonly value: { readonly type: string; readonly optional: boolean; readonly schema: JsonSchema } | undefined;
  /** The lists of steps inside it, by keys such as `then` and `cases.label`. */
  readonly blocks: readonly { readonly key: string; readonly steps: readonly InspectedStep[] }[];
}

export function inspectSteps(agent: Agent, flow: Flow): InspectedStep[] {
  const inspect = ({ step, blocks }: StepNode, path: string): InspectedStep => {
    const { keyword = step.kind, text = "", value, inputs } = flow.sources.get(step) ?? {};
    const callee = step.kind === "call" ? calleeOf(agent, step) : undefined;
    return {
      id: step.id,
      path,
      kind: keyword,
      text,
      settings: settingsOf(step, callee),
      inputs: step.kind === "call" && callee ? wiresOf(step, callee, inputs) : undefined,
      value: value && { type: spelling(value.schema), optional: value.isOptional, schema: selfContained(value.schema) },
      blocks: Array.from(blocks, ([key, { nodes }]) => ({ key, steps: inspectAll(nodes, `${path}.${key}`) })),
    };
  };
  const inspectAll = (nodes: readonly StepNode[], path: string): InspectedStep[] =>
    nodes.map((node, index) => inspect(node, `${path}[${index}]`));
  return inspectAll(topLevel(flow.steps), "steps");
}

function settingsOf(step: Step, callee: Callable | undefined): InspectedStep["settings"] {
  switch (step.kind) {
    case "call":
      return { thread: step.thread, retries: step.retries, approval: callee && approvalText(callee) };
    case "loop":
      return { max: step.max };
    case "each":
      return { as: step.as, concurrency: step.concurrency };
    default:
      return {};
  }
}

function wiresOf(step: CallStep, callee: Callable, written: ReadonlyMap<string, string> | undefined): Wire[] {
  const fills = new Map(Object.entries(callee.inputs ?? {}));
  return fieldsOf(callee.input).map(({ name, schema, isRequired }): Wire => {
    const wire = { name, type: spelling(schema), required: isRequired };
    const fill = fills.get(name);
    if (fill) return { ...wire, source: "entry", from: fillText(fill) };
    if (written?.has(name)) return { ...wire, source: "step", from: written.get(name) };
    const isByName = Object.hasOwn(argumentsOf(step), name);
    return { ...wire, source: isByName ? "name" : "none", from: isByName ? name : undefined };
  });
}

function fillText(fill: FilledValue): string | undefined {
  if ("input" in fill) return fill.input;
  if ("context" in fill) return `context.${fill.context}`;
  return Array.isArray(fill.value) ? undefined : JSON.stringify(fill.value);
}

/** An object's fields, as a signature writes them. */
export function fieldList(schema: Schema | undefined): string {
  return oneLine(fieldsOf(schema).map(fieldSpelling).join(", ")) || "nothing";
}

const SOURCE_NOTES = { step: "", name: "(by name)", entry: "(filled by its entry)", none: "(not given)" } as const;

export function stepLines(steps: readonly InspectedStep[]): string[] {
  return steps.flatMap(({ id, kind, text, settings, inputs = [], value, blocks }) => {
    const notes = Object.entries(settings).flatMap(([key, set]) => (set === undefined ? [] : [`${key} ${set}`]));
    const heading = [id && `${id} =`, kind, text, notes.length > 0 && `(${notes.join(", ")})`];
    const wires = inputs.map(({ name, type, required, source, from }) => [
      `${name}${required ? "" : "?"}:${type}`,
      from && `← ${from}`,
      SOURCE_NOTES[source],
    ]);
    const result = value && `→ ${value.type}${value.optional ? " (may be absent)" : ""}`;
    // A step's main list needs no heading.
    const inner = blocks.flatMap(({ key, steps: members }) =>
      ["loop", "do", "parallel"].includes(key)
        ? stepLines(members)
        : [`${oneLine(key)}:${members.length > 0 ? "" : " []"}`, ...indented(stepLines(members))],
    );
    return [line(heading), ...indented([...wires.map(line), ...(result ? [oneLine(result)] : []), ...inner])];
  });
}

function line(parts: readonly (string | false | undefined)[]): string {
  return oneLine(parts.filter(Boolean).join(" "));
}

function indented(lines: readonly string[]): string[] {
  return lines.map((text) => `  ${text}`);
}
