import type { Client, StandardSchemaV1 } from "@modelcontextprotocol/client";
import type { JsonSchema } from "../../contract/json.js";
import type { ListedTool } from "./config.js";

const MAX_PAGES = 10_000;

/** The client's own schema fails the whole list over one tool whose input is not `type: object`, such as a union. */
const ANY_PAGE: StandardSchemaV1<unknown, { tools?: unknown; nextCursor?: unknown }> = {
  "~standard": { version: 1, vendor: "agentc", validate: (page) => ({ value: Object(page) }) },
};

/** Pages `tools/list` here, because the client answers a repeated cursor with a short list and no error. */
export async function listTools(client: Client): Promise<Map<string, ListedTool>> {
  const tools = new Map<string, ListedTool>();
  const cursors = new Set<string>();
  let cursor: string | undefined;
  do {
    const page = await client.request({ method: "tools/list", params: cursor ? { cursor } : {} }, ANY_PAGE);
    cursor = typeof page.nextCursor === "string" ? page.nextCursor : undefined;
    if (cursor && cursors.has(cursor)) throw new Error("it repeated a cursor, so its list of tools never ends");
    if (cursor && cursors.add(cursor).size >= MAX_PAGES)
      throw new Error(`it has more than ${MAX_PAGES} pages of tools`);
    if (!Array.isArray(page.tools)) throw new Error("its answer to tools/list holds no list of tools");
    for (const tool of page.tools.map(readTool)) {
      if (tools.has(tool.name)) throw new Error(`it lists two tools named ${JSON.stringify(tool.name)}`);
      tools.set(tool.name, tool);
    }
  } while (cursor);
  return tools;
}

function readTool(entry: unknown): ListedTool {
  const { name, description, inputSchema, outputSchema } = Object(entry);
  if (typeof name !== "string" || name === "") throw new Error("it lists a tool with no name");
  if (!isSchema(inputSchema)) throw new Error(`its tool ${JSON.stringify(name)} has no input schema`);
  return {
    name,
    ...(typeof description === "string" && { description }),
    inputSchema,
    ...(isSchema(outputSchema) && { outputSchema }),
  };
}

function isSchema(value: unknown): value is JsonSchema {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}
