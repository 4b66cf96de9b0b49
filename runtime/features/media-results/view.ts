import type { FeatureView } from "../../contract/definition.js";

/** Media in results adds no tool and no instructions. */
export const mediaResultsView: FeatureView = { tools: () => [] };
