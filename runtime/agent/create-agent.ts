import type { Agent } from "../api/agent.js";
import type { ToolTypes } from "../api/events.js";
import type { AgentDefinition } from "../contract/definition.js";
import type { JsonObject } from "../contract/json.js";
import { ALL_PARTS } from "./all-parts.js";
import { inProcessAgent } from "./in-process.js";

/** Binds a generated definition to the host's options. Generated factories call this and supply the types. */
export function createAgent<Input, Output, Context = JsonObject, Tools extends ToolTypes = ToolTypes>(
  definition: AgentDefinition,
  options: object = {},
): Agent<Input, Output, Context, Tools> {
  return inProcessAgent(definition, options, ALL_PARTS);
}

/** Generated code of format 1 imports this name. It must load to reach the error that says to rebuild. */
export const catalogue: undefined = undefined;
