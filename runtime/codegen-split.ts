// `@agentc/core/codegen/v2` for bundlers that split a browser's code, which package.json knows by the conditions that
// they set. What most runs never reach is loaded on first use. That would only add to a bundle of one file.

export { createAgent } from "./agent/split-agent.js";
export * from "./codegen.js";
export { compaction } from "./features/compaction/split.js";
