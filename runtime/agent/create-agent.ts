import type { Agent } from "../api/agent.js";
import { AgentError } from "../api/errors.js";
import type { ToolTypes } from "../api/events.js";
import { type AgentDefinition, DEFINITION_FORMAT } from "../contract/definition.js";
import type { JsonObject } from "../contract/json.js";
import { ProcessDriver } from "../driver/process-driver.js";
import type { Executor } from "../driver/session-manager.js";
import { AgentBindings } from "../effects/bindings.js";
import { agentObject } from "./agent-object.js";

const inProcess: Executor = {
  pollMs: 250,
  createDriver: (...args) => new ProcessDriver(...args),
};

/** Binds a generated definition to the host's options. Generated factories call this and supply the types. */
export function createAgent<Input, Output, Context = JsonObject, Tools extends ToolTypes = ToolTypes>(
  definition: AgentDefinition,
  options: object = {},
): Agent<Input, Output, Context, Tools> {
  if (definition.format !== DEFINITION_FORMAT) {
    const versions = `has format ${definition.format}, and this runtime reads format ${DEFINITION_FORMAT}`;
    const message = `The generated code of ${definition.name} ${versions}. Rebuild it with "agentc build" from this version of @agentc/core.`;
    throw new AgentError("unsupported-format", message);
  }
  return agentObject(new AgentBindings(definition, options), inProcess);
}

/** Generated code of format 1 imports this name. It must load to reach the error above, which says to rebuild. */
export const catalogue: undefined = undefined;
