// Elicitation for 2025 clients over HTTP. A form goes out on its call's stream, and its response comes in a later POST,
// perhaps to another server. So the form's id names its request, and any server can apply the response.

import { sleep } from "../../support/async.js";
import { propertiesOf } from "../../support/unknown.js";
import { findRound } from "../delegation.js";
import { badRequest } from "../errors.js";
import type { Exchange } from "../exchange.js";
import { DISMISSED, formOf, readForms } from "./elicitation.js";
import type { OpenForm } from "./server.js";

/** How often a waiting call checks whether its request was settled elsewhere. */
const POLL_MS = 1000;

const UNKNOWN_ID = "This is the response to no request of this server.";

function readId(id: unknown): unknown[] {
  try {
    const parts: unknown = JSON.parse(String(id));
    if (Array.isArray(parts)) return parts;
  } catch {
    // Refused below, like any other id.
  }
  throw badRequest(UNKNOWN_ID);
}

export class FormRelay {
  private readonly waiting = new Map<string, (response: unknown) => void>();

  /** Sends a form, and gives its response. Gives undefined once the request has been settled in another way. */
  async send({ access }: Exchange, { server, context, agent, roundId, request, signal }: OpenForm): Promise<unknown> {
    const id = JSON.stringify([agent.name, roundId, request.id, crypto.randomUUID()]);
    const key = JSON.stringify([access.scope, id]);
    const done = new AbortController();
    const stop = AbortSignal.any([signal, done.signal]);
    const isOpen = async (): Promise<boolean> =>
      (await findRound(agent, roundId)).requests.some((open) => open.id === request.id);
    const untilSettled = async (): Promise<object | undefined> => {
      do await sleep(POLL_MS, stop);
      while (!stop.aborted && (await isOpen()));
      return stop.aborted ? DISMISSED : undefined;
    };
    const response = new Promise((resolve) => this.waiting.set(key, resolve));
    try {
      const message = { jsonrpc: "2.0", id, method: "elicitation/create", params: formOf(request) } as const;
      await server.transport?.send(message, { relatedRequestId: context.mcpReq.id });
      return await Promise.race([response, untilSettled()]);
    } finally {
      done.abort();
      this.waiting.delete(key);
    }
  }

  /** Hands a JSON-RPC response to its call if that waits here, and otherwise applies it. */
  async receive(exchange: Exchange, message: unknown): Promise<void> {
    const { id, result = DISMISSED } = propertiesOf(message);
    const [name, roundId, requestId] = readId(id);
    const waitingCall = this.waiting.get(JSON.stringify([exchange.access.scope, id]));
    const agent = exchange.agents.find((one) => one.name === name);
    if (!agent) throw badRequest(UNKNOWN_ID);
    const { sessionId, requests } = await findRound(agent, String(roundId));
    const { replies, isEmpty } = readForms(requests, { [String(requestId)]: result });
    // This request needs the right to decide too, or `resume` refuses it below.
    const isAllowed = exchange.access.canApprove || Object.keys(replies.decisions ?? {}).length === 0;
    if (waitingCall && isAllowed) waitingCall(result);
    else if (!isEmpty) await agent.resume(sessionId, replies);
  }
}
