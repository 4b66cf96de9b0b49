// `@agentc/core/serve`: agents behind one web-standard handler, and what a protocol is built from.

export type { PublicError, PublicEvent, PublicSession, RunResult } from "../remote/http.js";
export type { Access, ErrorOrigin, HandlerOptions, Operation, Protocol, RequestHandler, Route } from "./api.js";
export { HttpError } from "./errors.js";
export { type Exchange, jsonResponse } from "./exchange.js";
export { createHandler } from "./handler.js";
export type { AgentSchemas } from "./openapi.js";
export type { Run, ServedAgent } from "./served-agent.js";
export { type StreamFormat, sseFrame } from "./sse.js";
