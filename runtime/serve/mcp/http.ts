// MCP over Streamable HTTP. Each request gets a server of its own, bound to what `auth` granted it.

import { createMcpHandler, isJSONRPCResponse, type ServerContext } from "@modelcontextprotocol/server";
import { withDeadline } from "../../support/async.js";
import { propertiesOf } from "../../support/unknown.js";
import { badRequest } from "../errors.js";
import type { Exchange } from "../exchange.js";
import { sseFrame } from "../sse.js";
import { takesForms } from "./elicitation.js";
import { FormRelay } from "./form-relay.js";
import type { McpOptions } from "./protocol.js";
import { createServer, type OpenForm } from "./server.js";

/** A 2025 client repeats this header. Nothing is stored under it: it tells two clients' request ids apart. */
const CLIENT_HEADER = "mcp-session-id";
/** Ends that header's value if the client said in its handshake that it takes forms. */
const TAKES_FORMS = ".forms";

/**
 * An event stream that begins now and carries the response once that comes. The library sends a 2026 client nothing before
 * a call's first notification, not even keep-alives, so a proxy would cut a long call off as idle.
 */
function asStream(exchange: Exchange, responding: Promise<Response>): Response {
  async function* frames(): AsyncGenerator<string, undefined> {
    const response = await responding;
    if (!response.body) return;
    if (response.headers.get("content-type")?.startsWith("text/event-stream")) {
      yield* response.body.pipeThrough(new TextDecoderStream());
    } else yield sseFrame((await response.json()) as object);
  }
  return exchange.stream(frames(), { encode: (text) => text, encodeError: () => "" });
}

export function httpEndpoint(options: McpOptions): (exchange: Exchange) => Promise<Response> {
  /** How to cancel each call that is running in this process. */
  const running = new Map<string, () => void>();
  const relay = new FormRelay();
  return async (exchange) => {
    const { request, access, agents, settings } = exchange;
    const body = await exchange.readJson();
    if (body === undefined) throw badRequest("The body must be a JSON-RPC message.");
    if (isJSONRPCResponse(body)) {
      await relay.receive(exchange, body);
      return new Response(null, { status: 202 });
    }
    const { method, params } = propertiesOf(body);
    const client = request.headers.get(CLIENT_HEADER);
    const keyOf = (id: unknown): string => JSON.stringify([access.scope, client, id]);
    if (method === "notifications/cancelled") running.get(keyOf(propertiesOf(params).requestId))?.();

    const onCancel = ({ mcpReq: { id, signal } }: ServerContext, cancel: () => void): (() => void) => {
      if (options.abortOnDisconnect && signal.aborted) cancel();
      else if (options.abortOnDisconnect) signal.addEventListener("abort", cancel);
      if (client !== null) running.set(keyOf(id), cancel);
      return () => {
        signal.removeEventListener("abort", cancel);
        running.delete(keyOf(id));
      };
    };
    const caller = {
      agents,
      canApprove: access.canApprove === true,
      modelDecides: options.modelDecides !== false,
      explain: (error: unknown) => exchange.explain(error),
      onCancel,
      formSender: () => (client?.endsWith(TAKES_FORMS) ? (form: OpenForm) => relay.send(exchange, form) : undefined),
    };
    const handler = createMcpHandler(() => createServer(caller), { keepAliveMs: settings.keepAliveMs });
    const responding = handler.fetch(request, { parsedBody: body });
    if (method === "tools/call")
      return withDeadline(responding, settings.keepAliveMs, () => asStream(exchange, responding));
    const response = await responding;
    if (method === "initialize" && response.ok) {
      const suffix = takesForms(propertiesOf(params).capabilities) ? TAKES_FORMS : "";
      response.headers.set(CLIENT_HEADER, crypto.randomUUID() + suffix);
    }
    return response;
  };
}
