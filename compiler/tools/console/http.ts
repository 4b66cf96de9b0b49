// What the console's server and its runner share: listening on loopback, reading bodies and answering errors.

import { createServer, type Server } from "node:http";
import { getRequestListener } from "@hono/node-server";
import { type Context, Hono } from "hono";
import type { JsonSchema } from "../../../runtime/contract/json.js";
import { readJson } from "../../../runtime/serve/body.js";
import { checkedValue, HttpError } from "../../../runtime/serve/errors.js";
import { jsonResponse } from "../../../runtime/serve/exchange.js";
import { sseFrame, sseResponse } from "../../../runtime/serve/sse.js";
import { describeError, errorCode } from "../../../runtime/support/unknown.js";

export const HOST = "127.0.0.1";
/** Room for a file of about 20 MB in base64. */
export const MAX_BODY_BYTES: number = 30 * 1024 * 1024;
const KEEP_ALIVE_MS = 15_000;

export function notFound(what: string): HttpError {
  return new HttpError(404, { code: "not-found", message: `There is no such ${what}.` });
}

export function conflict(message: string): HttpError {
  return new HttpError(409, { code: "invalid-request", message });
}

/** Routes behind a guard, which gives the reason why a request is refused. The developer sees every error's text. */
export function guardedApp(refusal: (request: Request) => string | undefined): Hono {
  const app = new Hono();
  app.use(async ({ req }, next) => {
    const message = refusal(req.raw);
    if (message) throw new HttpError(403, { code: "forbidden", message });
    await next();
  });
  app.notFound(() => {
    throw notFound("route");
  });
  app.onError((error) =>
    error instanceof HttpError
      ? jsonResponse({ error: error.body }, error.status)
      : jsonResponse({ error: { code: errorCode(error) ?? "server-failed", message: describeError(error) } }, 500),
  );
  return app;
}

export function serverOf(app: Hono): Server {
  return createServer(getRequestListener(app.fetch, { overrideGlobalObjects: false }));
}

/** A JSON body that fits the schema. Throws a 400, 413 or 415. */
export async function bodyOf<Body>({ req }: Context, schema: JsonSchema): Promise<Body> {
  return checkedValue(schema, (await readJson(req.raw, MAX_BODY_BYTES)) ?? {}, "invalid-request", "The body") as Body;
}

/** Server-sent events. A source that fails just ends them, and the page then reads the state again. */
export function eventStream(items: AsyncIterable<object>): Response {
  return sseResponse(items, { encode: (item) => sseFrame(item), encodeError: () => "" }, KEEP_ALIVE_MS);
}
