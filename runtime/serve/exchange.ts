// One granted request, with the helpers that every protocol shares.

import type { Access, ErrorReporter, Route, WaitUntil } from "./api.js";
import { readJson } from "./body.js";
import { explain, HttpError } from "./errors.js";
import { ServedAgent } from "./served-agent.js";
import { type StreamFormat, sseResponse } from "./sse.js";
import type { Supervisor } from "./supervisor.js";

/** What all of a handler's requests share. */
export interface HandlerSettings {
  readonly supervisors: ReadonlyMap<string, Supervisor>;
  readonly routes: readonly Route[];
  /** Empty, or with a leading slash and no trailing one. */
  readonly basePath: string;
  readonly maxBodyBytes: number;
  readonly keepAliveMs: number;
  readonly report: ErrorReporter;
}

export interface RoutedRequest {
  readonly request: Request;
  readonly url: URL;
  /** The path's parameters, decoded. */
  readonly params: Readonly<Record<string, string>>;
  readonly waitUntil: WaitUntil;
}

/** A JSON response that no cache keeps and no browser takes for a page. */
export function jsonResponse(body: unknown, status = 200, headers: Readonly<Record<string, string>> = {}): Response {
  const safety = { "cache-control": "no-store", "x-content-type-options": "nosniff" };
  return new Response(JSON.stringify(body), {
    status,
    headers: { "content-type": "application/json", ...safety, ...headers },
  });
}

export class Exchange implements RoutedRequest {
  readonly request: Request;
  readonly url: URL;
  readonly params: Readonly<Record<string, string>>;
  /** Keeps the host alive until the work ends. It ignores a rejection. */
  readonly waitUntil: WaitUntil;
  /** What `auth` granted, checked. */
  readonly access: Access;
  readonly settings: HandlerSettings;
  private named: ServedAgent | undefined;

  constructor(settings: HandlerSettings, { request, url, params, waitUntil }: RoutedRequest, access: Access) {
    this.settings = settings;
    this.request = request;
    this.url = url;
    this.params = params;
    this.waitUntil = waitUntil;
    this.access = access;
  }

  /** The agent that `:name` names. Throws a 404 if there is none. */
  get agent(): ServedAgent {
    const supervisor = this.settings.supervisors.get(this.params.name ?? "");
    if (!supervisor) throw new HttpError(404, { code: "not-found", message: "There is no such agent." });
    this.named ??= new ServedAgent(supervisor, this.access, this.waitUntil);
    return this.named;
  }

  get agents(): ServedAgent[] {
    return [...this.settings.supervisors.values()].map((one) => new ServedAgent(one, this.access, this.waitUntil));
  }

  /** The body, or undefined if there is none. Throws a 400, 413 or 415. */
  readJson(): Promise<unknown> {
    return readJson(this.request, this.settings.maxBodyBytes);
  }

  /** What the client may be told of an error. If that hides its cause, the error also goes to `onError`. */
  explain(error: unknown): HttpError {
    const origin = { agent: this.params.name, scope: this.access.scope, sessionId: this.params.id };
    return explain(error, this.settings.report, origin);
  }

  /** Server-sent events with keep-alives, read from `items` no faster than the client takes them. */
  stream<Item>(items: AsyncIterable<Item>, format: StreamFormat<Item>): Response {
    return sseResponse(items, format, this.settings.keepAliveMs);
  }
}
