// An agent with `steps`: what it may declare, and its steps checked and lowered to the program that the runtime runs.

import type { Step } from "../../../runtime/contract/flow.js";
import { CONTEXT_PREFIX } from "../../../runtime/contract/names.js";
import type { Reporter } from "../../diagnostics/reporter.js";
import { quote } from "../../diagnostics/wording.js";
import type { Flow, StepSource } from "../../model/ir.js";
import type { Schema } from "../../model/schemas.js";
import type { AgentHeader } from "../agents/agent-file.js";
import type { AgentScopes } from "../agents/agent-scope.js";
import { needs } from "../expressions/expectation.js";
import { fieldTypes, type Scope } from "../expressions/index.js";
import type { AnalysisContext } from "../functions/entries.js";
import type { FunctionList } from "../functions/function-list.js";
import { lowerType } from "../types/lowering.js";
import { type Callees, resolveCallees } from "./callees.js";
import { FlowWalker } from "./control-flow.js";
import { warnOfForgottenValues } from "./forgotten-values.js";
import type { StepValue } from "./knowledge.js";
import { type Block, type FlowOutline, outlineFlow, type WrittenStep, writtenValue } from "./outline.js";
import type { CallDefaults } from "./simple-steps.js";

/** A flow with all resolved that does not depend on the agents below it. */
export interface FlowDraft extends Callees {
  readonly outline: FlowOutline;
  readonly statedTypes: ReadonlyMap<WrittenStep, Schema | "broken">;
}

const ON_AN_AGENT = "Move it to an agent that one of the steps runs.";

/** The keys that only a model has a use for, each with what a flow does in its place. */
const MODEL_KEYS = {
  model: ON_AN_AGENT,
  systemPrompt: ON_AN_AGENT,
  maxTurns: "Bound a `loop` with `max`. `limits.steps` bounds a round.",
  clarification: "Remove it. A flow asks a person only in an `ask` step.",
  historyRounds: ON_AN_AGENT,
  compaction: ON_AN_AGENT,
  persistentAgents: "To keep an agent's history, give its steps a `thread`.",
  functionDiscovery: ON_AN_AGENT,
  autoUpgrade: ON_AN_AGENT,
  contextFields: ON_AN_AGENT,
  skills: ON_AN_AGENT,
} as const;

/** A flow's header without the keys of a model, which are reported. Any other agent's is returned as it is. */
export function withoutModelKeys(header: AgentHeader, reporter: Reporter): AgentHeader {
  const { data, place } = header.file;
  if (data.steps === undefined) return header;
  for (const [key, hint] of Object.entries(MODEL_KEYS).filter(([key]) => key in data)) {
    const isInherited = place.at(key).source !== place.source;
    reporter.report("invalid-value", place.at(key).key, `A flow has no model, so it takes no ${quote(key)}.`, {
      hint: isInherited ? "Extend an agent that has no such key. To use this one's model, run it in a step." : hint,
      related: [[place.at("steps").key, "this makes it a flow"]],
    });
  }
  const own = Object.entries(data).filter(([key]) => !Object.hasOwn(MODEL_KEYS, key));
  return { ...header, file: { ...header.file, data: Object.fromEntries(own) } };
}

/** Resolves the callees and stated types of a flow's steps. Undefined for an agent that has no steps. */
export function draftFlow(header: AgentHeader, list: FunctionList, analysis: AnalysisContext): FlowDraft | undefined {
  const { data, place } = header.file;
  if (data.steps === undefined) return undefined;
  const { reporter } = analysis;
  const outline = outlineFlow(data.steps, place.at("steps"), inputNames(header) ?? new Set(), reporter);
  const statedTypes = new Map<WrittenStep, Schema | "broken">();
  for (const step of outline.all.filter(({ kind }) => kind === "value")) {
    const [text, at] = [step.data.type, step.place.at("type")];
    if (text !== undefined) statedTypes.set(step, lowerType(text, at, header.scope, reporter) ?? "broken");
    else if (at.isDamaged) statedTypes.set(step, "broken");
  }
  return { ...resolveCallees(outline.all, list, analysis), outline, statedTypes };
}

function inputNames({ signature }: AgentHeader): Set<string> | undefined {
  return signature && new Set(fieldTypes(signature.input.schema).map(([name]) => name));
}

/** Checks the names, types and paths of a flow's steps, and lowers them to the program that the runtime runs. */
export function lowerFlow(
  { outline, byStep, statedTypes }: FlowDraft,
  header: AgentHeader,
  scopes: AgentScopes,
  functionsOf: CallDefaults["functionsOf"],
  reporter: Reporter,
): Flow {
  const shape = header.signature?.output;
  const output =
    shape && !shape.isBroken ? { ...needs("the flow's result", shape.schema), fieldNoun: "output" } : undefined;
  const scope = outerScope(header, scopes);
  const flow = { outline, scope, callees: byStep, statedTypes, output, inputs: inputNames(header), functionsOf };
  const walker = new FlowWalker(flow, reporter);
  const { steps, isComplete } = walker.walk();
  if (!isComplete) reportOpenEnd(outline.root, reporter);
  warnOfForgottenValues(steps, outline, reporter);
  return {
    steps,
    sources: new Map(Array.from(walker.origins, ([step, origin]): [Step, StepSource] => [step, sourceOf(...origin)])),
  };
}

/** The flow's inputs, its context and its vars. A run gives a flow its context as one object. */
function outerScope({ signature, file }: AgentHeader, scopes: AgentScopes): Scope {
  const inputs = new Map(
    fieldTypes(signature?.input.schema).map(
      ([name, type]) => [name, signature?.input.isBroken ? "broken" : type] as const,
    ),
  );
  const unknown = (name: string): string => `This flow has no input or step ${quote(name)}.`;
  const hint = (name: string): string | undefined =>
    /^(steps?|inputs?)$/.test(name)
      ? `Leave out ${quote(`${name}.`)}: inputs and steps are read by their own names.`
      : undefined;
  const shared = scopes.over({
    bindings: inputs,
    schema: signature?.input.schema,
    isIncomplete: !signature,
    unknown,
    hint,
  });
  const steps = file.place.at("steps");
  // A name that the file seems to declare may have been lost with a mistake that has been reported.
  const mayBeLost = (name: string): boolean =>
    steps.isDamaged &&
    new RegExp(`\\b(id|name|as)\\W{1,4}${name.replaceAll("$", "\\$")}\\b`, "i").test(steps.source.text);
  return {
    lookup: (name) => shared.lookup(name) ?? (mayBeLost(name) ? "broken" : undefined),
    names: () => shared.names(),
    sites: shared.sites,
    unknown,
    lower: (name) =>
      name.startsWith(CONTEXT_PREFIX)
        ? ["get", ["var", "context"], name.slice(CONTEXT_PREFIX.length)]
        : shared.lower?.(name),
    isQualified: (name, field) => !inputs.has(name) && shared.isQualified?.(name, field) === true,
  };
}

function reportOpenEnd(root: Block, reporter: Reporter): void {
  const last = root.steps.at(-1);
  const at = last?.kind ? last.place.at(last.kind).key : root.place;
  const hint =
    last?.kind === "if" || last?.kind === "switch"
      ? `End every branch with \`return\` or \`fail\`${last.kind === "if" && !last.data.else ? ", `else` included" : ""}, or add a \`return\` after this step.`
      : "Add a `return` step after this one, with a value for each output.";
  reporter.report("incomplete-flow", at, "The flow can end here without a `return`.", { hint });
}

function sourceOf({ kind = "value", data }: WrittenStep, value: StepValue | undefined): StepSource {
  const written = kind === "loop" || kind === "parallel" ? "" : data[kind];
  const inputs = new Map(Object.entries(data.inputs ?? {}).map(([name, given]) => [name, writtenValue(given)]));
  return { keyword: kind, text: writtenValue(written), inputs, value: typeof value === "object" ? value : undefined };
}
