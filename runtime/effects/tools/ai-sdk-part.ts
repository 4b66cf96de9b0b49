// What only an AI SDK tool, a provider's own or Google's package brings into a run. Any agent's `requestFunctions` may give
// such a tool, and the host may pass any model, so the build cannot tell which agents need this.

// A split bundle loads this file on demand. This line lets esbuild keep the code that all runs need in one chunk.
export {} from "../runner.js";

import { toolForGemini } from "../model/gemini-schemas.js";
import { endedCalls, providerResult } from "../model/provider-calls.js";
import { withFilesPlaced } from "../model/result-files.js";
import { requestedTool } from "./ai-sdk.js";

export const aiSdkPart = { endedCalls, providerResult, withFilesPlaced, requestedTool, toolForGemini };

export type LoadAiSdkPart = () => Promise<typeof aiSdkPart>;
