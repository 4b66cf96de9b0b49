import type { Catalogue } from "../../contract/definition.js";
import { discover } from "./discover.js";
import { likelyModules, rankModules } from "./modules.js";

/** For generated code. Only an agent with modules imports it, so other bundles leave the ranker out. */
export const catalogue: Catalogue = { rankModules, likelyModules, discover };
