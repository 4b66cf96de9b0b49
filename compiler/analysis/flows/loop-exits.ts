// What is known where the `break`s of one loop leave it. Each `break` costs only what has changed since the one before.

import { groupedBy } from "../../model/groups.js";
import { joinTypes } from "../expressions/value-types.js";
import { type Entry, PathState } from "./knowledge.js";

export class LoopExits {
  readonly #sound: ExitGroup;
  /** Those that a step which could not be read may keep from being reached. */
  readonly #doubtful: ExitGroup;
  readonly #base: PathState;

  /** `base` is the state that the loop began in. */
  constructor(base: PathState) {
    this.#base = base;
    this.#sound = new ExitGroup(base);
    this.#doubtful = new ExitGroup(base);
  }

  add(state: PathState): void {
    const layers = state.layersAbove(this.#base);
    (layers.some(({ mayHaveEnded }) => mayHaveEnded) ? this.#doubtful : this.#sound).add(state, layers);
  }

  /** A few states whose join is that of all the exits. */
  states(): PathState[] {
    const doubtful = this.#doubtful.states();
    for (const state of doubtful) state.mayHaveEnded = true;
    return [...this.#sound.states(), ...doubtful];
  }
}

class ExitGroup {
  readonly #base: PathState;
  /** Each entry that a name has at some exit. Undefined is none. */
  readonly #entries = new Map<string, Set<Entry | undefined>>();
  /** The layers of the last exit, each with how many writes it had then. */
  #last: ReadonlyMap<PathState, number> | undefined;

  constructor(base: PathState) {
    this.#base = base;
  }

  add(state: PathState, layers: readonly PathState[]): void {
    const last = this.#last;
    const changed = [
      ...layers.flatMap((layer) => layer.own.written.slice(last?.get(layer))),
      ...[...(last?.keys() ?? [])].flatMap((layer) => (layers.includes(layer) ? [] : layer.own.written)),
    ];
    for (const name of changed) {
      // The `error` of an `onError` does not leave it.
      const holder = layers.findLast(({ local }) => local === name)?.parent ?? state;
      const seen = this.#entries.get(name) ?? new Set(last ? [this.#base.get(name)] : []);
      this.#entries.set(name, seen.add(holder.get(name)));
    }
    this.#last = new Map(layers.map((layer) => [layer, layer.own.written.length]));
  }

  /** Names are joined each by itself, so one state can hold the first entry of each, another the second, and so on. */
  states(): PathState[] {
    const columns = Array.from(this.#entries, ([name, seen]) => [name, condensed([...seen])] as const);
    const length = columns.reduce((most, [, entries]) => Math.max(most, entries.length), this.#last ? 1 : 0);
    return Array.from({ length }, (_, index) => {
      const state = new PathState(this.#base);
      for (const [name, entries] of columns) {
        const entry = entries[index % entries.length];
        if (entry) state.own.set(name, entry);
      }
      return state;
    });
  }
}

/** One entry of each sort, with the types of a sort joined. */
function condensed(entries: readonly (Entry | undefined)[]): (Entry | undefined)[] {
  const sorts = groupedBy(entries, (entry) => [
    typeof entry?.type === "object" ? entry.isPrevious === true : entry?.type,
  ]);
  return Array.from(sorts.values(), (sort) => {
    const [first] = sort;
    const types = sort.flatMap((entry) => (typeof entry?.type === "object" ? [entry.type] : []));
    return types.length > 1 ? { ...first, type: joinTypes(types) } : first;
  });
}
