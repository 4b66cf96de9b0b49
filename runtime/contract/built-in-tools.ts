import type { FilledInputs, PersistentAgentDefinition } from "./definition.js";
import type { JsonSchema } from "./json.js";
import { MAX_TIMEOUT_MS } from "./limits.js";
import { COMPANION_NAMESPACE, FINISH } from "./names.js";

/** A tool as the model sees it. */
export interface ToolSpec {
  readonly name: string;
  readonly description: string;
  readonly inputSchema: JsonSchema;
}

export const QUESTION_TYPES = ["text", "number", "date", "boolean", "single_choice", "multiple_choice"] as const;

const text: JsonSchema = { type: "string" };
const someText: JsonSchema = { type: "string", minLength: 1 };
const texts: JsonSchema = { type: "array", items: text };
const round: JsonSchema = { type: "integer", minimum: 1, description: "For an input of an earlier round" };

function tool(
  name: string,
  description: string,
  properties: Record<string, JsonSchema>,
  ...required: string[]
): ToolSpec {
  return { name, description, inputSchema: { type: "object", properties, required, additionalProperties: false } };
}

export const askClarificationTool: ToolSpec = tool(
  "askClarification",
  "Ask a person a question and wait for the answer. Use it only when you cannot go on without one.",
  { question: someText, type: { type: "string", enum: QUESTION_TYPES }, choices: texts },
  "question",
);

export const discoverTool: ToolSpec = tool(
  "discover",
  "Get the schemas of whole modules, of single functions (module.function), or of those that best fit a query.",
  { modules: texts, functions: texts, query: text },
);

export const invokeTool: ToolSpec = tool(
  "invoke",
  "Call a function of a module, with arguments that fit the schema from discover.",
  {
    function: { type: "string", description: "module.function" },
    arguments: { type: "object", additionalProperties: true },
  },
  "function",
);

export const readInputTool: ToolSpec = tool(
  "readInput",
  "Read part of an input or result that was too large to show.",
  { name: text, offset: { type: "integer", minimum: 0 }, length: { type: "integer", minimum: 1 }, round },
  "name",
);

export const searchInputTool: ToolSpec = tool(
  "searchInput",
  "Find literal text, ignoring case, in an input or result that was too large to show.",
  { name: text, text: someText, offset: { type: "integer", minimum: 0 }, round },
  "name",
  "text",
);

export const runJavaScriptTool: ToolSpec = tool(
  "runJavaScript",
  "Run JavaScript with no I/O. `inputs` holds every input and every result that was too large to show. " +
    "You get what it logs, and the value that it returns or ends with.",
  { code: someText },
  "code",
);

export function finishTool(output: JsonSchema): ToolSpec {
  return { name: FINISH, description: "Give your final answer. This ends your work.", inputSchema: output };
}

export function withoutFields(schema: JsonSchema, names: readonly string[] | undefined): JsonSchema {
  if (!names) return schema;
  return {
    ...schema,
    properties: Object.fromEntries(Object.entries(schema.properties ?? {}).filter(([name]) => !names.includes(name))),
    required: (schema.required ?? []).filter((name) => !names.includes(name)),
  };
}

/** The arguments that are left for the model once the host has filled its own. */
export function withoutFilled(input: JsonSchema, filled: FilledInputs | undefined): JsonSchema {
  return withoutFields(input, filled && Object.keys(filled));
}

/** The tools that `persistentAgents` injects. */
export function companionTools(entries: readonly PersistentAgentDefinition[]): ToolSpec[] {
  if (entries.length === 0) return [];
  const companion: typeof tool = (name, ...rest) => tool(`${COMPANION_NAMESPACE}__${name}`, ...rest);
  const inputs = entries.map((entry) => ({
    ...withoutFilled(entry.agent.input, entry.inputs),
    description: `The input of ${entry.name}`,
  }));
  const name: JsonSchema = { type: "string", pattern: "^[a-zA-Z0-9][a-zA-Z0-9_-]{0,63}$" };
  const waitForResult = companion(
    "waitForResult",
    "Wait for a child's answer to your latest message. A timeout leaves it running.",
    { name: text, timeoutMs: { type: "integer", minimum: 0, maximum: MAX_TIMEOUT_MS } },
    "name",
  );
  return [
    companion(
      "spawnAgent",
      "Start a named child agent, or consult a completed one again with its history. A blocking agent returns its " +
        "output; a non-blocking one returns at once and reports later. Agents:\n" +
        entries.map((entry) => `- ${entry.name} (${entry.mode}): ${entry.description}`).join("\n"),
      {
        agent: { type: "string", enum: entries.map((entry) => entry.name) },
        name,
        input: inputs.length === 1 ? { ...inputs[0] } : { anyOf: inputs },
        initialMessage: {
          ...someText,
          description: "The task, for an agent with one text input; or a follow-up for a child that exists",
        },
      },
      "agent",
    ),
    companion("sendMessage", "Send a message to a child.", { name: text, message: someText }, "name", "message"),
    ...(entries.some((entry) => entry.mode === "blocking" || entry.awaitable) ? [waitForResult] : []),
    companion("listChildren", "List your children.", {}),
    companion("getChildStatus", "Get a child's status, and its output once it has completed.", { name: text }, "name"),
    companion("terminateChild", "Stop a child.", { name: text }, "name"),
  ];
}
