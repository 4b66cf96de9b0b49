import type { FeatureView } from "../../contract/definition.js";

/** A source's tools are among the agent's functions, so a model sees nothing more. */
export const toolSourcesView: FeatureView = { tools: () => [] };
