// A flow's program, as the compiler lowers it. A round pins its program in the session, so this is a stored format.

import type { ForwardTools } from "./definition.js";
import type { Expression } from "./expression.js";
import type { JsonSchema } from "./json.js";

/**
 * An expression in a step reads, by name: `error` inside `onError`, the `as` of an enclosing `each`, a step's id, an input
 * of the flow, `context` and `$today`.
 *
 * An id holds the value of its step's latest run. It is absent before that, when that run failed into `onError`, and once
 * an `if`, `switch`, `onError` or loop's `else` around it has been passed without running it, unless `carriedIn` lists it.
 * The ids in the passes of a `loop` are absent again each time that the loop begins.
 */
interface Named {
  readonly id?: string;
}

/** An `agent` or `function` step. Its value is the call's result, and is absent if `onError` ran. */
export interface CallStep extends Named {
  readonly kind: "call";
  /** The dotted name of an entry of the definition's `functions`, where each agent that a step names has one too. */
  readonly callee: string;
  /** An object with every argument, those taken from the flow's inputs by name included, but not the entry's own `inputs`. */
  readonly inputs: Expression;
  /** An MCP tool's `outputSchema`, which the step's value is held to. */
  readonly output?: JsonSchema;
  readonly thread?: string;
  /** Replaces that of the agent's entry. */
  readonly forwardTools?: ForwardTools;
  readonly retries?: number;
  readonly onError?: readonly Step[];
}

export interface ValueStep extends Named {
  readonly kind: "value";
  readonly value: Expression;
  /** Its stated `type`, for the bounds, formats and defaults that the build cannot settle. */
  readonly schema?: JsonSchema;
}

/** Its value is the answer. */
export interface AskStep extends Named {
  readonly kind: "ask";
  readonly question: Expression;
  readonly type: "text" | "number" | "date" | "boolean" | "single_choice" | "multiple_choice";
  /** A list of strings, for the two types of choice. */
  readonly choices?: Expression;
}

export interface TextStep extends Named {
  readonly kind: "say" | "fail";
  readonly text: Expression;
}

/** Its value is that of the last step of the branch taken. */
export interface IfStep extends Named {
  readonly kind: "if";
  readonly condition: Expression;
  /** YAML's `then`. An object with that key would pass for a promise. */
  readonly steps: readonly Step[];
  readonly else?: readonly Step[];
}

export interface SwitchStep extends Named {
  readonly kind: "switch";
  /** Compared with each label as text, so `true` matches "true". An absent subject matches none. */
  readonly subject: Expression;
  readonly cases: readonly { readonly label: string; readonly steps: readonly Step[] }[];
  readonly default?: readonly Step[];
}

export interface LoopStep extends Named {
  readonly kind: "loop";
  readonly max: number;
  readonly steps: readonly Step[];
  readonly else?: readonly Step[];
}

/** Leaves the nearest loop whose `steps` hold it. There is no `each` or `parallel` between the two. */
export interface BreakStep extends Named {
  readonly kind: "break";
  readonly condition: Expression;
}

/** Its value lists the value of each pass's last step, with null where that is absent. */
export interface EachStep extends Named {
  readonly kind: "each";
  readonly list: Expression;
  readonly as: string;
  /** From 1 to `MAX_CALLS`. */
  readonly concurrency: number;
  readonly steps: readonly Step[];
}

export interface ParallelStep extends Named {
  readonly kind: "parallel";
  readonly steps: readonly Step[];
}

/** Inside `each` or `parallel` it stops the other branches. */
export interface ReturnStep extends Named {
  readonly kind: "return";
  readonly value: Expression;
}

export type Step =
  | CallStep
  | ValueStep
  | AskStep
  | TextStep
  | IfStep
  | SwitchStep
  | LoopStep
  | BreakStep
  | EachStep
  | ParallelStep
  | ReturnStep;
