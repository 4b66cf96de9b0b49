import type { Agent } from "./api/agent.js";
import type { AgentDefinition } from "./contract/definition.js";
import type { JsonObject } from "./contract/json.js";

/** Binds a generated definition to the host's options. Generated factories call this and supply the types. */
export declare function createAgent<Input, Output, Context = JsonObject>(
  definition: AgentDefinition,
  options?: object,
): Agent<Input, Output, Context>;
