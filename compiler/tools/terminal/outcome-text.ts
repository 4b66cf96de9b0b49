// How a run ended, as people read it in a terminal: its output, its usage and the way to go on.

import type { TokenUsage, Usage } from "../../../runtime/api/sessions.js";
import type { JsonObject } from "../../../runtime/contract/json.js";
import { escapeControls, type Paint } from "../../diagnostics/terminal-text.js";
import { digits, plural } from "../../diagnostics/wording.js";
import { requestLines } from "./requests.js";
import type { Outcome } from "./run-agent.js";
import { asYaml, shellWord } from "./text.js";

/** An output as people read it: its only field if that is text, and otherwise YAML. */
export function outputText(output: JsonObject): string {
  const [only, other] = Object.values(output);
  return typeof only === "string" && other === undefined ? escapeControls(only.trimEnd()) : asYaml(output);
}

/** What people read after the output. `commandLine` is the words that run this agent again. */
export function summaryLines(outcome: Outcome, commandLine: readonly string[], paint: Paint): string[] {
  const { status, sessionId, usage } = outcome;
  const lines: string[] = [];
  if (status === "failed")
    lines.push(`${paint("red", "error")}: ${escapeControls(outcome.error.message).replaceAll("\n", "\n       ")}`);
  if (status === "interrupted") lines.push("Stopped.");
  if (status === "paused") lines.push(...requestLines(outcome.requests, paint));
  if (usage && usage.modelCalls > 0) lines.push(...usageLines(usage).map((line) => paint("dim", line)));
  if (sessionId === undefined) return lines;
  const command = escapeControls([...commandLine, "--session", sessionId].map(shellWord).join(" "));
  if (status === "paused") lines.push(`Paused. Reply on a terminal, or with the flags above: ${command}`);
  else lines.push(paint("dim", `Continue with: ${command}`));
  return lines;
}

export function usageLines(usage: Usage): string[] {
  const describe = ({ modelCalls, inputTokens, outputTokens, cacheReadTokens, cost }: TokenUsage): string => {
    const cached = cacheReadTokens > 0 ? ` (${digits(cacheReadTokens)} cached)` : "";
    const priced = cost === undefined ? "" : `, cost ${cost.toFixed(cost > 0 && cost < 0.01 ? 6 : 4)}`;
    return `${plural(modelCalls, "model call")}, ${plural(inputTokens, "token")} in${cached}, ${digits(outputTokens)} out${priced}`;
  };
  const shareLines = (shares: Usage["byAgent"], prefix: string): string[] => {
    const entries = Object.entries(shares);
    return entries.length > 1
      ? entries.map(([name, share]) => `  ${prefix}${escapeControls(name)}: ${describe(share)}`)
      : [];
  };
  const unpriced = Object.entries(usage.byModel).flatMap(([model, { cost }]) => (cost === undefined ? model : []));
  const caveat =
    usage.cost !== undefined && unpriced.length > 0 ? ` (no price for ${escapeControls(unpriced.join(", "))})` : "";
  return [describe(usage) + caveat, ...shareLines(usage.byAgent, ""), ...shareLines(usage.byModel, "model ")];
}
