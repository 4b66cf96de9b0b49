import type { InputRequest, TokenUsage, Usage } from "../../../runtime/api/sessions.js";
import type { JsonObject } from "../../../runtime/contract/json.js";
import { digits, plural } from "../../diagnostics/wording.js";
import { shellWord } from "../project/init/commands.js";
import { requestLines } from "./requests.js";
import { asYaml, escapeControls, type Paint } from "./text.js";

/** How `agentc run` ended. `--json` prints it as it is. */
export type Outcome = {
  /** Set once the session exists. */
  readonly sessionId?: string | undefined;
  readonly usage?: Usage | undefined;
} & (
  | { readonly status: "completed"; readonly output: JsonObject }
  | { readonly status: "paused"; readonly requests: readonly InputRequest[] }
  | { readonly status: "failed"; readonly error: { readonly code: string; readonly message: string } }
  | { readonly status: "interrupted" }
);

/** An output of one text is that text. */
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

function usageLines(usage: Usage): string[] {
  const describe = ({ modelCalls, inputTokens, outputTokens, cacheReadTokens }: TokenUsage): string => {
    const cached = cacheReadTokens > 0 ? ` (${digits(cacheReadTokens)} cached)` : "";
    return `${plural(modelCalls, "model call")}, ${plural(inputTokens, "token")} in${cached}, ${digits(outputTokens)} out`;
  };
  const shares = Object.entries(usage.byAgent).map(([agent, share]) => `  ${agent}: ${describe(share)}`);
  return [describe(usage), ...(shares.length > 1 ? shares : [])];
}
