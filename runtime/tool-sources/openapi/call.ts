// One call of an operation: it is sent, redirects are followed, and the answer becomes a result or one of three failures.

import { AgentError, OutcomeUnknownError } from "../../api/errors.js";
import type { Environment, SourceCall } from "../../contract/definition.js";
import { type HttpOperation, isBodiless, isReadMethod } from "../../contract/http-operation.js";
import type { JsonSchema, JsonValue } from "../../contract/json.js";
import { field } from "../../support/json.js";
import { asText, shorten } from "../../support/text.js";
import { describeError } from "../../support/unknown.js";
import { sourceArguments } from "../arguments.js";
import { explainNetworkError, mergeHeaders, parseUrl } from "../http.js";
import { hideSecrets, privateApiValues, redactJson } from "../secrets.js";
import { expandSettings, type StringMap } from "../settings.js";
import { missingCredentials } from "./credentials.js";
import { withInt64Read } from "./filled-int64.js";
import { type ApiEndpoint, buildRequest, type HttpRequest, withBodyFields } from "./request.js";
import { bodyValue, MAX_RESPONSE_MB, mediaValue, readBounded } from "./response.js";

export interface ApiOperation extends HttpOperation {
  /** Only where the schema that the model saw is a simpler one, or has other keys. */
  readonly inputSchema?: JsonSchema;
}

/** An API as generated code describes it. `baseURL` and `headers` may hold `${NAME}`. */
export interface ApiConfig {
  /** Its key under `apis`. */
  readonly name: string;
  readonly baseURL?: string;
  readonly headers?: StringMap;
  readonly operations: { readonly [name: string]: ApiOperation };
}

const MAX_REDIRECTS = 5;
const MAX_ERROR_CHARS = 4_000;
const REDIRECTS = [301, 302, 303, 307, 308];
/** These describe a request's body, so they go when a redirect drops it. */
const BODY_HEADERS = ["content-type", "content-encoding", "content-language", "content-location"];

export class ApiCall {
  readonly #operation: ApiOperation;
  readonly #call: SourceCall;
  readonly #owner: string;
  readonly #endpoint: ApiEndpoint;
  readonly #secrets: readonly string[];
  /** Whether a write has been answered by a redirect to its result. No later failure then means that it did not act. */
  #wasReceived = false;
  /** Whether a write has been sent again after a redirect that some servers use for its result. */
  #mayBeRepeat = false;

  constructor({ name, baseURL, headers = {}, operations }: ApiConfig, call: SourceCall, env: Environment) {
    const operation = field(operations, call.tool);
    if (!operation) throw new AgentError("api-failed", `The API "${name}" has no operation "${call.tool}".`);
    this.#operation = operation;
    this.#call = call;
    this.#owner = `the API "${name}"`;
    const declared = { url: baseURL ?? "", headers };
    const settings = expandSettings(declared, env, `The API "${name}"`);
    this.#secrets = privateApiValues(declared, env, call.headers);
    try {
      const base = parseUrl(operation.server ?? settings.url, "baseURL");
      this.#endpoint = { base, headers: mergeHeaders(settings.headers, call.headers) };
    } catch (error) {
      throw this.#notSent(describeError(error));
    }
  }

  async run(): Promise<JsonValue> {
    const { inputSchema } = this.#operation;
    const { input, arguments: sent } = withInt64Read(this.#call);
    const given = withBodyFields(this.#operation, sent);
    const args = inputSchema ? sourceArguments(inputSchema, given) : given;
    let request = buildRequest(this.#operation, args, inputSchema ?? input, this.#endpoint);
    for (let redirects = 0; ; redirects++) {
      const response = await this.#send(request);
      const location = REDIRECTS.includes(response.status) ? response.headers.get("location") : null;
      if (location === null) return this.#result(request, response);
      // Its body is not needed, so a failure to drop it changes nothing.
      await response.body?.cancel().catch(() => {});
      request = this.#redirected(request, response.status, location);
      if (redirects === MAX_REDIRECTS) throw this.#refused(`it redirected more than ${MAX_REDIRECTS} times`);
    }
  }

  async #send({ method, url, headers, body }: HttpRequest): Promise<Response> {
    const { signal } = this.#call;
    if (/^(CONNECT|TRAC[EK])$/i.test(method)) throw this.#notSent(`\`fetch\` does not send ${method}`);
    this.#call.onSend?.();
    try {
      return await fetch(url, { method, headers, body: body ?? null, signal, redirect: "manual" });
    } catch (error) {
      signal.throwIfAborted();
      const { reason, outcome } = explainNetworkError(error);
      throw outcome === "unknown" || this.#wasReceived ? this.#unclear(reason) : this.#notSent(reason);
    }
  }

  #redirected(request: HttpRequest, status: number, location: string): HttpRequest {
    const { method } = request;
    const url = URL.canParse(location, request.url.href) ? new URL(location, request.url) : undefined;
    const showsResult = !isBodiless(method) && (status === 303 || (status === 302 && method === "POST"));
    this.#wasReceived ||= showsResult;
    if (url?.origin !== request.url.origin || url.username || url.password)
      throw this.#refused(`HTTP ${status} redirects to another origin, which is never followed`);
    if (!isBodiless(method) && !showsResult && status < 303) {
      if (url.pathname === request.url.pathname) throw this.#unclear(`HTTP ${status} redirects to the same path`);
      this.#mayBeRepeat = true;
    }
    // The query of `baseURL` holds credentials, which stay on the origin as its headers do.
    for (const [name, value] of this.#endpoint.base.searchParams)
      if (!url.searchParams.has(name)) url.search += `${url.search && "&"}${new URLSearchParams({ [name]: value })}`;
    if (!showsResult) return { ...request, url };
    const headers = new Headers(request.headers);
    for (const name of BODY_HEADERS) headers.delete(name);
    return { method: "GET", url, headers };
  }

  async #result(request: HttpRequest, response: Response): Promise<JsonValue> {
    const { status, ok } = response;
    const isRefusal = status >= 300 && status < 500;
    let value: JsonValue | undefined;
    try {
      value = await this.#read(response);
    } catch (error) {
      this.#call.signal.throwIfAborted();
      if (!isRefusal) throw this.#unclear(`the response broke off (${explainNetworkError(error).reason})`);
    }
    const [location, wait] = ["location", "retry-after"].map((name) =>
      shorten(hideSecrets(response.headers.get(name) ?? "", this.#secrets), MAX_ERROR_CHARS),
    );
    if (ok) return value === undefined ? { status, ...(location && { location }) } : value;
    const reason = `HTTP ${status}${wait ? ` (Retry-After: ${wait})` : ""}${value === undefined ? "" : `: ${shorten(asText(value), MAX_ERROR_CHARS)}`}`;
    if (!isRefusal || this.#wasReceived || (this.#mayBeRepeat && status === 405)) throw this.#unclear(reason);
    const missing = (status === 401 || status === 403) && missingCredentials(this.#operation, request);
    if (!missing) throw new Error(reason);
    throw new AgentError("api-failed", `${reason}\nThe request lacked what ${this.#owner} asks for: ${missing}.`);
  }

  /** The body without any credential. Undefined when it is empty. */
  async #read(response: Response): Promise<JsonValue | undefined> {
    const bytes = await readBounded(response);
    if (!bytes) return `[HTTP ${response.status}, with a body of more than ${MAX_RESPONSE_MB} MB, not shown]`;
    if (bytes.length === 0) return undefined;
    const contentType = response.headers.get("content-type") ?? "";
    const media = response.ok && this.#operation.acceptFiles && mediaValue(bytes, contentType, this.#secrets);
    return media || redactJson(bodyValue(bytes, contentType, this.#operation.accept !== undefined), this.#secrets);
  }

  #notSent(reason: string): Error {
    const message = `Could not call "${this.#call.tool}" of ${this.#owner}: ${hideSecrets(reason, this.#secrets)}`;
    return new AgentError("api-failed", message);
  }

  #refused(reason: string): Error {
    return this.#wasReceived ? this.#unclear(reason) : new Error(`"${this.#call.tool}" failed: ${reason}`);
  }

  /** For a request that was sent and got no clear answer. A read can have changed nothing. */
  #unclear(reason: string): Error {
    const message = `"${this.#call.tool}" was sent to ${this.#owner}, but no result came back: ${hideSecrets(reason, this.#secrets)}`;
    return isReadMethod(this.#operation.method) ? new Error(message) : new OutcomeUnknownError(message);
  }
}
