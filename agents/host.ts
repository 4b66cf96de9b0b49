// The options with which the command line runs the agents whose YAML names no handlers.
import type { Bindings } from "../generated/index.js";
import * as support from "./support/handlers.js";
import * as units from "./workshop/units.js";

export default {
  support: { functions: support.functions, modules: support.modules },
  workshop: { functions: units.functions },
} satisfies Bindings;
