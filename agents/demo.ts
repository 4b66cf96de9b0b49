import type { AgentEvent, LanguageModel } from "@agentc/core";
import { type Scripts, scriptedModel } from "@agentc/core/testing";

/** The models of a demo: a script, or with `--live` none, so that the preset in agentc.yaml answers. */
export function demoModels(scripts: Scripts): { main?: LanguageModel } {
  if (process.argv.includes("--live")) return {};
  console.log("The model's replies below are scripted; the tools are real.");
  console.log("For a real model, set ANTHROPIC_API_KEY and add `-- --live`, or change the preset in agentc.yaml.\n");
  return { main: scriptedModel(scripts) };
}

/** Prints each call as it happens, indented by its agent's depth. */
export function printEvent(event: AgentEvent<unknown>): void {
  const print = (line: string): void => console.log(`${"    ".repeat(event.path.length - 1)}${line}`);
  const brief = (value: unknown): string => JSON.stringify(value).replace(/^(.{110}).+/su, "$1…");
  if (event.type === "tool-call") print(`→ ${event.name} ${brief(event.arguments)}`);
  if (event.type === "tool-result") print(`← ${event.name} ${brief(event.error ?? event.result)}`);
  if (event.type === "message") print(`» ${event.text}`);
  if (event.type === "warning") print(`warning: ${event.message}`);
}
