// `createHandler`: checks its options, finds a request's route, and runs `auth` before it.

import { checkId } from "../agent/checks.js";
import { AgentError } from "../api/errors.js";
import { MAX_TIMEOUT_MS } from "../contract/limits.js";
import { bindingsOf } from "../effects/bindings.js";
import { checkKeys } from "../effects/option-names.js";
import type { UntypedAgent } from "../remote/remote-agent.js";
import { isRecord } from "../schema/structure.js";
import { validate } from "../schema/validate.js";
import { propertiesOf } from "../support/unknown.js";
import type { Access, ErrorOrigin, ErrorReporter, HandlerOptions, RequestHandler, Route, WaitUntil } from "./api.js";
import { checkDeclaredBody } from "./body.js";
import { chatRoutes } from "./chat/routes.js";
import { badRequest, HttpError, toHttpError } from "./errors.js";
import { Exchange, type HandlerSettings, jsonResponse } from "./exchange.js";
import { openApi } from "./openapi.js";
import { sessionRoutes } from "./routes.js";
import { Supervisor } from "./supervisor.js";

const DEFAULT_MAX_BODY_BYTES = 10 * 1024 * 1024;
const DEFAULT_KEEP_ALIVE_MS = 15_000;

const PLAIN_OPTIONS = {
  basePath: { type: "string" },
  maxBodyBytes: { type: "integer", minimum: 1 },
  keepAliveMs: { type: "integer", minimum: 1, maximum: MAX_TIMEOUT_MS },
  recover: { type: "boolean" },
} as const;
const OPTION_KEYS = ["agents", "auth", "protocols", "onError", "waitUntil", ...Object.keys(PLAIN_OPTIONS)];

function invalid(message: string): AgentError {
  return new AgentError("invalid-options", message);
}

function logError(error: unknown, { agent, sessionId }: ErrorOrigin): void {
  console.error("agentc:", JSON.stringify({ agent, sessionId }), error);
}

function settingsOf(options: HandlerOptions): HandlerSettings {
  checkKeys("createHandler", options, OPTION_KEYS);
  if (typeof options?.auth !== "function") {
    throw invalid("createHandler needs auth: a function that gives a request's { scope }, or nothing to refuse it.");
  }
  const { agents, basePath = "", maxBodyBytes, keepAliveMs, recover, protocols = [], onError = logError } = options;
  const checked = validate({ properties: PLAIN_OPTIONS }, { basePath, maxBodyBytes, keepAliveMs, recover }, "caller");
  if (!checked.ok) throw invalid(`The options of createHandler are invalid: ${checked.problems}`);
  if (!Array.isArray(agents)) throw invalid("createHandler needs agents: a list of agent objects.");
  const names = agents.map((agent) => bindingsOf(agent).root.definition.name);
  if (new Set(names).size < names.length) throw invalid("Agents are served by name, so give each one once.");
  if (!protocols.every((protocol) => Array.isArray(protocol?.routes))) {
    throw invalid("Each of protocols must have routes. Call its function, as in protocols: [mcp()].");
  }
  const report: ErrorReporter = (error, origin) => {
    const deliver = async (): Promise<unknown> => onError(error, origin);
    deliver().catch((thrown: unknown) => logError(new AggregateError([error, thrown], "onError failed."), origin));
  };
  const supervise = (agent: UntypedAgent): [string, Supervisor] => [
    agent.definition.name,
    new Supervisor(agent, report, recover !== false),
  ];
  return {
    supervisors: new Map(agents.map(supervise)),
    routes: [sessionRoutes, chatRoutes, openApi, ...protocols].flatMap(({ routes }) => routes),
    // Through URL, so that it is encoded as a request's path is.
    basePath: new URL(`http://host/${basePath.replace(/^\/+/, "")}`).pathname.replace(/\/+$/, ""),
    maxBodyBytes: maxBodyBytes ?? DEFAULT_MAX_BODY_BYTES,
    keepAliveMs: keepAliveMs ?? DEFAULT_KEEP_ALIVE_MS,
    report,
  };
}

/** Checks what `auth` returned. A mistake in it is the host's, and must never widen what the request may reach. */
function checkedAccess(granted: Access): Access {
  const { scope, context, input, canApprove, by } = granted;
  checkId("The scope from auth", scope);
  for (const [name, value] of Object.entries({ context, input })) {
    if (value !== undefined && !isRecord(value)) throw invalid(`The ${name} from auth must be an object.`);
  }
  if (by !== undefined && typeof by !== "string") throw invalid("The by from auth must be text.");
  const canSeeHostValues = granted.canSeeHostValues === true;
  // So that `canDelete: user.isAdmin` forbids it where that is undefined.
  const canDelete = !("canDelete" in granted) || granted.canDelete === true;
  return { scope, context, input, canApprove: canApprove === true, canSeeHostValues, canDelete, by };
}

/** The still encoded parameters, if a route's path fits. */
function matchPath(pattern: readonly string[], segments: readonly string[]): [string, string][] | undefined {
  const fits = (part: string, index: number): boolean =>
    part.startsWith(":") ? segments[index] !== "" : segments[index] === part;
  if (pattern.length !== segments.length || !pattern.every(fits)) return undefined;
  return pattern.flatMap((part, index) => (part.startsWith(":") ? [[part.slice(1), segments[index] ?? ""]] : []));
}

type Router = (method: string, pathname: string) => { route: Route; params: Record<string, string> };

function routerOf({ routes, basePath }: HandlerSettings): Router {
  const table = routes.map((route) => ({ route, pattern: route.path.split("/") }));
  return (method, pathname) => {
    const segments = pathname.startsWith(`${basePath}/`) ? pathname.slice(basePath.length).split("/") : [];
    const allowed: string[] = [];
    for (const { route, pattern } of table) {
      const params = matchPath(pattern, segments);
      if (!params) continue;
      const methods = route.method === "GET" ? ["GET", "HEAD"] : [route.method];
      allowed.push(...methods);
      if (!methods.includes(method)) continue;
      try {
        return { route, params: Object.fromEntries(params.map(([name, text]) => [name, decodeURIComponent(text)])) };
      } catch {
        throw badRequest("The path is not properly percent-encoded.");
      }
    }
    if (allowed.length === 0) throw new HttpError(404, { code: "not-found", message: "There is no such route." });
    const allow = allowed.join(", ");
    throw new HttpError(405, { code: "method-not-allowed", message: `This route takes ${allow}.` }, { allow });
  };
}

/** Uses the option or, failing that, the context that Workers and Netlify pass after the request. */
function waitUntilOf(option: WaitUntil | undefined, platform: readonly unknown[], report: ErrorReporter): WaitUntil {
  const context = platform.find((argument) => typeof propertiesOf(argument).waitUntil === "function");
  return (work) => {
    const settled = work.catch(() => undefined);
    try {
      if (option) option(settled);
      else (context as { waitUntil: WaitUntil } | undefined)?.waitUntil(settled);
    } catch (error) {
      report(error, {});
    }
  };
}

function errorResponse({ body, status, headers }: HttpError): Response {
  return jsonResponse({ error: body }, status, headers);
}

/** HTTP requires a challenge with a 401. `auth` can give another by throwing its own `HttpError`. */
function unauthorized(): HttpError {
  const body = { code: "unauthorized", message: "This request is not signed in." } as const;
  return new HttpError(401, body, { "www-authenticate": "Bearer" });
}

/** The answer to a HEAD: that of the GET, whose stream is closed unread. */
function withoutBody(response: Response): Response {
  response.body?.cancel().catch(() => undefined);
  return new Response(null, response);
}

/** Serves agents over HTTP, as a function from a web-standard request to its response. It never rejects. */
export function createHandler(options: HandlerOptions): RequestHandler {
  const settings = settingsOf(options);
  const findRoute = routerOf(settings);
  const respond = async (request: Request, platform: readonly unknown[]): Promise<Response> => {
    let exchange: Exchange | undefined;
    try {
      const url = new URL(request.url);
      const { route, params } = findRoute(request.method, url.pathname);
      const granted = await options.auth(request);
      if (!granted) throw unauthorized();
      const waitUntil = waitUntilOf(options.waitUntil, platform, settings.report);
      exchange = new Exchange(settings, { request, url, params, waitUntil }, checkedAccess(granted));
      checkDeclaredBody(request, settings.maxBodyBytes);
      // A serverless host freezes timers between requests.
      for (const supervisor of settings.supervisors.values()) supervisor.sweep(waitUntil);
      return await route.handle(exchange);
    } catch (error) {
      if (exchange) return errorResponse(exchange.explain(error));
      if (error instanceof HttpError) return errorResponse(error);
      settings.report(error, {});
      // Whatever `auth` threw, even an error of an agent that it ran, says nothing about this request.
      return errorResponse(toHttpError(undefined));
    }
  };
  return (request, ...platform: unknown[]) => {
    const response = respond(request, platform);
    return request?.method === "HEAD" ? response.then(withoutBody) : response;
  };
}
