export { catalogue, createAgent } from "./agent/create-agent.js";
export type {
  Agent,
  AnyAgent,
  CallOptions,
  CloseOptions,
  ForwardOptions,
  ModuleScore,
  RecoverOptions,
  ResumeOptions,
  ScopeOptions,
} from "./api/agent.js";
export { AgentError, type ErrorCode, InputRequiredError, OutcomeUnknownError } from "./api/errors.js";
export type { AgentEvent, PartialOutput } from "./api/events.js";
export type { LanguageModel, Message, ModelRequest, ModelResponse } from "./api/models.js";
export type * from "./api/options.js";
export type * from "./api/sessions.js";
export type * from "./contract/definition.js";
export type * from "./contract/json.js";
export { memoryStore } from "./stores/memory.js";
export type * from "./stores/store.js";
