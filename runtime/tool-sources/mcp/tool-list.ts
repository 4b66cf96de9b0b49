// A server's list of tools: reading it, and saying how it differs from the lock file.

import type { Client, StandardSchemaV1 } from "@modelcontextprotocol/client";
import type { JsonSchema } from "../../contract/json.js";
import { diffSchemas, type SchemaDifference } from "../../schema/diff.js";
import { isRecord } from "../../schema/structure.js";
import { propertiesOf } from "../../support/unknown.js";
import type { ClientModule } from "./endpoint.js";
import { isLostReply } from "./results.js";

export interface ToolSchemas {
  readonly inputSchema: JsonSchema;
  readonly outputSchema?: JsonSchema;
}

/** A tool as a server lists it, and as the lock file holds it. */
export interface ListedTool extends ToolSchemas {
  readonly name: string;
  readonly description?: string;
}

const MAX_PAGES = 10_000;

/** The client's own schema fails the whole list over one tool whose input is not `type: object`, such as a union. */
const ANY_PAGE: StandardSchemaV1<unknown, { tools?: unknown; nextCursor?: unknown }> = {
  "~standard": { version: 1, vendor: "agentc", validate: (page) => ({ value: propertiesOf(page) }) },
};

/** Pages `tools/list` here, because the client answers a repeated cursor with a short list and no error. */
export async function listTools(client: Client, sdk: ClientModule): Promise<Map<string, ListedTool>> {
  const tools = new Map<string, ListedTool>();
  const cursors = new Set<string>();
  let cursor: string | undefined;
  for (let count = 0; count < MAX_PAGES; count++) {
    // An empty cursor is a cursor, but some servers mean "no more" by it. Those refuse it, or start again.
    const mayBeOver = cursor === "";
    const page = await client
      .request({ method: "tools/list", params: cursor === undefined ? {} : { cursor } }, ANY_PAGE)
      .catch((error: unknown) => {
        const isRefusal = error instanceof sdk.SdkHttpError ? error.status === 400 : error instanceof sdk.ProtocolError;
        if (mayBeOver && isRefusal && !isLostReply(error)) return { tools: [], nextCursor: undefined };
        throw error;
      });
    if (!Array.isArray(page.tools)) throw new Error("its answer to tools/list holds no list of tools");
    const listed = page.tools.map(readTool);
    cursor = typeof page.nextCursor === "string" ? page.nextCursor : undefined;
    const isNothingNew = listed.length > 0 ? listed.every(({ name }) => tools.has(name)) : !cursor;
    if (mayBeOver && isNothingNew) return tools;
    if (cursor && cursors.has(cursor)) throw new Error("it repeated a cursor, so its list of tools never ends");
    for (const tool of listed) {
      if (tools.has(tool.name)) throw new Error(`it lists two tools named ${JSON.stringify(tool.name)}`);
      tools.set(tool.name, tool);
    }
    if (cursor === undefined) return tools;
    cursors.add(cursor);
  }
  throw new Error(`it has more than ${MAX_PAGES} pages of tools`);
}

function readTool(entry: unknown): ListedTool {
  const { name, description, inputSchema, outputSchema } = propertiesOf(entry);
  if (typeof name !== "string" || name === "") throw new Error("it lists a tool with no name");
  if (!isRecord(inputSchema)) throw new Error(`its tool ${JSON.stringify(name)} has no input schema`);
  return {
    name,
    ...(typeof description === "string" && { description }),
    inputSchema,
    ...(isRecord(outputSchema) && { outputSchema }),
  };
}

/** One difference between a locked schema and a live one, in words. */
export interface ToolChange {
  readonly text: string;
  /** True when only wording changed, so that the same values are still valid. */
  readonly cosmetic: boolean;
}

/** Says how a tool's schemas changed. */
export function toolSchemaChanges(locked: ToolSchemas, live: ToolSchemas): ToolChange[] {
  return [
    ...diffSchemas(locked.inputSchema, live.inputSchema, "input"),
    ...diffSchemas(locked.outputSchema, live.outputSchema, "output"),
  ].flatMap(describeDifference);
}

function describeDifference(difference: SchemaDifference): ToolChange[] {
  const change = (text: string): ToolChange[] => [
    { text: `${difference.path}: ${text}`, cosmetic: difference.kind === "annotation" },
  ];
  switch (difference.kind) {
    case "field-added": {
      const types = [propertiesOf(difference.schema).type ?? []].flat().join(" or ");
      return change(`new ${difference.isRequired ? "required" : "optional"} field${types && ` (${types})`}`);
    }
    case "field-removed":
      return change("field removed");
    case "requirement":
      return change(difference.isRequired ? "now required" : "now optional");
    case "annotation":
    case "keyword":
      return change(`${difference.keyword} ${transition(difference.before, difference.after)}`);
    case "type":
      return difference.details.flatMap(describeDifference);
    case "whole":
      return change(transition(difference.before, difference.after));
  }
}

/** Such as `was "string", now "number"`. */
export function transition(before: unknown, after: unknown): string {
  return `was ${JSON.stringify(before) ?? "not set"}, now ${JSON.stringify(after) ?? "not set"}`;
}
