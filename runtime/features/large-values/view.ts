import type { AgentDefinition, FeatureView, ToolSpec } from "../../contract/definition.js";
import type { JsonSchema } from "../../contract/json.js";
import { builtInTool, SOME_TEXT, TEXT } from "../../contract/model-view.js";

const OFFSET: JsonSchema = { type: "integer", minimum: 0 };
const ROUND: JsonSchema = { type: "integer", minimum: 1, description: "For an input of an earlier round" };

export const READ_TOOL: ToolSpec = builtInTool(
  "readInput",
  "Read on in an input or result of which you were shown only a preview. The preview gives its name.",
  { name: TEXT, offset: OFFSET, length: { type: "integer", minimum: 1 }, round: ROUND },
  "name",
);

const SEARCH_TOOL: ToolSpec = builtInTool(
  "searchInput",
  "Find literal text, ignoring case, in an input or result of which you were shown only a preview.",
  { name: TEXT, text: SOME_TEXT, offset: OFFSET, round: ROUND },
  "name",
  "text",
);

/** The name under which a model reads the messages that a summary stands for. */
export function historyName({ input }: AgentDefinition): string {
  return input.properties?.history === undefined ? "history" : "full-history";
}

export const largeValuesView: FeatureView = {
  // Any call may return too much, and the list cannot change once the round has begun.
  tools: ({ resultChars }, { keepsInputs }, offered) =>
    keepsInputs || (offered.length > 0 && resultChars !== false) ? [READ_TOOL, SEARCH_TOOL] : [],
};
