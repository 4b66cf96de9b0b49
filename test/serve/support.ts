import { once } from "node:events";
import { createServer } from "node:http";
import { memoryStore } from "@agentc/core";
import { createHandler } from "@agentc/core/serve";
import { callStep, scriptedModel } from "@agentc/core/testing";
import { getRequestListener } from "@hono/node-server";
import { expect, onTestFinished } from "vitest";

/** Everything that a client must never see holds this word. */
export const SECRET = "SECRET";

export const FILES = {
  "agents/desk.yaml": {
    name: "desk",
    description: "Helps with orders.",
    signature: "question:string, customerId:string, photo?:image -> reply:string",
    systemPrompt: "SECRET prompt of {{context.tenantId}}",
    context: "tenantId:string",
    contextFields: ["customerId"],
    functions: [
      {
        name: "lookUp",
        description: "SECRET description",
        signature: "order, customerId, tenant -> state, cost!?:string",
        inputs: { customerId: "customerId", tenant: "context.tenantId" },
        idempotent: true,
      },
      {
        name: "refund",
        description: "Refunds.",
        signature: "amount:number, customerId -> receipt",
        inputs: { customerId: "customerId" },
        approval: "required",
      },
      { agent: "clerk", inputs: { customerId: "customerId" } },
    ],
    persistentAgents: [{ agent: "clerk", mode: "blocking", inputs: { customerId: "customerId" } }],
  },
  "agents/clerk.yaml": {
    name: "clerk",
    description: "Files things.",
    signature: "task, customerId -> done:string, notes!?:string",
    functions: [
      { name: "file", description: "Files.", signature: "paper -> shelf" },
      { name: "shred", description: "Shreds.", signature: "paper -> bin", approval: "required" },
    ],
  },
  "agents/outline.yaml": {
    name: "outline",
    types: { Section: "title, parts?:Section[]", Draft: "SECRETfield, older?:Draft" },
    signature: "seed:Section -> tree:Section, draft!?:Draft",
  },
};

export const REFUND = callStep("refund", { amount: 5 });

/** `boss` is `ann` with the right to approve. */
export function auth(request: Request) {
  const user = request.headers.get("x-user");
  const scope = user === "boss" ? "ann" : user;
  const grants = { context: { tenantId: "SECRET-tenant" }, input: { customerId: `SECRET-${scope}` } };
  return scope && { scope, ...grants, ...(user === "boss" && { canApprove: true, by: "boss" }) };
}

export const HANDLERS = {
  functions: { lookUp: () => ({ state: "sent", cost: "SECRET cost" }), refund: () => ({ receipt: "R-1" }) },
  agents: { clerk: { functions: { file: () => ({ shelf: "SECRET shelf" }), shred: () => ({ bin: "SECRET bin" }) } } },
};

export function deskOn(generated, model, options = {}) {
  const functions = { ...HANDLERS.functions, ...options.functions };
  const agent = generated.createDesk({ ...HANDLERS, models: { main: model }, maxRetries: 1, ...options, functions });
  onTestFinished(() => agent.close({ graceMs: 0 }));
  return agent;
}

/** Makes requests of a handler, or of a server if given `fetch` and its URL. A `user` of null is not signed in. */
export function caller(handler, base = "http://localhost") {
  return (method: string, path: string, { user = "ann", body, raw, headers, ...init } = {}) =>
    handler(
      new Request(base + path, {
        method,
        body: raw ?? (body === undefined ? undefined : JSON.stringify(body)),
        duplex: "half",
        headers: {
          ...(user && { "x-user": user }),
          ...((body !== undefined || raw !== undefined) && { "content-type": "application/json" }),
          ...headers,
        },
        ...init,
      }),
    );
}

/** The agents `desk` and `outline` behind a handler. */
export function served(generated, scripts, { agent: agentOptions = {}, ...options } = {}) {
  const model = scriptedModel(scripts);
  const store = agentOptions.store ?? memoryStore();
  const agent = deskOn(generated, model, { ...agentOptions, store });
  const outline = generated.createOutline({ models: { main: model }, store });
  onTestFinished(() => outline.close());
  const errors = [];
  const onError = (error, origin) => errors.push({ error, ...origin });
  const handler = createHandler({ agents: [agent, outline], auth, onError, ...options });
  const send = caller(handler);
  const run = (body = {}, init = {}) =>
    send("POST", "/agents/desk/runs", { body: { input: { question: "Hi" }, sessionId: "s", ...body }, ...init });
  return { model, store, agent, handler, errors, send, run };
}

export const STREAM = { accept: "text/event-stream" };

/** A response's status beside its JSON. */
export async function reply(pending) {
  const response = await pending;
  return { http: response.status, ...(await response.json()) };
}

/** The events of a whole stream, each with its frame's `id` as `frameId`. */
export async function eventsOf(pending) {
  const text = await (await pending).text();
  return [...text.matchAll(/^(?:id: (\d+)\n)?data: (.*)\n\n/gm)].map(([, id, data]) => ({
    ...JSON.parse(data),
    ...(id && { frameId: Number(id) }),
  }));
}

export function textOf(events) {
  return events.flatMap((event) => (event.type === "text-delta" ? event.text : [])).join("");
}

/** Serves a Node listener on a loopback port until the test ends. */
export async function listen(listener) {
  const server = createServer(listener);
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => {
    server.close();
    server.closeAllConnections();
  });
  return { server, url: `http://127.0.0.1:${server.address().port}` };
}

export function nodeListener(handler) {
  return getRequestListener(handler, { overrideGlobalObjects: false });
}

/** A model whose reply is whatever the test writes: `say` sends a delta, and `end` finishes it. */
export function pacedModel() {
  const calls = [];
  const usage = { inputTokens: { total: 1 }, outputTokens: { total: 1 } };
  const start = (controller) => {
    controller.enqueue({ type: "text-start", id: "0" });
    calls.push(controller);
  };
  const current = async () => {
    await expect.poll(() => calls.length, { interval: 2, timeout: 30_000 }).toBeGreaterThan(0);
    return calls[0];
  };
  return {
    model: { ...scriptedModel({}), doStream: async () => ({ stream: new ReadableStream({ start }) }) },
    async say(...deltas: string[]) {
      const controller = await current();
      for (const delta of deltas) controller.enqueue({ type: "text-delta", id: "0", delta });
    },
    async end() {
      const controller = await current();
      calls.shift();
      controller.enqueue({ type: "finish", finishReason: { unified: "stop", raw: "stop" }, usage });
      controller.close();
    },
  };
}

/** Reads a stream until its text so far holds `wanted`. */
export async function readUntil(reader, wanted: string) {
  let text = "";
  while (!text.includes(wanted)) {
    const { done, value } = await reader.read();
    if (done) throw new Error(`The stream ended without ${wanted}: ${text}`);
    text += Buffer.from(value).toString();
  }
  return text;
}
