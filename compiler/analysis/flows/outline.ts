// A flow's steps as a tree in which each knows what encloses it, and the rules that need nothing but that tree.

import type { Reporter } from "../../diagnostics/reporter.js";
import { listOf, quote } from "../../diagnostics/wording.js";
import { camelCase } from "../../model/naming.js";
import { itemsOf, type StepDeclaration } from "../../syntax/declarations.js";
import { isIdentifier } from "../../syntax/expression.js";
import type { Place } from "../../syntax/place.js";
import type { List } from "../../syntax/schemas/parts.js";
import { kindsWithKey, STEP_KINDS, type StepKind } from "../../syntax/schemas/steps.js";
import { asYaml } from "../../syntax/value-hints.js";

/** A list of steps. Each step of a `parallel` is a block of its own. */
export interface Block {
  readonly key: "steps" | "then" | "else" | "cases" | "default" | "loop" | "do" | "parallel" | "onError";
  /** For one of `cases`. */
  readonly label?: string;
  readonly owner: WrittenStep | undefined;
  readonly place: Place;
  readonly steps: WrittenStep[];
}

export interface WrittenStep {
  /** Undefined for a step whose mistake has been reported. */
  readonly kind: StepKind | undefined;
  readonly data: StepDeclaration;
  readonly place: Place;
  readonly parent: Block;
  readonly blocks: Block[];
  /** Its place among all steps, in the order in which they are written. */
  readonly index: number;
}

export interface FlowOutline {
  readonly root: Block;
  /** Every step, in order. */
  readonly all: readonly WrittenStep[];
  readonly byId: ReadonlyMap<string, WrittenStep>;
  /** Names that are declared twice, or wrongly. That has been reported, so their uses are not checked. */
  readonly faultyNames: ReadonlySet<string>;
}

export const DEFAULT_CONCURRENCY = 8;

export function itemName({ data }: WrittenStep): string {
  return data.as ?? "item";
}

/** The parts of an `each` that is written as another language's loop, such as `x in list`. */
export function foreignHeader({ data: { each } }: WrittenStep): { item: string; list: string } | undefined {
  const text = typeof each === "string" ? each.trim() : "";
  const { item, list } =
    (
      /^(?:(?:for|const|let|var) +){0,2}(?<item>\w+) +(?:in|of) +(?<list>\S.*)$/.exec(text) ??
      /^(?<list>.*\S) as (?<item>\w+)$/.exec(text)
    )?.groups ?? {};
  return item && list ? { item, list } : undefined;
}

/** The blocks around a step, from the inside out. */
export function blocksAround(step: WrittenStep): Block[] {
  const blocks: Block[] = [];
  for (let block: Block | undefined = step.parent; block; block = block.owner?.parent) blocks.push(block);
  return blocks;
}

export function blockOf(step: WrittenStep, key: Block["key"]): Block | undefined {
  return step.blocks.find((block) => block.key === key);
}

/** The steps of a block at every depth, without those inside an `each`. */
export function stepsWithin(block: Block): WrittenStep[] {
  if (block.key === "do") return [];
  return block.steps.flatMap((step) => [step, ...step.blocks.flatMap(stepsWithin)]);
}

/** The blocks of the nearest step that holds both, if they are in different ones. */
export function partingBlocks(one: WrittenStep, other: WrittenStep): [Block, Block] | undefined {
  const [these, those] = [blocksAround(one).reverse(), blocksAround(other).reverse()];
  const depth = these.findIndex((block, index) => block !== those[index]);
  const [first, second] = [these[depth], those[depth]];
  return first && second && first.owner === second.owner ? [first, second] : undefined;
}

export function outlineFlow(
  steps: List<object>,
  place: Place,
  inputs: ReadonlySet<string>,
  reporter: Reporter,
): FlowOutline {
  const all: WrittenStep[] = [];
  const block = (list: readonly (readonly [StepDeclaration, Place])[], fields: Omit<Block, "steps">): Block => {
    const made: Block = { ...fields, steps: [] };
    for (const [data, at] of list) {
      const kind = kindOf(data, at, reporter);
      const step: WrittenStep = { kind, data, place: at, parent: made, blocks: [], index: all.length };
      all.push(step);
      made.steps.push(step);
      for (const key of kind ? (["then", "loop", "else", "do", "onError"] as const) : []) addBlock(step, key);
      for (const [label, inner] of kind ? Object.entries(data.cases ?? {}) : []) {
        const where = at.at("cases").at(label);
        step.blocks.push(block(written(inner, where), { key: "cases", label, owner: step, place: where }));
      }
      if (kind) addBlock(step, "default");
      for (const branch of written(data.parallel ?? [], at.at("parallel"))) {
        step.blocks.push(block([branch], { key: "parallel", owner: step, place: branch[1] }));
      }
    }
    return made;
  };
  const addBlock = (owner: WrittenStep, key: "then" | "loop" | "else" | "do" | "onError" | "default"): void => {
    const [list, where] = [owner.data[key], owner.place.at(key)];
    // A list that was dropped stands as one step of no kind, which may have done anything.
    // `onError` counts only if it was dropped itself, or every step's value in a broken flow would become optional.
    const isLost = where.segment === "onError" ? where.isItselfDamaged : where.isDamaged;
    const items = list ? written(list, where) : isLost ? [[{}, where] as const] : undefined;
    if (items) owner.blocks.push(block(items, { key, owner, place: where }));
  };
  const root = block(written(steps, place), { key: "steps", owner: undefined, place });
  checkThreads(all, reporter);
  return { root, all, ...declareNames(all, inputs, reporter) };
}

/** The steps of a list, with an empty one in the place of each that was dropped. */
function written(list: List<object>, place: Place): [StepDeclaration, Place][] {
  return itemsOf(
    Array.from(list, (step) => step ?? {}),
    place,
  );
}

function kindOf(data: StepDeclaration, place: Place, reporter: Reporter): StepKind | undefined {
  const kind = STEP_KINDS.find((key) => data[key] !== undefined);
  if (kind || place.isDamaged) return kind;
  const stray = Object.keys(data).find((key) => key !== "id");
  const owners = stray === undefined ? [] : kindsWithKey(stray);
  reporter.report("missing-key", place, "This step does not say what it does.", {
    hint:
      stray === undefined
        ? `Add one of ${listOf(STEP_KINDS, "or", STEP_KINDS.length)}.`
        : `${quote(stray)} goes with ${listOf(owners, "or")}. If it belongs to the step above, remove its \`- \`.`,
  });
  return undefined;
}

function declareNames(
  all: readonly WrittenStep[],
  inputs: ReadonlySet<string>,
  reporter: Reporter,
): Pick<FlowOutline, "byId" | "faultyNames"> {
  const byId = new Map<string, WrittenStep>();
  const faultyNames = new Set<string>();
  const isFree = (name: string, at: Place, earlier: Place | undefined, hint: string): boolean => {
    if (!isIdentifier(name) || name.startsWith("$") || name === "__proto__") {
      reporter.report("invalid-name", at, `An expression cannot read ${quote(name)} as a name.`, {
        hint: `Use letters, digits and \`_\`, starting with a letter${name.includes("-") ? `, as in ${quote(camelCase(name))}` : ""}.`,
      });
      // `my-step.text` reads as a subtraction.
      for (const word of name.split(/\W/)) if (!inputs.has(word)) faultyNames.add(word);
    } else if (name === "context" || name === "vars" || name === "error") {
      reporter.report("reserved-name", at, `In a flow, the name ${quote(name)} is taken.`, { hint });
    } else if (inputs.has(name)) {
      reporter.report("name-collision", at, `${quote(name)} is one of the flow's inputs already.`, { hint });
    } else if (earlier) {
      const related = [[earlier, "the other one"]] as const;
      reporter.report("name-collision", at, `The name ${quote(name)} is used twice in this flow.`, { hint, related });
    } else return true;
    faultyNames.add(name);
    return false;
  };
  for (const step of all) {
    const { id } = step.data;
    const hint = "Choose another. To take the value of whichever branch ran, put the `id` on the `if` or `switch`.";
    if (id !== undefined && isFree(id, step.place.at("id"), byId.get(id)?.place.at("id"), hint)) byId.set(id, step);
  }
  for (const step of all.filter(({ kind }) => kind === "each")) {
    const header = foreignHeader(step);
    if (header) {
      reporter.report("invalid-expression", step.place.at("each"), "`each` takes the list alone.", {
        hint: `Name the item with \`as\`:\neach: ${asYaml(header.list)}\nas: ${header.item}`,
      });
      faultyNames.add(header.item);
      continue;
    }
    const name = itemName(step);
    const outer = blocksAround(step).find(({ key, owner }) => key === "do" && owner && itemName(owner) === name);
    const earlier = byId.get(name)?.place.at("id") ?? outer?.owner?.place.at("as");
    isFree(name, step.place.at("as"), earlier, "Give the item another name with `as`.");
  }
  return { byId, faultyNames };
}

/** A thread is one conversation, so it cannot take two turns at once. */
function checkThreads(all: readonly WrittenStep[], reporter: Reporter): void {
  const lastUses = new Map<string, WrittenStep>();
  for (const step of all) {
    const { thread } = step.data;
    if (thread === undefined) continue;
    const at = step.place.at("thread");
    const earlier = lastUses.get(thread);
    lastUses.set(thread, step);
    const fanOut = blocksAround(step).find(({ key, owner }) => key === "do" && owner?.data.concurrency !== 1)?.owner;
    if (fanOut && !fanOut.place.at("concurrency").isDamaged) {
      reporter.report(
        "invalid-value",
        at,
        `The passes of this \`each\` would use the thread ${quote(thread)} at once.`,
        {
          hint: "Set `concurrency: 1` on the `each`, or remove `thread`.",
          related: [[fanOut.place.at("each").key, "runs several items at once"]],
        },
      );
    } else if (earlier && partingBlocks(earlier, step)?.[0].key === "parallel") {
      reporter.report("invalid-value", at, `Two steps of a \`parallel\` use the thread ${quote(thread)} at once.`, {
        hint: "Give each its own thread, or run one after the other.",
        related: [[earlier.place.at("thread"), "the other one"]],
      });
    }
  }
}

/** A YAML value on one line, with its expressions as they were written. */
export function writtenValue(value: unknown): string {
  if (Array.isArray(value)) return `[${value.map(writtenValue).join(", ")}]`;
  if (typeof value !== "object" || value === null) return String(value).trim();
  const members = Object.entries(value).map(([key, member]) => `${key}: ${writtenValue(member)}`);
  return members.length > 0 ? `{ ${members.join(", ")} }` : "{}";
}
