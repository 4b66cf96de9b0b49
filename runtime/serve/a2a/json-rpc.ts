// A2A's JSON-RPC binding. The library parses and serializes; this gives it the operations, and makes its answer a response.

import { A2A_VERSION_HEADER, AgentCard } from "@a2a-js/sdk";
import {
  A2A_ERROR_CODE,
  A2AError,
  PushNotificationNotSupportedError,
  RequestMalformedError,
  TaskNotFoundError,
  toJsonRpcError,
  UnsupportedOperationError,
  VersionNotSupportedError,
} from "@a2a-js/sdk/errors";
import { type A2ARequestHandler, JsonRpcTransportHandler, ServerCallContext } from "@a2a-js/sdk/server";
import { leavable } from "../../agent/event-stream.js";
import { propertiesOf } from "../../support/unknown.js";
import { HttpError } from "../errors.js";
import { type Exchange, jsonResponse } from "../exchange.js";
import { sseFrame } from "../sse.js";
import { cardOf } from "./card.js";
import { Operations } from "./operations.js";
import type { A2aOptions } from "./protocol.js";

interface Refusal {
  readonly status: number;
  readonly error: A2AError;
}

/**
 * The A2A error for anything that was thrown. The library would send any other error's own text.
 *
 * The status is 200 unless the caller lacks a right or the server failed. The official Python and Go clients do not read
 * the body of any other status, and so would lose the error's type and message.
 */
function refusalOf(exchange: Exchange, thrown: unknown): Refusal {
  if (thrown instanceof A2AError) return { status: 200, error: thrown };
  const { status, code, message } = exchange.explain(thrown);
  const details = { message, metadata: { code } };
  if (status >= 500) return { status, error: new A2AError(details) };
  if (status === 400) return { status: 200, error: new RequestMalformedError(details) };
  if (status !== 404) return { status: status === 403 ? 403 : 200, error: new UnsupportedOperationError(details) };
  return { status: 200, error: new TaskNotFoundError({ ...details, message: "There is no such task." }) };
}

/** The answer to a body that is no JSON-RPC request. */
function notJsonRpc(code: number, message: string, id: string | number | null = null): Response {
  return jsonResponse({ jsonrpc: "2.0", id, error: { code, message } }, 400);
}

/** A missing header means 0.3, but a method's name tells the versions apart, so only a method of 0.3 is refused for it. */
function checkVersion({ request, url }: Exchange, method: string): void {
  const version = request.headers.get(A2A_VERSION_HEADER) || url.searchParams.get(A2A_VERSION_HEADER);
  if (version ? /^1\.0(\.\d+)?$/.test(version) : !method.includes("/")) return;
  throw new VersionNotSupportedError("This server speaks A2A 1.0.");
}

/** The library would turn any value into text, so that an object reached the agent as "[object Object]". */
function checkTexts(params: unknown): void {
  const { messageId, contextId, taskId, parts } = propertiesOf(propertiesOf(params).message);
  const inParts = (Array.isArray(parts) ? parts : [])
    .map(propertiesOf)
    .flatMap(({ text, raw, url }) => [text, raw, url]);
  if ([messageId, contextId, taskId, ...inParts].every((value) => typeof (value ?? "") === "string")) return;
  throw new RequestMalformedError("A message's ids, and a part's text, raw and url, must be strings.");
}

function handlerOf(operations: Operations, card: () => object, refuse: (thrown: unknown) => never): A2ARequestHandler {
  const noPush = async (): Promise<never> => refuse(new PushNotificationNotSupportedError());
  return {
    getAgentCard: async () => AgentCard.fromJSON(card()),
    getAuthenticatedExtendedAgentCard: async () => refuse(new UnsupportedOperationError("There is no extended card.")),
    sendMessage: (request) => operations.send(request).catch(refuse),
    getTask: ({ id, historyLength }) => operations.get(id, historyLength).catch(refuse),
    cancelTask: ({ id }) => operations.cancel(id).catch(refuse),
    listTasks: (request) => operations.list(request).catch(refuse),
    // The library leaves a stream's errors to whoever reads it.
    sendMessageStream: (request) => operations.stream(request),
    resubscribe: ({ id }) => operations.subscribe(id),
    createTaskPushNotificationConfig: noPush,
    getTaskPushNotificationConfig: noPush,
    listTaskPushNotificationConfigs: noPush,
    deleteTaskPushNotificationConfig: noPush,
  };
}

export async function respond(exchange: Exchange, options: A2aOptions): Promise<Response> {
  const operations = new Operations(exchange.agent, options.modelDecides !== false);
  let body: unknown;
  try {
    body = await exchange.readJson();
  } catch (error) {
    if (!(error instanceof HttpError && error.status === 400)) throw error;
    return notJsonRpc(A2A_ERROR_CODE.PARSE_ERROR, error.message);
  }
  const { jsonrpc, id: givenId, method, params = {} } = propertiesOf(body);
  const id = typeof givenId === "string" || typeof givenId === "number" ? givenId : null;
  if (jsonrpc !== "2.0" || typeof method !== "string") {
    return notJsonRpc(A2A_ERROR_CODE.INVALID_REQUEST, "Send one JSON-RPC 2.0 request.", id);
  }
  const envelope = (error: object): object => ({ jsonrpc: "2.0", id, error });
  const refused = ({ status, error }: Refusal): Response => jsonResponse(envelope(toJsonRpcError(error)), status);
  let refusal: Refusal | undefined;
  const refuse = (thrown: unknown): never => {
    refusal = refusalOf(exchange, thrown);
    throw refusal.error;
  };
  try {
    checkVersion(exchange, method);
    checkTexts(params);
    const transport = new JsonRpcTransportHandler(handlerOf(operations, () => cardOf(exchange, options), refuse));
    const answer = await transport.handle({ ...propertiesOf(body), params }, new ServerCallContext());
    if (refusal) return refused(refusal);
    if (!(Symbol.asyncIterator in answer)) {
      // No operation failed, so an internal error is that of the library's parser.
      const crashed = propertiesOf(answer.error).code === A2A_ERROR_CODE.INTERNAL_ERROR;
      if (crashed) throw new RequestMalformedError("The parameters are malformed.");
      return jsonResponse(answer);
    }
    // The first item is awaited here, so that a refusal is a plain response and not a stream.
    const first = await answer.next();
    async function* all(rest: AsyncIterable<object>): AsyncGenerator<object, undefined> {
      if (!first.done) yield first.value;
      yield* rest;
    }
    return exchange.stream(
      leavable(all(answer), () => operations.leave()),
      {
        encode: (item) => sseFrame(item),
        encodeError: (thrown) =>
          `event: error\n${sseFrame(envelope(toJsonRpcError(refusalOf(exchange, thrown).error)))}`,
      },
    );
  } catch (thrown) {
    return refused(refusalOf(exchange, thrown));
  }
}
