import type { Effect } from "../../core/inputs.js";
import { locate, pending } from "../../core/pending.js";
import type { State } from "../../core/state.js";
import type { Job, Task } from "./job.js";

/** Engines refuse a long name or summary. The end of a label says the most. */
const LONGEST_LABEL = 200;

const KINDS: Record<Effect["type"], Task["kind"]> = {
  model: "model",
  tool: "tool",
  timer: "wait",
  prepare: "hook",
  complete: "hook",
  enter: "hook",
  leave: "hook",
};

/** The owner of the effects that one step causes. Those that a caller opens are owned by the job's id alone. */
export function taskOwner(job: Job, step: Task): string {
  return `${job.id}/${step.id}`;
}

export function jobIdOf(owner: string): string {
  return owner.replace(/\/.*/, "");
}

export function tasksOwnedBy(state: State, owner: string): Task[] {
  return pending(state)
    .filter((effect) => effect.owner === owner)
    .map((effect) => {
      const { thread, call } = locate(state, effect) ?? {};
      const label = `${thread?.path.join("/")}: ${call?.name ?? effect.type}`;
      return { id: effect.id, kind: KINDS[effect.type], label: label.slice(-LONGEST_LABEL) };
    });
}
