// Which parts of its callees' results a flow's steps depend on, and where they pass them on. A paused round runs those steps
// on the results of a later version.

import type { Expression, Operation } from "./expression.js";
import type { CallStep, ReturnStep, Step, ValueStep } from "./flow.js";
import { type StepNode, topLevel } from "./flow-program.js";

/** A part of a callee's result. A list and its items have the same path, and `*` is any key of a map. */
interface Origin {
  readonly callee: string;
  readonly path: readonly string[];
  /** The keys that lead to it, in an object that the steps have built around it. */
  readonly at?: readonly string[];
  /** Whether a step with a type has read all of it, so that later reads tell nothing new. */
  readonly isRead?: boolean;
}

export interface ResultRead extends Origin {
  /** `part` only tests the value or goes through it, and `whole` uses all that is in it. */
  readonly use: "part" | "whole";
}

export function resultReads(steps: readonly Step[]): readonly ResultRead[] {
  const tracer = new Tracer();
  tracer.block(topLevel(steps));
  return tracer.reads;
}

/** A value that a step holds to a type. One from an input or the context has that name after a `?` as its `callee`. */
export interface Handover extends Origin {
  readonly step: CallStep | ValueStep | ReturnStep;
}

export function handovers(steps: readonly Step[]): Handover[] {
  const tracer = new Tracer();
  tracer.block(topLevel(steps));
  return tracer.handed.flatMap(([step, origins]) => tracer.resolved(origins).map((origin) => ({ ...origin, step })));
}

/** Whether a change at a path of a result, such as `lines[].sku`, reaches a read. */
export function isReached({ path, use }: ResultRead, changed: string): boolean {
  const segments = changed
    .replaceAll("[]", "")
    .replace(/<key>$|propertyNames$/, "*")
    .split(".")
    .filter(Boolean);
  const field = segments.at(-1) ?? "";
  // A recursive type is reported once, under its name or at its shortest path, and may be read further down.
  if (segments[0] === "$defs") return segments.length > 2 && path.includes(field);
  if (field === path.at(-1) && segments.slice(0, -1).every((name, index) => name === path[index])) return true;
  if (use === "part" && segments.length > path.length) return false;
  return segments.slice(0, path.length).every((name, index) => name === "*" || [name, "*"].includes(path[index] ?? ""));
}

/** Follows results through the steps' values, item names and arrows. */
class Tracer {
  readonly reads: ResultRead[] = [];
  readonly handed: [Handover["step"], Origin[]][] = [];
  readonly #names = new Map<string, Origin[]>();
  /** How the steps that a loop reads before they run are used, by id. */
  readonly #early = new Map<string, ResultRead[]>();

  /** Returns where the value of the last step may come from. */
  block(nodes: readonly StepNode[]): Origin[] {
    let value: Origin[] = [];
    for (const node of nodes) {
      const { id } = node.step;
      const inner = (): Origin[] => [...node.blocks.values()].flatMap((block) => this.block(block.nodes));
      value = unique(this.#step(node.step, inner));
      if (id !== undefined) this.#define(id, value);
    }
    return value;
  }

  /** Once every step has been traced: the same origins, with what is behind each id that a loop read before its step. */
  resolved(origins: readonly Origin[], open: readonly string[] = []): Origin[] {
    return origins.flatMap((origin) => {
      const { callee, path, at = [] } = origin;
      const known = callee.startsWith("?") && this.#names.get(callee.slice(1));
      if (!known) return [origin];
      return open.includes(callee) ? [] : inside(this.resolved(below(known, ...path), [...open, callee]), ...at);
    });
  }

  /** Until its step is reached, an id stands for itself, as the callee `?id`. */
  #define(id: string, origins: Origin[]): void {
    this.#names.set(id, origins);
    const early = this.#early.get(id) ?? [];
    for (const { path, use } of early.splice(0)) {
      const others = origins.filter(({ callee }) => callee !== `?${id}`);
      this.#use(below(others, ...path), use);
    }
  }

  #step(step: Step, inner: () => Origin[]): Origin[] {
    switch (step.kind) {
      case "call":
        this.#hand(step, step.inputs);
        inner();
        return [{ callee: step.callee, path: [] }];
      case "value":
        return step.schema ? this.#hand(step, step.value) : this.#trace(step.value);
      case "return":
        this.#hand(step, step.value);
        return [];
      case "ask":
        return this.#consume([step.question, step.choices ?? null]);
      case "say":
      case "fail":
        return this.#consume([step.text]);
      case "if":
      case "break":
        this.#consume([step.condition]);
        return inner();
      case "switch":
        this.#consume([step.subject]);
        return inner();
      case "each":
        this.#names.set(step.as, this.#trace(step.list));
        this.#use(this.#names.get(step.as) ?? [], "part");
        return inner();
      case "loop":
      case "parallel":
        inner();
        return [];
    }
  }

  #hand(step: Handover["step"], value: Expression): Origin[] {
    const origins = this.#trace(value);
    this.#use(origins, "whole");
    this.handed.push([step, origins]);
    return origins.map((origin) => ({ ...origin, isRead: true }));
  }

  #use(origins: readonly Origin[], use: ResultRead["use"]): [] {
    for (const { callee, path, isRead } of origins) {
      if (isRead) continue;
      const read = { callee, path, use };
      const id = callee.startsWith("?") ? callee.slice(1) : undefined;
      const known = id === undefined ? undefined : this.#names.get(id);
      if (id === undefined) this.reads.push(read);
      else if (!known) this.#early.set(id, [...(this.#early.get(id) ?? []), read]);
      // Steps of a loop may feed each other, so whatever is behind one is taken to be used whole.
      else for (const origin of this.#behind(known)) this.reads.push({ ...origin, use: "whole" });
    }
    return [];
  }

  #behind(origins: readonly Origin[], seen = new Set<string>()): Origin[] {
    return origins.flatMap((origin) => {
      if (!origin.callee.startsWith("?")) return [origin];
      if (seen.has(origin.callee)) return [];
      return this.#behind(this.#names.get(origin.callee.slice(1)) ?? [], seen.add(origin.callee));
    });
  }

  #consume(operands: readonly Expression[], slots: readonly Origin[][] = []): [] {
    for (const operand of operands) this.#use(this.#trace(operand, slots), "whole");
    return [];
  }

  /** Where an expression's value may come from. `slots` has the same for the parameters of the arrows around it. */
  #trace(expression: Expression, slots: readonly Origin[][] = []): Origin[] {
    return typeof expression === "object" && expression !== null ? this.#operation(expression, slots) : [];
  }

  #operation(operation: Operation, slots: readonly Origin[][]): Origin[] {
    const trace = (operand: Expression): Origin[] => this.#trace(operand, slots);
    const [, ...operands] = operation as readonly Expression[];
    switch (operation[0]) {
      case "var":
        return this.#names.get(operation[1]) ?? [{ callee: `?${operation[1]}`, path: [] }];
      case "arg":
        return slots[operation[1]] ?? [];
      case "get": {
        const [, target, ...keys] = operation;
        this.#consume(keys, slots);
        const origins = keys.reduce((found: Origin[], key) => {
          if (typeof key === "string") return below(found, key);
          // A computed key is a map's, or else a list's index.
          return typeof key === "number" ? found : unique(found.concat(below(found, "*")));
        }, trace(target));
        this.#use(origins, "part");
        return origins;
      }
      case "object": {
        const members = Object.entries(operation[1]).flatMap(([key, member]) => inside(trace(member), key));
        this.#use(members, "whole");
        return members;
      }
      case "if":
        this.#consume([operation[1]], slots);
        return [...trace(operation[2]), ...trace(operation[3])];
      case "nullish":
        return this.#use(trace(operation[1]), "part");
      case "list":
      case "??":
      case "slice":
      case "concat":
        return operands.flatMap(trace);
      case "map":
      case "flatMap":
        return this.#trace(operation[2], [...slots, trace(operation[1]), []]);
      case "filter":
      case "find":
      case "some":
      case "every": {
        const items = trace(operation[1]);
        this.#consume([operation[2]], [...slots, items, []]);
        return operation[0] === "filter" || operation[0] === "find" ? items : [];
      }
      default:
        return this.#consume(operands, slots);
    }
  }
}

function below(origins: readonly Origin[], ...names: string[]): Origin[] {
  return origins.flatMap(({ path, at = [], ...rest }) =>
    at.every((key, index) => [key, "*"].includes(names[index] ?? key))
      ? [{ ...rest, path: [...path, ...names.slice(at.length)], at: at.slice(names.length) }]
      : [],
  );
}

function inside(origins: readonly Origin[], ...keys: string[]): Origin[] {
  return origins.map((origin) => ({ ...origin, at: [...keys, ...(origin.at ?? [])] }));
}

function unique(origins: readonly Origin[]): Origin[] {
  return [
    ...new Map(
      origins.map((origin) => [[origin.callee, origin.path, origin.at, origin.isRead].join(" "), origin]),
    ).values(),
  ];
}
