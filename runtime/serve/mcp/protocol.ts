// The route of MCP, and its options. The official library loads on the first request.

import type { Protocol } from "../api.js";
import { checkProtocolOptions, withPeer } from "../delegation.js";
import { forbidden } from "../errors.js";
import { isLoopback, isOwnOrigin } from "../origins.js";

export interface McpOptions {
  /**
   * False keeps `decisions` out of the resume tools, so that a caller with `canApprove` decides only by elicitation, which
   * a client puts to its user and not to its model. Default true.
   */
  readonly modelDecides?: boolean | undefined;
  /** Aborts a run when its call's connection closes, which is how a client of the 2026 protocol cancels. Default false. */
  readonly abortOnDisconnect?: boolean | undefined;
  /** The origins of other pages that may call it from a browser, such as `https://app.example.com`. */
  readonly allowedOrigins?: readonly string[] | undefined;
}

const OPTIONS = {
  modelDecides: { type: "boolean" },
  abortOnDisconnect: { type: "boolean" },
  allowedOrigins: { type: "array", items: { type: "string", pattern: "^[a-z][a-z+.-]*://[^/A-Z]+$" } },
} as const;

/**
 * MCP requires a check of `Origin`, against DNS rebinding. A page whose name has been pointed at this server has the
 * server's own origin, so that counts only where no such page can be: over HTTPS, or on loopback.
 */
function checkOrigin({ headers, url }: Request, allowed: readonly string[] = []): void {
  const origin = headers.get("origin");
  if (origin === null || allowed.includes(origin)) return;
  const { host, hostname } = new URL(url);
  if (isOwnOrigin(origin, host) && (origin.startsWith("https:") || isLoopback(hostname))) return;
  throw forbidden("A page of this origin may not call this server. Add it to allowedOrigins.");
}

export function loadMcp(): Promise<typeof import("./http.js")> {
  return withPeer("@modelcontextprotocol/server", 2, () => import("./http.js"));
}

/** The route. Only a server that has checked `Origin` before its handler is called may leave `check` out. */
export function mcpProtocol(options: McpOptions, check?: (request: Request) => void): Protocol {
  const load = async () => (await loadMcp()).httpEndpoint(options);
  let endpoint: ReturnType<typeof load> | undefined;
  return {
    routes: [
      {
        method: "POST",
        path: "/mcp",
        async handle(exchange) {
          check?.(exchange.request);
          endpoint ??= load();
          return (await endpoint)(exchange);
        },
      },
    ],
  };
}

export function mcp(options: McpOptions = {}): Protocol {
  checkProtocolOptions("mcp", options, OPTIONS);
  return mcpProtocol(options, (request) => checkOrigin(request, options.allowedOrigins));
}
