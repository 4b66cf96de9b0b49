import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import type { ScriptedReply } from "@agentc/core/testing";
import type { ModelCall, ToolCall } from "./bindings.js";

type Reply = ScriptedReply | ((call: ModelCall) => ScriptedReply | Promise<ScriptedReply>);

/** What the worker's models and handlers answer during one scenario. */
export interface Play {
  /** By instance name, then by agent. A list is read by the length of the transcript, so a repeated call is answered alike. */
  models: Record<string, Reply[] | Extract<Reply, CallableFunction>>;
  /** `dropped` resolves if the worker gives the call up, or dies. */
  tools?: Record<string, (call: ToolCall, dropped: Promise<unknown>) => unknown>;
  /** The hooks of `kiosk`. One that is left out returns at once. */
  hooks?: { approval?(): unknown; middleware?(): unknown; systemPrompt?(): unknown };
}

export type Journal = Awaited<ReturnType<typeof startJournal>>;

/** A loopback server that outlives workers: it answers their model and handler calls, and records them. */
export async function startJournal() {
  let play: Play = { models: {} };
  let modelCalls: ModelCall[] = [];
  let toolCalls: ToolCall[] = [];

  function reply(call: ModelCall) {
    modelCalls.push(call);
    const script = play.models[call.name] ?? play.models[call.agent];
    const step = Array.isArray(script) ? script[call.turn] : script;
    if (!step) throw new Error(`No reply ${call.turn} for ${call.name}.`);
    return typeof step === "function" ? step(call) : step;
  }

  function handle(call: ToolCall, dropped: Promise<unknown>) {
    toolCalls.push(call);
    const handler = play.tools?.[call.name];
    if (!handler) throw new Error(`No handler for ${call.name}.`);
    return handler(call, dropped);
  }

  const server = createServer(async (request, response) => {
    const dropped = new Promise((resolve) => response.on("close", () => response.writableEnded || resolve("dropped")));
    try {
      const call = JSON.parse(await text(request));
      const route = { "/model": reply, "/tool": handle, "/hook": async ({ name }) => !!(await play.hooks?.[name]?.()) };
      response.end(JSON.stringify(await route[request.url](call, dropped)));
    } catch (error) {
      response.writeHead(400).end(error.message);
    }
  });
  // A client that reuses a connection just as it is closed would see a failed call.
  server.keepAliveTimeout = 0;
  await once(server.listen(0, "127.0.0.1"), "listening");

  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    /** Starts a scenario, and forgets the calls of the last one. */
    play(next: Play) {
      play = next;
      modelCalls = [];
      toolCalls = [];
    },
    modelCalls: (name: string) => modelCalls.filter((call) => call.name === name),
    toolCalls: (name: string) => toolCalls.filter((call) => call.name === name),
    close() {
      server.close();
      server.closeAllConnections();
    },
  };
}
