/** One workflow of an engine: it runs the effects that a caller's commit opened, and those that they cause. */
export interface Job {
  /** Unique, and fit to be the workflow's id. */
  readonly id: string;
  /** The root agent's name. */
  readonly agent: string;
  readonly scope: string;
  readonly session: string;
}

/** One effect as a job runs it, in one durable step of its engine. It holds no prompt, argument or result: those stay in the store. */
export interface Task {
  /** Unique within the session. */
  readonly id: string;
  /** `hook` is the host's own code around a round or a child; `wait` is the timeout of `waitForResult`. */
  readonly kind: "model" | "tool" | "hook" | "wait";
  /** For the engine's UI, such as `support: kb.findPolicy`. */
  readonly label: string;
}

export interface Launch {
  readonly job: Job;
  /** The first tasks. Engines' histories hold this key, so it keeps its name. */
  readonly steps: readonly Task[];
}

export type Batch = readonly [Task, ...Task[]];

/** Tasks in batches of at most `size`. Nested loops of a flow can start more at once than an engine lets one workflow hold. */
export function inBatches(tasks: readonly Task[], size: number): Batch[] {
  return tasks.flatMap((first, index): Batch[] =>
    index % size === 0 ? [[first, ...tasks.slice(index + 1, index + size)]] : [],
  );
}

/**
 * A job's whole workflow. Each task returns the tasks that it caused, so what a task starts never depends on the order
 * in which its siblings end. A failure waits for its siblings, since a call that is cut off has an unknown outcome.
 */
export async function runTasks(
  tasks: readonly Task[],
  perform: (task: Task) => Promise<readonly Task[]>,
): Promise<void> {
  const branches = await Promise.allSettled(
    tasks.map(async (first) => {
      let next = await perform(first);
      while (next.length === 1) next = await perform(next[0] as Task);
      await runTasks(next, perform);
    }),
  );
  for (const branch of branches) if (branch.status === "rejected") throw branch.reason;
}
