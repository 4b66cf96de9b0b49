import type { FeatureView } from "../../contract/definition.js";

/** A flow has no model, and so offers no tools. */
export const flowsView: FeatureView = { tools: () => [] };
