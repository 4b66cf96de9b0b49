import type { AgentDefinition } from "../../../runtime/contract/definition.js";
import { MAX_TOOLS } from "../../../runtime/contract/limits.js";
import { hiddenModules, namedFunctions, toolSpec } from "../../../runtime/contract/tool-list.js";
import type { Reporter } from "../../diagnostics/reporter.js";
import { digits, plural } from "../../diagnostics/wording.js";
import { mostTools } from "../../model/model-view.js";
import type { ParsedFile } from "../../syntax/parse-file.js";

const DEFAULT_FUNCTION_DOC_CHARS = 10_000;

export interface Discovery {
  readonly isOn: boolean;
  readonly reason: string;
}

/** Decides whether the model finds functions through `discover`, and checks that the tool list then fits. */
export function decideDiscovery(view: AgentDefinition, file: ParsedFile<"agent">, reporter: Reporter): Discovery {
  const inlineCount = mostTools(view).length;
  const decision = decide(view, inlineCount, file);
  const count = decision.isOn ? mostTools({ ...view, discovery: true }).length : inlineCount;
  if (count > MAX_TOOLS) {
    const wouldFit = mostTools({ ...view, discovery: true }).length <= MAX_TOOLS;
    const message = `${plural(count, "tool")} would be sent at once, built-ins included. Providers take ${MAX_TOOLS}.`;
    reporter.report("too-many-tools", file.place.at("functions"), message, {
      hint: wouldFit
        ? "Set `functionDiscovery: true`, so that the model looks functions up as it needs them."
        : "Discovery hides only functions that have a namespace and are not `alwaysInclude`. Move more of them there.",
    });
  }
  return decision;
}

function decide(view: AgentDefinition, toolCount: number, { data }: ParsedFile<"agent">): Discovery {
  const { functionDiscovery, autoUpgrade = true } = data;
  if (functionDiscovery !== undefined)
    return { isOn: functionDiscovery, reason: `functionDiscovery is ${functionDiscovery}` };
  if (autoUpgrade === false) return { isOn: false, reason: "autoUpgrade is false" };
  if (hiddenModules({ ...view, discovery: true }).length === 0) {
    return { isOn: false, reason: "no function is in a namespace that discovery could hide" };
  }
  if (toolCount > MAX_TOOLS)
    return { isOn: true, reason: `autoUpgrade: ${plural(toolCount, "tool")}, above ${MAX_TOOLS}` };
  const limit = (autoUpgrade === true ? undefined : autoUpgrade.functionDocChars) ?? DEFAULT_FUNCTION_DOC_CHARS;
  const size = namedFunctions(view).reduce((sum, entry) => sum + JSON.stringify(toolSpec(entry)).length, 0);
  const isOn = size > limit;
  return {
    isOn,
    reason: `autoUpgrade: ${plural(size, "character")} of tool docs, ${isOn ? "above" : "within"} ${digits(limit)}`,
  };
}
