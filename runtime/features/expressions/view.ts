import type { FeatureView } from "../../contract/definition.js";

/** Expressions add no tool: a model sees only their results. */
export const expressionsView: FeatureView = { tools: () => [] };
