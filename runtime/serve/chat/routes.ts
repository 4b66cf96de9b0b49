// The routes for the AI SDK's `useChat`: a message, the history, and reconnecting. A chat's id is its session's.

import type { JsonObject } from "../../contract/json.js";
import type { Operation, Protocol, Route } from "../api.js";
import { badRequest, sessionNotFound } from "../errors.js";
import { type Exchange, jsonResponse } from "../exchange.js";
import { listOf } from "../wire-schemas.js";
import { Delivery } from "./deliveries.js";
import { type Chat, readRound, readRounds } from "./history.js";
import { CHAT_BODY, readPosted, UI_MESSAGE } from "./posted.js";
import { replyStream } from "./reply-stream.js";
import { shapeOf } from "./shape.js";
import { takeApprovals, takeMessage } from "./turn.js";
import type { UiMessage } from "./ui-messages.js";

const CHAT = "/agents/:name/chat";

const STREAM: JsonObject = {
  description: "The reply, as the AI SDK's UI message stream",
  content: { "text/event-stream": { schema: { type: "string" } } },
};

function chatOf(exchange: Exchange, id = ""): Chat {
  const { agent } = exchange;
  const shape = shapeOf(agent);
  if (shape) return { agent, shape, id, delivery: new Delivery(exchange, id) };
  throw badRequest(
    "This agent cannot chat: auth must leave it one required input beside its media, and that a string.",
  );
}

/** Describes a route only for the agents that can chat. */
function described(operation: Operation): NonNullable<Route["describe"]> {
  return ({ agent }) => shapeOf(agent) && operation;
}

export const chatRoutes: Protocol = {
  routes: [
    {
      method: "POST",
      path: CHAT,
      async handle(exchange) {
        const unnamed = chatOf(exchange);
        const posted = readPosted(await exchange.readJson());
        const chat = { ...unnamed, id: posted.id, delivery: new Delivery(exchange, posted.id) };
        if ("message" in posted) return replyStream(exchange, chat, await takeMessage(chat, posted), posted.message.id);
        const { round, after } = await takeApprovals(chat, posted);
        return replyStream(exchange, chat, round, { ...posted, after });
      },
      describe: described({
        operationId: "Chat",
        summary: "Send a chat's latest message, or its responses to approvals",
        requestBody: { required: true, content: { "application/json": { schema: CHAT_BODY as JsonObject } } },
        responses: { 200: STREAM },
      }),
    },
    {
      method: "GET",
      path: `${CHAT}/:id`,
      async handle(exchange) {
        const rounds: UiMessage[][] = [];
        const chat = chatOf(exchange, exchange.params.id);
        for await (const { round, messages, isRunning, seq } of readRounds(chat)) {
          if (rounds.length === 0 && !isRunning) chat.delivery.record(round.round, seq);
          rounds.push(messages);
        }
        if (rounds.length === 0) throw sessionNotFound();
        return jsonResponse(rounds.reverse().flat());
      },
      describe: described({
        operationId: "ChatHistory",
        summary: "Read a chat as UI messages",
        responses: {
          200: {
            description: "The messages, without a reply that is still being written",
            content: { "application/json": { schema: listOf(UI_MESSAGE) as JsonObject } },
          },
        },
      }),
    },
    {
      method: "GET",
      path: `${CHAT}/:id/stream`,
      async handle(exchange) {
        const chat = chatOf(exchange, exchange.params.id);
        const [round] = (await chat.agent.getSession(chat.id, { rounds: { limit: 1 } }))?.rounds ?? [];
        const read = round && round.endedAt === undefined ? await readRound(chat, round) : undefined;
        const message = read?.isRunning && read.messages.at(-1);
        // Also for an unknown id, since a page asks this of a new chat too.
        if (!read || !message) return new Response(null, { status: 204, headers: { "cache-control": "no-store" } });
        return replyStream(exchange, chat, read.round.round, message.id);
      },
      describe: described({
        operationId: "ChatStream",
        summary: "Follow the reply that is being written, from its start",
        responses: { 200: STREAM, 204: { description: "Nothing is running" } },
      }),
    },
  ],
};
