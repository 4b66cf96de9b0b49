// `@agentc/core/codegen/v2`: what generated code imports. The version is that of the definitions that it takes.

export { createAgent } from "./agent/create-agent.js";
export { connectPreset } from "./effects/model/preset.js";
export { aiSdkTools } from "./features/ai-sdk-tools/index.js";
export { clarification } from "./features/clarification/index.js";
export { compaction } from "./features/compaction/index.js";
export { discovery } from "./features/discovery/index.js";
export { expressions } from "./features/expressions/index.js";
export { flows } from "./features/flows/index.js";
export { largeValues } from "./features/large-values/index.js";
export { mediaResults } from "./features/media-results/index.js";
export { persistentAgents } from "./features/persistent-agents/index.js";
export { skills } from "./features/skills/index.js";
export { toolSources } from "./features/tool-sources/index.js";
export { outsideSchema } from "./schema/outside.js";
