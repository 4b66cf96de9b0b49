import type { Agent } from "./api/agent.js";
import { Tree } from "./binding/tree.js";
import { type AgentDefinition, DEFINITION_FORMAT } from "./contract/definition.js";
import type { JsonObject } from "./contract/json.js";
import { AgentError } from "./errors.js";
import { agentObject } from "./host/agent-object.js";
import type { Executor } from "./host/host.js";
import { LocalRun } from "./host/local-run.js";

const inProcess: Executor = { pollMs: 250, createRun: (host, target, home) => new LocalRun(host, target, home) };

/** Binds a generated definition to the host's options. Generated factories call this and supply the types. */
export function createAgent<Input, Output, Context = JsonObject>(
  definition: AgentDefinition,
  options: object = {},
): Agent<Input, Output, Context> {
  if (definition.format !== DEFINITION_FORMAT) {
    const versions = `has format ${definition.format}, and this runtime reads format ${DEFINITION_FORMAT}`;
    const message = `The generated code of ${definition.name} ${versions}. Rebuild it with "agentc build" from this version of @agentc/core.`;
    throw new AgentError("unsupported-format", message);
  }
  return agentObject(new Tree(definition, options), inProcess);
}
