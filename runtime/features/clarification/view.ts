import type { FeatureView, ToolSpec } from "../../contract/definition.js";
import { builtInTool, SOME_TEXT, TEXTS } from "../../contract/model-view.js";

const QUESTION_TYPES = ["text", "number", "date", "boolean", "single_choice", "multiple_choice"] as const;

const ASK: ToolSpec = builtInTool(
  "askClarification",
  "Ask a person a question and wait for the answer. Use it only when you cannot go on without one. Never ask in plain text: nobody can reply to that.",
  { question: SOME_TEXT, type: { type: "string", enum: QUESTION_TYPES }, choices: TEXTS },
  "question",
);

export const clarificationView: FeatureView = { tools: (_agent, { interactive }) => (interactive ? [ASK] : []) };
