import type { AgentDefinition, FeatureView, ToolSpec } from "../../contract/definition.js";
import type { JsonSchema } from "../../contract/json.js";
import { MAX_TIMEOUT_MS } from "../../contract/limits.js";
import { builtInTool, forProviders, resultNotes, SOME_TEXT, TEXT, withoutFilled } from "../../contract/model-view.js";
import { COMPANION_NAMESPACE } from "../../contract/names.js";

export function companionName(tool: string): string {
  return `${COMPANION_NAMESPACE}__${tool}`;
}

/** The tools that `persistentAgents` injects. */
function companionTools({ persistentAgents: entries = [] }: AgentDefinition): ToolSpec[] {
  const companion: typeof builtInTool = (name, ...rest) => builtInTool(companionName(name), ...rest);
  const inputs = entries.map((entry) => ({
    ...withoutFilled(forProviders(entry.agent.input), entry.inputs),
    description: `The input of ${entry.name}`,
  }));
  const name: JsonSchema = { type: "string", pattern: "^[a-zA-Z0-9][a-zA-Z0-9_-]{0,63}$" };
  const waitForResult = companion(
    "waitForResult",
    "Wait for a child's answer to your latest message. A timeout leaves it running.",
    { name: TEXT, timeoutMs: { type: "integer", minimum: 0, maximum: MAX_TIMEOUT_MS } },
    "name",
  );
  return [
    companion(
      "spawnAgent",
      "Start a child agent. To consult one again, with its memory, pass the name that it had: without a name, or with " +
        "a new one, you get a new child that remembers nothing. A blocking agent returns its output. A non-blocking " +
        "one returns at once, and its output comes to you later. Agents:\n" +
        entries
          .map((entry) => `- ${entry.name} (${entry.mode}): ${entry.description}${resultNotes(entry.agent)}`)
          .join("\n"),
      {
        agent: { type: "string", enum: entries.map((entry) => entry.name) },
        name: { ...name, description: "Your name for this child. Reuse it to go on with the same child" },
        input: inputs.length === 1 ? { ...inputs[0] } : { anyOf: inputs },
        initialMessage: {
          ...SOME_TEXT,
          description: "The task, for an agent with one text input; or a follow-up for a child that exists",
        },
      },
      "agent",
    ),
    companion(
      "sendMessage",
      "Send a message to a child that you have spawned. This gives no answer: that comes to you later.",
      { name: TEXT, message: SOME_TEXT },
      "name",
      "message",
    ),
    ...(entries.some((entry) => entry.mode === "blocking" || entry.awaitable) ? [waitForResult] : []),
    companion("listChildren", "List the children that you have spawned, with their names and statuses.", {}),
    companion("getChildStatus", "Get a child's status, and its output once it has completed.", { name: TEXT }, "name"),
    companion("terminateChild", "Stop a child that is still working.", { name: TEXT }, "name"),
  ];
}

export const persistentAgentsView: FeatureView = { tools: companionTools };
