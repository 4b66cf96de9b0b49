import type { AgentDefinition } from "../contract/definition.js";
import type { JsonObject } from "../contract/json.js";
import { AgentError } from "../errors.js";
import { validate } from "../validation/validate.js";

/** A JSON copy of a context that has what the tree declares. It may hold more, for hooks and requested agents. */
export function checkedContext(agent: AgentDefinition, context: unknown): JsonObject {
  const checked = validate({ ...agent.context, type: "object", additionalProperties: true }, context, "caller");
  if (!checked.ok)
    throw new AgentError("invalid-input", `The context of ${agent.name} is invalid: ${checked.problems}`);
  return checked.value as JsonObject;
}
