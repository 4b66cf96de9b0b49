// The routes of A2A, and its options. The official library loads on the first request.

import type { JsonObject } from "../../contract/json.js";
import type { Protocol } from "../api.js";
import { checkProtocolOptions, withPeer } from "../delegation.js";
import { jsonResponse } from "../exchange.js";
import { cardOf } from "./card.js";

export interface A2aOptions {
  /** False refuses decisions even from a caller with `canApprove`, and so leaves them to the other routes. Default true. */
  readonly modelDecides?: boolean | undefined;
  /** The origin that clients reach the handler at, for the cards of a server behind a proxy. By default, the request's. */
  readonly origin?: string | undefined;
  /** Fields for every card, in A2A's JSON, such as `version`, `provider` and `securitySchemes`. */
  readonly card?: JsonObject | undefined;
}

const OPTIONS = {
  modelDecides: { type: "boolean" },
  origin: { type: "string", format: "uri", pattern: "^https?://[^/]+/?$" },
  card: { type: "object" },
} as const;

export function loadA2a(): Promise<typeof import("./json-rpc.js")> {
  return withPeer("@a2a-js/sdk", 1, () => import("./json-rpc.js"));
}

export function a2a(options: A2aOptions = {}): Protocol {
  checkProtocolOptions("a2a", options, OPTIONS);
  let loaded: ReturnType<typeof loadA2a> | undefined;
  return {
    routes: [
      {
        method: "GET",
        path: "/agents/:name/.well-known/agent-card.json",
        handle: (exchange) => jsonResponse(cardOf(exchange, options)),
      },
      {
        method: "POST",
        path: "/agents/:name/a2a",
        async handle(exchange) {
          loaded ??= loadA2a();
          return (await loaded).respond(exchange, options);
        },
      },
    ],
  };
}
