// The public types of `@agentc/core/serve`: a handler's options, and what a protocol is given.

import type { AnyAgent } from "../api/agent.js";
import type { Awaitable } from "../api/options.js";
import type { JsonObject } from "../contract/json.js";
import type { Exchange } from "./exchange.js";
import type { AgentSchemas } from "./openapi.js";

/** What `auth` grants one request. */
export interface Access {
  /** The tenant or user whose sessions the request may reach. */
  readonly scope: string;
  /** The context of the rounds that the request opens. A round keeps it, whoever replies to its pauses. */
  readonly context?: object | undefined;
  /** Inputs that replace the client's, and that it never sees. An agent takes those that it declares. */
  readonly input?: object | undefined;
  /** Lets the request decide approvals and unknown outcomes. */
  readonly canApprove?: boolean | undefined;
  /** Shows the arguments that come from the host, so that an approver sees exactly what will run. */
  readonly canSeeHostValues?: boolean | undefined;
  /** Deleting a session erases its decisions too. It is allowed if this key is absent or `true`. */
  readonly canDelete?: boolean | undefined;
  /** The name that is kept with the request's decisions and answers. By default, `scope`. */
  readonly by?: string | undefined;
}

/** Where an error that was kept from a client arose. */
export interface ErrorOrigin {
  readonly agent?: string | undefined;
  readonly scope?: string | undefined;
  readonly sessionId?: string | undefined;
}

export type ErrorReporter = (error: unknown, origin: ErrorOrigin) => void;

export type WaitUntil = (work: Promise<unknown>) => void;

export interface HandlerOptions {
  /** Agent objects of any engine. Each is served under its name. */
  readonly agents: readonly AnyAgent[];
  /** Runs before every route, and must leave the body unread. Returning nothing refuses the request with 401. */
  readonly auth: (request: Request) => Awaitable<Access | false | null | undefined | "">;
  /** The path that the handler is mounted at, such as `/api`. */
  readonly basePath?: string | undefined;
  /** Default 10 MB. */
  readonly maxBodyBytes?: number | undefined;
  /** How often a silent event stream gets a comment, so that proxies keep it open. Default 15,000. */
  readonly keepAliveMs?: number | undefined;
  readonly protocols?: readonly Protocol[] | undefined;
  /** Gets each error whose text a client is not shown. By default they go to the console. */
  readonly onError?: ((error: unknown, origin: ErrorOrigin) => unknown) | undefined;
  /** Keeps a serverless function alive for work that outlasts its response. */
  readonly waitUntil?: WaitUntil | undefined;
  /** False leaves the runs of dead processes to the host's own `recover()`. */
  readonly recover?: boolean | undefined;
}

export type RequestHandler = (request: Request) => Promise<Response>;

/** A set of routes behind the handler's `auth`. The built-in routes are one too. */
export interface Protocol {
  readonly routes: readonly Route[];
}

export interface Route {
  /** A GET route also answers HEAD. */
  readonly method: "GET" | "POST" | "PUT" | "PATCH" | "DELETE";
  /** Under `basePath`. A segment such as `:id` is a parameter, and `:name` is the agent's name. */
  readonly path: string;
  /** Runs once `auth` has granted the request. What it throws is answered as `exchange.explain` words it. */
  handle(exchange: Exchange): Awaitable<Response>;
  /** The route's OpenAPI operation for one agent, without its path parameters and errors. Undefined leaves it out. */
  describe?(agent: AgentSchemas): Operation | undefined;
}

export interface Operation {
  /** The agent's name is put before it. */
  readonly operationId: string;
  readonly summary: string;
  readonly parameters?: readonly JsonObject[];
  readonly requestBody?: JsonObject;
  readonly responses: JsonObject;
}
