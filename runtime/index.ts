export type {
  Agent,
  AnyAgent,
  CallOptions,
  ForwardOptions,
  ModuleScore,
  ResumeOptions,
  ScopeOptions,
} from "./api/agent.js";
export type { AgentEvent, PartialOutput } from "./api/events.js";
export type { LanguageModel, Message, ModelRequest, ModelResponse } from "./api/models.js";
export type * from "./api/options.js";
export type * from "./api/sessions.js";
export { catalogue } from "./catalogue/index.js";
export type * from "./contract/definition.js";
export type * from "./contract/json.js";
export { createAgent } from "./create-agent.js";
export { AgentError, type ErrorCode, InputRequiredError, OutcomeUnknownError } from "./errors.js";
export { memoryStore } from "./stores/memory.js";
export type * from "./stores/store.js";
