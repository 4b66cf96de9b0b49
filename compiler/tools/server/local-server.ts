// A Node server round `createHandler`, which can be drained.
import { once } from "node:events";
import { createServer, type Server } from "node:http";
import { type AddressInfo, isIPv6 } from "node:net";
import { getRequestListener } from "@hono/node-server";
import type { JsonObject } from "../../../runtime/contract/json.js";
import { createHandler, type HandlerOptions, jsonResponse } from "../../../runtime/serve/index.js";
import { withDeadline } from "../../../runtime/support/async.js";
import { describeError, errorCode } from "../../../runtime/support/unknown.js";
import type { BoundAgents } from "../project/execution/bind.js";
import { Problem } from "../terminal/report.js";
import { crossSiteProblem, hasToken } from "./guard.js";

/** Every caller is the same user. */
export const SCOPE = "local";
/** How long clients get to read the ends of their responses. */
const FLUSH_MS = 1000;
/** Longer than proxies' usual 60 seconds. With Node's 5, a proxy may reuse a connection as it closes, and answer 502. */
const IDLE_CONNECTION_MS = 75_000;

export interface ServerOptions extends Pick<HandlerOptions, "onError" | "protocols"> {
  readonly host: string;
  readonly port: number;
  readonly token: string | undefined;
  readonly context: JsonObject | undefined;
}

export interface LocalServer {
  readonly url: string;
  /** Takes no more requests, gives rounds `graceMs` to rest, gives function calls as long again, and closes the agents. */
  drain(graceMs: number): Promise<void>;
}

/** Resolves to the server's URL. */
export async function listen(server: Server, host: string, port: number): Promise<string> {
  await once(server.listen(port, host), "listening").catch((error: unknown) => {
    const reason = errorCode(error) === "EADDRINUSE" ? "it is in use. Pick another with --port." : describeError(error);
    throw new Problem("invalid-options", `Cannot listen on port ${port} of ${host}: ${reason}`);
  });
  return `http://${isIPv6(host) ? `[${host}]` : host}:${(server.address() as AddressInfo).port}`;
}

export async function startServer(bound: BoundAgents, options: ServerOptions): Promise<LocalServer> {
  const { host, port, token, context, ...shared } = options;
  const working = new Set<Promise<unknown>>();
  const track = (work: Promise<unknown>): void => {
    working.add(work);
    void work.then(() => working.delete(work));
  };
  const handler = createHandler({
    ...shared,
    agents: bound.agents.map(({ agent }) => agent),
    auth: (request) => (token === undefined || hasToken(request, token)) && { scope: SCOPE, context, canApprove: true },
    waitUntil: track,
  });
  const respond = (request: Request): Response | Promise<Response> => {
    const message = crossSiteProblem(request, host);
    if (message) return jsonResponse({ error: { code: "forbidden", message } }, 403);
    // A connection that was open before the drain can still bring requests.
    if (!server.listening) {
      return jsonResponse({ error: { code: "closed", message: "The server is stopping." } }, 503, {
        connection: "close",
      });
    }
    const response = handler(request);
    track(response);
    return response;
  };
  // Handlers run in this process, and must find the standard Request and Response.
  const server = createServer(getRequestListener(respond, { overrideGlobalObjects: false }));
  server.keepAliveTimeout = IDLE_CONNECTION_MS;
  return {
    url: await listen(server, host, port),
    async drain(graceMs) {
      const closed = new Promise((resolve) => server.close(resolve));
      const rest = async (): Promise<void> => {
        while (working.size > 0) await Promise.all(working);
      };
      await withDeadline(rest(), graceMs, () => undefined);
      await bound.close({ graceMs });
      const closing = setInterval(() => server.closeIdleConnections(), 20);
      await withDeadline(closed, FLUSH_MS, () => server.closeAllConnections());
      clearInterval(closing);
    },
  };
}
