// One chat route on loopback, for chat.bench.mjs. It sends its parent the port, and then its CPU time whenever asked.
import path from "node:path";
import { memoryStore } from "@agentc/core";
import { createHandler } from "@agentc/core/serve";
import { sqliteStore } from "@agentc/core/sqlite";
import { serve } from "@hono/node-server";
import { z } from "zod";
import { DESCRIPTION, instantAgent, instantModel, lookUp, SYSTEM, TOOLS } from "./instant.mjs";
import { scratchFolder } from "./measure.mjs";

const [route] = process.argv.slice(2);
/** How the answer streams. The parent sets it. */
let pace = { deltas: 0, isSpaced: false };

/** Calls one tool, and then streams its answer. */
const model = {
  ...instantModel(2),
  async doStream(request) {
    const { content, finishReason, usage } = await this.doGenerate(request);
    const deltas = Array.from({ length: pace.deltas }, () => ({ type: "text-delta", id: "t", delta: "word " }));
    const text = [{ type: "text-start", id: "t" }, ...deltas, { type: "text-end", id: "t" }];
    const parts = [...(content[0].type === "text" ? text : content), { type: "finish", finishReason, usage }];
    let next = 0;
    const stream = new ReadableStream({
      async pull(controller) {
        if (pace.isSpaced) await new Promise(setImmediate);
        if (next < parts.length) controller.enqueue(parts[next++]);
        else controller.close();
      },
    });
    return { stream };
  },
};

function agentc(store) {
  return createHandler({ agents: [instantAgent(2, store, model)], auth: () => ({ scope: "user" }) });
}

function aiSdk({ convertToModelMessages, stepCountIs, streamText, tool }) {
  const inputSchema = z.object({ query: z.string(), count: z.number().int().optional() });
  const tools = Object.fromEntries(
    TOOLS.map((name) => [name, tool({ description: DESCRIPTION, inputSchema, execute: lookUp })]),
  );
  return async (request) => {
    const messages = await convertToModelMessages((await request.json()).messages);
    return streamText({ model, tools, system: SYSTEM, messages, stopWhen: stepCountIs(2) }).toUIMessageStreamResponse();
  };
}

const ROUTES = {
  memory: () => agentc(memoryStore()),
  SQLite: () => agentc(sqliteStore(path.join(scratchFolder(), "sessions.db"))),
  "AI SDK 6": async () => aiSdk(await import("ai6")),
};

const options = { fetch: await ROUTES[route](), hostname: "127.0.0.1", port: 0, overrideGlobalObjects: false };
serve(options, ({ port }) => process.send(port));
process.on("message", (given) => {
  pace = given;
  const { user, system } = process.cpuUsage();
  process.send(user + system);
});
process.on("disconnect", () => process.exit());
