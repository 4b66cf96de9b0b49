import type { Agent } from "../api/agent.js";
import { AgentError } from "../api/errors.js";
import type { ToolTypes } from "../api/events.js";
import { type AgentDefinition, DEFINITION_FORMAT } from "../contract/definition.js";
import type { Executor } from "../driver/driver-pool.js";
import { ProcessDriver } from "../driver/process-driver.js";
import { AgentBindings } from "../effects/bindings.js";
import type { Parts } from "./agent-object.js";
import { agentObject } from "./agent-object.js";

const inProcess: Executor = {
  pollMs: 250,
  createDriver: (...args) => new ProcessDriver(...args),
};

/** An agent object whose effects run in this process. */
export function inProcessAgent<Input, Output, Context, Tools extends ToolTypes>(
  definition: AgentDefinition,
  options: object,
  parts: Parts,
): Agent<Input, Output, Context, Tools> {
  if (definition.format !== DEFINITION_FORMAT) {
    const versions = `has format ${definition.format}, and this runtime reads format ${DEFINITION_FORMAT}`;
    const message = `The generated code of ${definition.name} ${versions}. Rebuild it with "agentc build" from this version of @agentc/core.`;
    throw new AgentError("unsupported-format", message);
  }
  return agentObject(new AgentBindings(definition, options), inProcess, parts);
}
