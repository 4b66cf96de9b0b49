// Expressions in prompts, in `inputs` and in `approval: { when }`.

import { AgentError } from "../../api/errors.js";
import type { PromptPart } from "../../contract/definition.js";
import { type Expression, namesRead } from "../../contract/expression.js";
import type { JsonObject, JsonValue } from "../../contract/json.js";
import type { FilledPart } from "../../contract/model-view.js";
import { CONTEXT_PREFIX, TODAY } from "../../contract/names.js";
import { roundOf } from "../../core/state.js";
import type { EffectContext } from "../../effects/context.js";
import { contextFor, inputFor } from "../../effects/round-values.js";
import { NOT_FILLED } from "../../effects/tools/checked-arguments.js";
import type { Tool } from "../../effects/tools/toolbox.js";
import { validate } from "../../schema/validate.js";
import { field } from "../../support/json.js";
import { describeError } from "../../support/unknown.js";
import type { Feature } from "../registry.js";
import { evaluate } from "./evaluate.js";
import { dayOf } from "./today.js";
import { expressionsView } from "./view.js";

/** The value of an expression in a thread's round. `own` has the names that stand alone: by default, the inputs. */
function valueIn(context: EffectContext, expression: Expression, own?: JsonObject): JsonValue | undefined {
  return evaluate(expression, (name) => {
    if (name === TODAY) return dayOf(roundOf(context.state, context.thread));
    if (name.startsWith(CONTEXT_PREFIX)) return field(contextFor(context), name.slice(CONTEXT_PREFIX.length));
    return field(own ?? inputFor(context), name);
  });
}

/** Tells the host why an expression failed. No model may hear the reason, which can quote a value of the context. */
function warn(context: EffectContext, problem: string, error: unknown): string {
  const message = `${problem}: ${describeError(error)}`;
  context.emit({ type: "warning", message });
  return message;
}

function fillParts(context: EffectContext, parts: readonly PromptPart[]): FilledPart[] {
  return parts.flatMap((part) => {
    if (typeof part === "string" || "input" in part) return part;
    if ("value" in part) return { inserted: valueIn(context, part.value) };
    return fillParts(context, valueIn(context, ["if", part.when, true, false]) ? part.whenTrue : part.whenFalse);
  });
}

/** Arguments as their function will take them. A tool source's defaults are not sent, since it fills them in itself. */
function withDefaults({ entry, input }: Tool, args: JsonObject): JsonObject {
  if (entry.kind !== "source") return args;
  const checked = validate(input, args, "caller", 1, true);
  if (!checked.ok) throw new Error(`A default in the tool's schema is invalid: ${checked.problems}`);
  return checked.value as JsonObject;
}

/** Evaluates what is more than a plain name or a constant. */
export const expressions: Feature = {
  ...expressionsView,
  builtIns: {},
  evaluator: {
    fillPrompt(context, parts) {
      try {
        return fillParts(context, parts);
      } catch (cause) {
        const problem = `The prompt of ${context.thread.agent} could not be filled in`;
        const message = warn(context, problem, cause);
        throw new AgentError("invalid-input", context.thread.kind === "root" ? message : `${problem}.`, { cause });
      }
    },
    fillArgument(context, name, expression) {
      try {
        return valueIn(context, expression);
      } catch (cause) {
        warn(context, `The argument ${name} could not be filled in from \`inputs\``, cause);
        throw new Error(NOT_FILLED);
      }
    },
    namesRead,
    needsApproval(context, tool, when, args) {
      try {
        return valueIn(context, ["if", when, true, false], withDefaults(tool, args)) !== false;
      } catch (cause) {
        warn(context, `The call of ${tool.name} needs approval, since its \`when\` could not be evaluated`, cause);
        return true;
      }
    },
  },
};
