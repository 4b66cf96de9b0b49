export { catalogue, createAgent } from "./agent/create-agent.js";
export type * from "./api/agent.js";
export { AgentError, type ErrorCode, InputRequiredError, OutcomeUnknownError } from "./api/errors.js";
export type { AgentEvent, PartialOutput, Source, ToolTypes, TypedTool, TypedTools, WatchEvent } from "./api/events.js";
export type {
  ConfiguredModel,
  LanguageModel,
  Message,
  ModelOption,
  ModelRequest,
  ModelResponse,
} from "./api/models.js";
export type * from "./api/options.js";
export type * from "./api/sessions.js";
export type * from "./contract/ai-sdk.js";
export type * from "./contract/definition.js";
export type * from "./contract/json.js";
export { memoryStore } from "./stores/memory.js";
export type * from "./stores/store.js";
