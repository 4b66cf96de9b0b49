import type { FeatureView } from "../../contract/definition.js";

/** AI SDK tools are among the agent's functions, so the feature adds no tool of its own. */
export const aiSdkToolsView: FeatureView = { tools: () => [] };
