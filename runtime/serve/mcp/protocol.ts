// The route of MCP, and its options. The official library loads on the first request.

import type { Protocol } from "../api.js";
import { checkProtocolOptions, withPeer } from "../delegation.js";

export interface McpOptions {
  /**
   * False keeps `decisions` out of the resume tools, so that a caller with `canApprove` decides only by elicitation, which
   * a client puts to its user and not to its model. Default true.
   */
  readonly modelDecides?: boolean | undefined;
  /** Aborts a run when its call's connection closes, which is how a client of the 2026 protocol cancels. Default false. */
  readonly abortOnDisconnect?: boolean | undefined;
}

const OPTIONS = { modelDecides: { type: "boolean" }, abortOnDisconnect: { type: "boolean" } } as const;

export function loadMcp(): Promise<typeof import("./http.js")> {
  return withPeer("@modelcontextprotocol/server", 2, () => import("./http.js"));
}

export function mcp(options: McpOptions = {}): Protocol {
  checkProtocolOptions("mcp", options, OPTIONS);
  const load = async () => (await loadMcp()).httpEndpoint(options);
  let endpoint: ReturnType<typeof load> | undefined;
  return {
    routes: [
      {
        method: "POST",
        path: "/mcp",
        async handle(exchange) {
          endpoint ??= load();
          return (await endpoint)(exchange);
        },
      },
    ],
  };
}
