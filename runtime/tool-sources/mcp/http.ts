import { withDeadline } from "../../support/async.js";
import { propertiesOf } from "../../support/unknown.js";
import { explainNetworkError, mergeHeaders, parseUrl } from "../http.js";
import type { HttpSettings, StringMap } from "../settings.js";
import type { ClientModule, Link, LinkFailure } from "./endpoint.js";
import { isLostReply, withExactDigits } from "./results.js";

const END_SESSION_MS = 2_000;
const NO_SESSION = /session not found|no valid session id|invalid or missing session id|server not initialized/i;
/** A blank line, with any of the three line endings that server-sent events allow. */
const EVENT_END = /(?:\r\n|\r(?!\n)|\n){2}/;

export function httpLink(sdk: ClientModule, settings: HttpSettings, runHeaders: StringMap): Link {
  /** The requests whose answer has begun as a stream. */
  const streamed = new Set<unknown>();
  const transport = new sdk.StreamableHTTPClientTransport(parseUrl(settings.url, "url"), {
    requestInit: { headers: mergeHeaders(settings.headers ?? {}, runHeaders) },
    async fetch(url, init): Promise<Response> {
      const response = await fetchWithoutListening(url, init);
      if (typeof init?.body === "string" && isStream(response)) streamed.add(JSON.parse(init.body).id);
      return response.ok && response.body ? withExactResults(response, response.body) : response;
    },
  });

  // If a response ends without the JSON-RPC reply, the client would wait for ever. Rejecting `send` fails the request.
  const send = transport.send.bind(transport);
  transport.send = (message, options): Promise<void> => {
    if (!sdk.isJSONRPCRequest(message) || !message.method.startsWith("tools/")) return send(message, options);
    return new Promise((_resolve, reject) => {
      // The delay lets a reply that did arrive settle the request first.
      const giveUp = (reason: string): void => void setTimeout(reject, 0, new Error(reason));
      send(message, { ...options, onRequestStreamEnd: () => giveUp("the reply broke off") }).then(() => {
        if (!streamed.delete(message.id)) giveUp("its answer held no reply to the request");
      }, reject);
    });
  };

  return {
    transport,
    explain(error: unknown): LinkFailure {
      if (error instanceof sdk.InsufficientScopeError)
        return { reason: `HTTP 403: ${error.message}`, outcome: "refused" };
      if (!(error instanceof sdk.SdkHttpError)) return explainNetworkError(error);
      const { status } = error;
      const reason = `HTTP ${status}: ${error.message.replace("Error POSTing to endpoint: ", "")}`;
      const inSession = transport.sessionId !== undefined;
      // The official SDK's examples answer an unknown session so, under the code of a lost reply.
      if (inSession && status === 400 && NO_SESSION.test(String(error.data.text))) return { reason, outcome: "stale" };
      // A proxy may put a timeout behind any status. With 404, some servers use its code for an unknown session.
      if (status !== 404 && holdsLostReply(error.data.text)) return { reason, outcome: "unknown" };
      // The protocol says 404 for a session that has ended. Some servers say 400, but so do some that ran the call.
      if (inSession && status === 404) return { reason, outcome: "stale" };
      const outcome = status >= 400 && status < 500 ? "refused" : "unknown";
      return { reason, outcome, maybeStale: inSession && status === 400 };
    },
    async close(): Promise<void> {
      await withDeadline(transport.terminateSession(), END_SESSION_MS, () => {}).catch(() => {});
      await transport.close();
    },
  };
}

/** Declines the optional stream of unprompted messages, whose open socket would keep a finished script alive. */
async function fetchWithoutListening(url: string | URL, init?: RequestInit): Promise<Response> {
  const listens = init?.method === "GET" && !new Headers(init.headers).has("last-event-id");
  return listens ? new Response(null, { status: 405 }) : fetch(url, init);
}

function isStream({ status, ok, headers }: Response): boolean {
  return ok && status !== 202 && /^text\/event-stream/i.test(headers.get("content-type") ?? "");
}

function holdsLostReply(body: unknown): boolean {
  try {
    return isLostReply(propertiesOf(JSON.parse(String(body))).error);
  } catch {
    return false;
  }
}

/** Passes each message of a response, one JSON body or a stream of events, through `withExactDigits`. */
function withExactResults(response: Response, body: NonNullable<Response["body"]>): Response {
  const isEvents = isStream(response);
  let pending = "";
  let tail = "";
  const rewrite = new TransformStream<string, string>({
    transform(text, output): void {
      pending += text;
      // Only new text is searched for an event's end, so that a large result takes linear time.
      const mayEnd = isEvents && EVENT_END.test(tail + text);
      tail = (tail + text).slice(-3);
      if (!mayEnd) return;
      const events = pending.split(EVENT_END);
      pending = events.pop() ?? "";
      for (const event of events) output.enqueue(`${withExactData(event)}\n\n`);
    },
    flush: (output) => output.enqueue(isEvents ? pending : withExactDigits(pending)),
  });
  const rewritten = body.pipeThrough(new TextDecoderStream()).pipeThrough(rewrite).pipeThrough(new TextEncoderStream());
  return new Response(rewritten, response);
}

function withExactData(event: string): string {
  const lines = event.split(/\r\n?|\n/);
  const isData = (line: string): boolean => line.startsWith("data:");
  const data = lines.flatMap((line) => (isData(line) ? line.slice("data:".length) : [])).join("\n");
  const exact = withExactDigits(data);
  return exact === data ? event : [...lines.filter((line) => !isData(line)), `data: ${exact}`].join("\n");
}
