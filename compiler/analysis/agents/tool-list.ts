// The tools that an agent's model is sent: whether discovery hides some, and whether the rest are too many or too large.

import type { AgentDefinition } from "../../../runtime/contract/definition.js";
import { MAX_TOOLS } from "../../../runtime/contract/limits.js";
import { hiddenNamespaces, namedFunctions, toolSpec } from "../../../runtime/contract/model-view.js";
import { dottedName } from "../../../runtime/contract/names.js";
import type { Reporter } from "../../diagnostics/reporter.js";
import { charsAndTokens, digits, plural, quote } from "../../diagnostics/wording.js";
import { append } from "../../model/groups.js";
import { mostTools } from "../../model/model-view.js";
import type { Schema } from "../../model/schemas.js";
import type { ParsedFile } from "../../syntax/parse.js";
import type { Place } from "../../syntax/place.js";
import type { Member } from "../functions/members.js";

const DEFAULT_FUNCTION_DOC_CHARS = 10_000;

interface Discovery {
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
  if (hiddenNamespaces({ ...view, discovery: true }).size === 0) {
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

/** About 12,500 tokens, which is a tenth of a common context window. */
const LARGE_TOOL_CHARS = 50_000;

/** Many agents may share one tool, so its schema is measured once. */
const schemaChars = new WeakMap<Schema, number>();

/**
 * Warns once of each entry that brings a tool with a very large schema from an API, a server or an AI SDK export. Its
 * user did not write that schema, and would otherwise learn of its size from a bill or a refused request.
 */
export function warnOfLargeTools(view: AgentDefinition, members: readonly Member[], reporter: Reporter): void {
  const byEntry = new Map<Place, { name: string; chars: number }[]>();
  for (const [index, { callable, place }] of members.entries()) {
    const { target, input } = callable;
    if (target.kind !== "source") continue;
    if (!schemaChars.has(input)) schemaChars.set(input, JSON.stringify(input).length);
    const entry = view.functions?.[index];
    if ((schemaChars.get(input) ?? 0) <= LARGE_TOOL_CHARS || !entry || entry.kind === "sandbox") continue;
    // The model is not sent the arguments that `inputs` fills.
    const chars = JSON.stringify(toolSpec(entry).inputSchema).length;
    if (chars > LARGE_TOOL_CHARS) append(byEntry, place, { name: dottedName(callable), chars });
  }
  for (const [place, tools] of byEntry) {
    const { name, chars } = tools.reduce((largest, tool) => (tool.chars > largest.chars ? tool : largest));

    const rank =
      tools.length > 1 ? ` It is the largest of ${digits(tools.length)} above ${digits(LARGE_TOOL_CHARS)}.` : "";
    reporter.report("large-tool", place, `The schema of ${quote(name)} has ${charsAndTokens(chars)}.${rank}`, {
      hint: "Every request that holds it pays for that, and a provider may refuse it. Leave the tool out, fill its large arguments under `inputs`, or call it from a flow's step.",
    });
  }
}
