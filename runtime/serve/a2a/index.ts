// `@agentc/core/serve/a2a`: each agent as an A2A 1.0 server.

export { type A2aOptions, a2a } from "./protocol.js";
