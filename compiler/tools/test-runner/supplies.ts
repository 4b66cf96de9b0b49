// What stands in for the model, the host and the person while a case runs.

import type { JsonObject, JsonValue } from "../../../runtime/contract/json.js";
import type { InputRequest, Path } from "../../../runtime/index.js";
import type { Scripts } from "../../../runtime/testing/index.js";
import { plural, quote } from "../../diagnostics/wording.js";
import type { RunnableCase, Supply } from "./cases.js";

/** Gives the result of one call, or undefined when it has none left. */
export type Stub = (args: JsonObject, path: Path) => JsonValue | undefined;

export interface Supplies {
  readonly scripts: Scripts;
  /** The stub for one of an agent's functions, if there is one. */
  stub(owner: string, name: string): Stub | undefined;
  /** The answer or decision for a request, if there is one. */
  reply(request: InputRequest): JsonValue | undefined;
  /** A sentence for each answer or decision that nothing asked for. */
  leftovers(): string[];
}

/** The supplies that a case lists, each used up in order. */
export function listedSupplies(test: Pick<RunnableCase, "replies" | "stubs" | "answers" | "decisions">): Supplies {
  const answers = [...test.answers];
  /** How often each stub, and each function's decision, has been used. */
  const uses = new Map<object | string, number>();
  const take = (key: object | string, supply: Supply | undefined): JsonValue | undefined => {
    const used = uses.get(key) ?? 0;
    uses.set(key, used + 1);
    return Array.isArray(supply) ? supply[used] : supply;
  };
  return {
    scripts: Object.fromEntries(test.replies),
    stub(owner, name) {
      const stub = test.stubs.get(`${owner}/${name}`);
      return stub && (() => take(stub, stub.supply));
    },
    reply: (request) =>
      request.kind === "clarification" ? answers.shift() : take(request.function, test.decisions.get(request.function)),
    leftovers() {
      const decisions = [...test.decisions].flatMap(([name, supply]) => {
        const left = (Array.isArray(supply) ? supply.length : 1) - (uses.get(name) ?? 0);
        return left > 0 ? [`Nothing asked for ${plural(left, "decision")} on ${quote(name)}.`] : [];
      });
      return answers.length > 0 ? [`Nothing asked for ${plural(answers.length, "answer")}.`, ...decisions] : decisions;
    },
  };
}
