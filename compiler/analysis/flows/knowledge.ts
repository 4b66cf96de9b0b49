// What is known at one point of a flow about the names that its expressions can read.

import { quote } from "../../diagnostics/wording.js";
import type { Schema } from "../../model/schemas.js";
import { type Binding, isEntryName, type Narrowings, type Refusal, type Scope } from "../expressions/scope.js";
import { joinTypes, optional, type ValueType } from "../expressions/value-types.js";
import { type Site, site } from "../mentions.js";
import { blocksAround, type FlowOutline, partingBlocks, stepsWithin, type WrittenStep } from "./outline.js";

export interface Entry {
  /** "unsure" stands for a type that a broken condition may have been meant to narrow. */
  readonly type: ValueType | "broken" | "unsure";
  /** Set for the id of a step that has not run in this pass of its loop, so that the value is an earlier pass's. */
  readonly isPrevious?: boolean;
}

class Entries extends Map<string, Entry> {
  /** The name of each write, oldest first. */
  readonly written: string[] = [];

  override set(name: string, entry: Entry): this {
    this.written.push(name);
    return super.set(name, entry);
  }
}

/** The entries that one stretch of steps has added to those of the state that it began in. */
export class PathState {
  readonly own = new Entries();
  readonly parent: PathState | undefined;
  /** Whether a step that could not be read may have ended this path. */
  mayHaveEnded = false;

  /** A name that holds only in this state and those inside it. */
  local: string | undefined;

  constructor(parent?: PathState) {
    this.parent = parent;
  }

  get(name: string): Entry | undefined {
    return this.own.get(name) ?? this.parent?.get(name);
  }

  /** A state inside this one with one more name: `error`, or the item of an `each`. */
  withLocal(name: string, type: Entry["type"]): PathState {
    const inner = new PathState(this);
    inner.local = name;
    inner.own.set(name, { type });
    return inner;
  }

  /** This state and those around it that are inside `base`, from the inside out. */
  layersAbove(base: PathState | undefined): PathState[] {
    const layers: PathState[] = [];
    for (let state: PathState | undefined = this; state && state !== base; state = state.parent) layers.push(state);
    return layers;
  }

  /** A copy of all that this has added to `base`, which later steps do not change. */
  snapshot(base: PathState): PathState {
    const copy = new PathState(base);
    for (const state of this.layersAbove(base)) {
      for (const [name, entry] of state.own) if (!copy.own.has(name)) copy.own.set(name, entry);
      if (state.local !== undefined) copy.own.delete(state.local);
      copy.mayHaveEnded ||= state.mayHaveEnded;
    }
    return copy;
  }
}

/** The type of a step's value. "none" is for a step that has no value. */
export type StepValue = ValueType | "broken" | "none";

/** Answers what a name means at a step, and joins the states of branches. */
export class Knowledge {
  /** The value of each step with an id that has been checked, before any narrowing. */
  readonly #values = new Map<string, Schema | "none">();
  /** The ids whose previous pass was read while their type was not known. */
  readonly unknownReads = new Set<string>();
  /** The ids whose previous pass a condition has narrowed. */
  readonly #narrowedEarly = new Set<string>();
  /** The ids of steps that were not checked, after a reported mistake. */
  readonly #skipped = new Set<string>();
  readonly #outline: FlowOutline;
  readonly #outer: Scope;

  /** `outer` has the flow's inputs and its context. */
  constructor(outline: FlowOutline, outer: Scope) {
    this.#outline = outline;
    this.#outer = outer;
  }

  get knownCount(): number {
    return this.#values.size;
  }

  /** Records that a step has run. */
  define({ data: { id } }: WrittenStep, value: StepValue, state: PathState): void {
    if (id === undefined) return;
    if (value !== "broken") this.#values.set(id, value === "none" ? value : value.schema);
    if (value !== "none") state.own.set(id, { type: value });
  }

  /** Records that some steps will not be checked, so that reading their ids reports nothing. */
  passOver(steps: readonly WrittenStep[]): void {
    for (const step of steps) {
      for (const { data } of [step, ...step.blocks.flatMap((block) => stepsWithin(block))]) {
        if (data.id !== undefined) this.#skipped.add(data.id);
      }
    }
  }

  narrow(state: PathState, facts: Narrowings): PathState {
    for (const [name, type] of facts) {
      const isPrevious = this.#isPrevious(name, state);
      if (isPrevious) this.#narrowedEarly.add(name);
      state.own.set(name, { type, isPrevious });
    }
    return state;
  }

  #isPrevious(name: string, state: PathState): boolean {
    return this.#outline.byId.has(name) && (state.get(name)?.isPrevious ?? !state.get(name));
  }

  /** Undoes what conditions have shown about the previous pass of some steps, whose values may now be cleared. */
  forget(state: PathState, isCleared: (step: WrittenStep) => boolean): PathState {
    for (const name of this.#narrowedEarly) {
      const step = this.#outline.byId.get(name);
      if (step && state.get(name)?.isPrevious && isCleared(step)) {
        state.own.set(name, { type: this.#maybe(name), isPrevious: true });
      }
    }
    return state;
  }

  /** After a loop, any step in it may have run, if only in an earlier pass. */
  settle(state: PathState, body: readonly WrittenStep[]): PathState {
    for (const { data } of body) {
      if (data.id === undefined || this.#values.get(data.id) === "none") continue;
      const entry = state.get(data.id);
      if (!entry || entry.isPrevious) state.own.set(data.id, { type: this.#maybe(data.id) });
    }
    return state;
  }

  /** Adds to `base` what holds whichever of the branches that began in it was taken. */
  join(base: PathState, branches: readonly PathState[]): void {
    const sound = branches.filter(({ mayHaveEnded }) => !mayHaveEnded);
    const taken = sound.length > 0 ? sound : branches;
    base.mayHaveEnded ||= sound.length === 0;
    const joined = new Map<string, Entry>();
    for (const name of new Set(branches.flatMap(({ own }) => [...own.keys()]))) {
      const entry = this.#joinEntries(name, base, taken);
      if (entry || taken.length < branches.length) joined.set(name, entry ?? { type: "broken" });
    }
    for (const [name, entry] of joined) base.own.set(name, entry);
  }

  #joinEntries(name: string, base: PathState, branches: readonly PathState[]): Entry | undefined {
    if (isEntryName(name) && branches.some((branch) => !branch.get(name))) return undefined;
    const types: ValueType[] = [];
    let [current, previous] = [0, 0];
    for (const branch of branches) {
      const entry = branch.get(name);
      const type = entry?.type ?? (this.#outline.byId.has(name) ? undefined : this.#outer.lookup(name));
      if (type === "unsure") return branches.length > 1 ? base.get(name) : entry;
      if (type === "broken") return { type };
      if (type && "schema" in type) types.push(type);
      if (entry?.isPrevious) previous++;
      else if (type) current++;
    }
    if (current === branches.length || previous === branches.length) {
      return { type: joinTypes(types), isPrevious: previous > 0 };
    }
    return current > 0 ? { type: this.#maybe(name) } : undefined;
  }

  #maybe(id: string): ValueType | "broken" {
    const schema = this.#values.get(id);
    return schema === undefined || schema === "none" ? "broken" : optional(schema);
  }

  /** The names that the expressions of a step can read. */
  scopeAt(step: WrittenStep, state: PathState): Scope {
    const { byId, faultyNames } = this.#outline;
    const lookup = (name: string): Binding | undefined => {
      if (faultyNames.has(name) || this.#skipped.has(name)) return "broken";
      const [entry, source] = [state.get(name), byId.get(name)];
      const hidden = source && hiddenFrom(step, source);
      if (hidden) return hidden;
      if (entry) return entry.type === "unsure" ? "broken" : entry.type;
      if (isEntryName(name)) return undefined;
      return source ? this.#notYetRun(name, source, step) : this.#outer.lookup(name);
    };
    const names = (): string[] => {
      const local = state
        .layersAbove(undefined)
        .flatMap(({ own }) => [...own.keys()].filter((name) => !isEntryName(name)));
      const repeated = [...byId].filter(([, source]) => sharesLoop(step, source)).map(([id]) => id);
      return [...new Set([...this.#outer.names(), ...local, ...repeated])];
    };
    // The next `onError` has an `error` of its own.
    const mayChange = (name: string): boolean => name === "error" || this.#isPrevious(name, state);
    const sites = (name: string): readonly Site[] => {
      const each = blocksAround(step).find(({ key, owner }) => key === "do" && owner?.data.as === name)?.owner;
      if (each) return [site("item", name, each.place.at("as"))];
      const source = byId.get(name);
      return source ? [site("step", name, source.place.at("id"))] : (this.#outer.sites?.(name) ?? []);
    };
    return { ...this.#outer, lookup, names, mayChange, sites };
  }

  #notYetRun(id: string, source: WrittenStep, reader: WrittenStep): Binding {
    if (this.#values.get(id) === "none") {
      return refusal(source, `The step ${quote(id)} has no value.`, noValueHint(source));
    }
    if (sharesLoop(reader, source)) {
      if (!this.#values.has(id)) this.unknownReads.add(id);
      return this.#maybe(id);
    }
    const hint =
      source.index > reader.index && !partingBlocks(source, reader)
        ? "Move that step up. Only inside a `loop` can a later step be read, for its previous pass."
        : source === reader || blocksAround(reader).some(({ owner }) => owner === source)
          ? "A step has its value only once it has ended."
          : "It is in a branch that does not lead here.";
    return refusal(source, `The step ${quote(id)} cannot have run yet.`, hint);
  }
}

function refusal(source: WrittenStep, message: string, hint: string): Refusal {
  return { code: "unknown-variable", message, hint, related: [[source.place.at("id"), "that step"]] };
}

function noValueHint({ kind }: WrittenStep): string {
  if (kind === "loop" || kind === "parallel") return "Read the steps inside it by their own ids.";
  return kind === "if" || kind === "switch" ? "End its branches with a step that has one." : "Read another step.";
}

/** Why a step can never read another, whatever has run. */
function hiddenFrom(reader: WrittenStep, source: WrittenStep): Refusal | undefined {
  if (source.parent === reader.parent || !source.parent.owner) return undefined;
  const id = quote(source.data.id ?? "");
  const around = new Set(blocksAround(reader));
  const each = blocksAround(source).findLast((block) => block.key === "do" && !around.has(block));
  if (each) {
    const list = each.owner?.data.id;
    const hint = `${list ? `Read ${quote(list)}` : "Give the `each` an `id`"}: it lists the value of each pass's last step.`;
    return refusal(source, `${id} stays inside its \`each\`.`, hint);
  }
  if (partingBlocks(reader, source)?.[0].key !== "parallel") return undefined;
  const hint = "Move this step after the `parallel`.";
  return refusal(source, `${id} runs at the same time as this step, so it cannot be read here.`, hint);
}

/** Whether both steps repeat in one loop. A pass of an `each` starts afresh, so a loop around that does not count. */
function sharesLoop(reader: WrittenStep, source: WrittenStep): boolean {
  const around = new Set(blocksAround(reader));
  const nearest = blocksAround(source).find(
    (block) => block.key === "do" || (block.key === "loop" && around.has(block)),
  );
  return nearest?.key === "loop";
}
