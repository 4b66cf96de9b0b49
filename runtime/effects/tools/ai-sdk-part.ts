// What only an AI SDK tool, or a provider's own, brings into a run. `load-ai-sdk.ts` loads it on first use.

export { endedCalls, providerResult } from "../model/provider-calls.js";
export { withFilesPlaced } from "../model/result-files.js";
export { requestedTool } from "./ai-sdk.js";
