// From a call's arguments to a request. No argument can change the host, leave its path segment or replace a credential.

import {
  BODY_ARGUMENT,
  BODY_FIELD_PREFIX,
  HTTP_TOKEN,
  type HttpOperation,
  type HttpParameter,
  isFormType,
  PATH_PARAMETER,
} from "../../contract/http-operation.js";
import { isObject, type JsonObject, type JsonSchema, type JsonValue } from "../../contract/json.js";
import { field, omit } from "../../support/json.js";
import { encodeBody, formPairs } from "./body.js";
import { inMediaType, type Pair, pairsText, percentEncoded, styledPairs, styledText, unescaped } from "./styles.js";

export interface HttpRequest {
  readonly method: string;
  readonly url: URL;
  readonly headers: Headers;
  readonly body?: string | Blob | undefined;
}

/** The settings of an API with their variables read, and a run's headers among them. */
export interface ApiEndpoint {
  readonly base: URL;
  readonly headers: Headers;
}

/** What a header can carry. */
const HEADER_TEXT = /^[\t -~\xa0-\xff]*$/;

/** What a cookie can carry without an escape. */
const COOKIE_TEXT = /^[ -:<-~]*$/;

function invalid({ name, argument = name }: HttpParameter, rule: string): Error {
  return new Error(`Invalid arguments: ${argument} ${rule}`);
}

function argumentOf({ name, argument = name }: HttpParameter, args: JsonObject): JsonValue {
  return field(args, argument) ?? null;
}

/** The arguments with each field that the host filled put into the body, over any that the model wrote there. */
export function withBodyFields({ body, parameters = [] }: HttpOperation, args: JsonObject): JsonObject {
  const isParameter = (key: string): boolean => parameters.some(({ name, argument = name }) => argument === key);
  const keys = Object.keys(args).filter((key) => key.startsWith(BODY_FIELD_PREFIX) && !isParameter(key));
  if (!body || keys.length === 0) return args;
  const given = field(args, BODY_ARGUMENT);
  const fields = Object.fromEntries(keys.map((key) => [key.slice(BODY_FIELD_PREFIX.length), args[key] ?? null]));
  // The host's come last, so that they still win once keys such as `ship_to` get back the document's spelling.
  const others = isObject(given) ? omit(given, Object.keys(fields)) : {};
  return { ...omit(args, keys), [BODY_ARGUMENT]: { ...others, ...fields } };
}

/** What it throws becomes the call's error result. */
export function buildRequest(
  operation: HttpOperation,
  args: JsonObject,
  schema: JsonSchema,
  endpoint: ApiEndpoint,
): HttpRequest {
  const { method, parameters = [], accept = operation.acceptFiles } = operation;
  const within = (place: HttpParameter["in"]): HttpParameter[] => parameters.filter((one) => one.in === place);

  const url = new URL(endpoint.base);
  const [path = "", fixedQuery = ""] = filledPath(operation.path, within("path"), args).split("?");
  url.pathname = url.pathname.replace(/\/+$/, "") + path;
  const hostsQuery = [url.search.slice(1), fixedQuery].filter(Boolean).join("&");
  url.search = withPairs(hostsQuery, "&", within("query"), args);
  for (const parameter of within("querystring")) url.search = withQuery(url, parameter, argumentOf(parameter, args));

  const headers = new Headers(accept ? { accept } : {});
  for (const parameter of within("header")) {
    const value = argumentOf(parameter, args);
    if (value === null) continue;
    const text = styledText(parameter.name, value, parameter, unescaped);
    if (!HEADER_TEXT.test(text)) throw invalid(parameter, "is a header, so it must be one line of Latin-1 text");
    headers.set(parameter.name, text);
  }
  endpoint.headers.forEach((value, name) => {
    headers.set(name, value);
  });
  const cookies = withPairs(headers.get("cookie") ?? "", "; ", within("cookie"), args);
  if (cookies) headers.set("cookie", cookies);

  const given = field(args, BODY_ARGUMENT);
  const body = operation.body && given !== undefined ? encodeBody(operation.body, given, schema) : undefined;
  // Only the body's own type has a multipart boundary.
  if (body && (operation.body?.kind !== "json" || !headers.has("content-type")))
    headers.set("content-type", body.contentType);
  return { method, url, headers, body: body?.content };
}

function filledPath(template: string, parameters: readonly HttpParameter[], args: JsonObject): string {
  // A parameter's name may hold `/` or `?`.
  return template.replace(/(?:\{[^{}]+\}|[^/?])+/g, (segment) => {
    let last: HttpParameter | undefined;
    const filled = segment.replace(PATH_PARAMETER, (written, name: string) => {
      last = parameters.find((parameter) => parameter.name === name);
      if (!last) return written;
      const text = styledText(name, argumentOf(last, args), last, percentEncoded);
      if (text === "" && last.style !== "matrix") throw invalid(last, "is a part of the path, so it must not be empty");
      return text;
    });
    // A URL resolves these away, even when they are percent-encoded.
    if (last && /^\.{0,2}$/.test(filled)) throw invalid(last, 'is a part of the path, so it must not be "." or ".."');
    return filled;
  });
}

/** Adds a parameter that stands for the whole query to the host's own. */
function withQuery({ search, searchParams }: URL, parameter: HttpParameter, value: JsonValue): string {
  if (value === null) return search;
  const { contentType = "", encoding } = parameter;
  const own =
    isFormType(contentType) && isObject(value)
      ? pairsText(formPairs(value, encoding), "&")
      : percentEncoded(inMediaType(value, contentType));
  const taken = [...new URLSearchParams(own).keys()].find((name) => searchParams.has(name));
  if (taken !== undefined) throw invalid(parameter, `must not set ${taken}, which is a parameter of its own`);
  return [search, own].filter(Boolean).join("&");
}

/** The names of a query's parameters, or of a header's cookies. */
export function namesIn(pairs: string): Set<string> {
  return new Set(new URLSearchParams(pairs.replace(/; */g, "&")).keys());
}

/** Adds parameters to the host's own query or cookies. The host's names keep the host's values. */
function withPairs(hosts: string, separator: string, parameters: readonly HttpParameter[], args: JsonObject): string {
  const fixed = namesIn(hosts);
  const pairs = parameters.flatMap((parameter): Pair[] => {
    const value = argumentOf(parameter, args);
    if (value === null || fixed.has(parameter.name)) return [];
    const isRaw = parameter.style === "cookie";
    const own = styledPairs(parameter.name, value, parameter, isRaw ? unescaped : percentEncoded);
    if (isRaw && !own.every(([name, text]) => HTTP_TOKEN.test(name) && COOKIE_TEXT.test(text)))
      throw invalid(parameter, 'is a cookie, so it must be ASCII text without ";"');
    // An exploded object's keys become names. One must not stand in for a parameter that `inputs` or an approval guards.
    const taken = own
      .map(([name]) => (isRaw ? name : decodeURIComponent(name)))
      .find((name) => name !== parameter.name && (fixed.has(name) || parameters.some((other) => other.name === name)));
    if (taken !== undefined) throw invalid(parameter, `must not set ${taken}, which is a parameter of its own`);
    return own;
  });
  return [hosts, pairsText(pairs, separator)].filter(Boolean).join(separator);
}
