import type { FeatureView } from "../../contract/definition.js";

/** It adds nothing to a request until the first compaction. */
export const compactionView: FeatureView = { tools: () => [] };
