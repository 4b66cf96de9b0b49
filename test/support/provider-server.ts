// A loopback server that speaks every provider's format, and refuses what the strictest service behind each refuses.

import { once } from "node:events";
import http from "node:http";
import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { afterAll, beforeEach } from "vitest";
import { FORMATS } from "./provider-formats.js";

/** Joins what a format sends as several items: the parts of one reply, and the results of one turn. */
function joined(turns, format) {
  const all = [];
  for (const turn of turns) {
    const last = all.at(-1);
    const continues = turn.role === "tool" || (turn.role === "assistant" && format === FORMATS.responses);
    if (continues && last?.role === turn.role) for (const key of ["calls", "results"]) last[key].push(...turn[key]);
    else all.push(turn);
  }
  return all;
}

function* historyProblems(turns, format, idPattern) {
  const ids = turns.flatMap(({ calls }) => calls);
  if (!format.hasNoIds && new Set(ids).size < ids.length) yield "Duplicate call id";
  if (ids.some((id) => !idPattern.test(id))) yield "Illegal call id";
  if (turns[0].role !== "user" || (turns.at(-1).role === "assistant" && turns.at(-1).running.length === 0))
    yield "The user must speak first and last";
  for (const [index, { role, results, texts }] of turns.entries()) {
    const before = turns[index - 1];
    if (role === "item_reference") yield "Item not found: it has expired";
    if (`${before?.calls ?? []}` !== `${results}`) yield "Each call needs its result in the next message";
    if (before?.running.length > 0 && texts.length > 0) yield "A server tool's call has no result";
    if (before?.role === role) yield "Roles must alternate";
    if (role === "user" && (before?.role === "tool" || (results.length > 0 && texts.length > 0)))
      yield "A user message cannot follow a tool result";
    if (texts.some((text) => !text.trim())) yield "Text must not be blank";
  }
}

function* problemsOf(format, url, body) {
  const { tools, turns } = format.read(body);
  const model = body.model ?? decodeURIComponent(url);
  const text = JSON.stringify(body);
  yield* historyProblems(joined(turns, format), format, /mistral/.test(model) ? /^[a-zA-Z0-9]{9}$/ : /^[\w-]+$/);
  for (const { name, description, parameters, strict } of tools) {
    if (!/^[a-zA-Z_][\w-]{0,63}$/.test(name) || !description) yield `Invalid tool ${name}`;
    if (parameters.type !== "object" || JSON.stringify(parameters).includes('"$ref"'))
      yield `Invalid schema of ${name}`;
    if (strict ?? (format === FORMATS.responses && /gpt/.test(model))) yield `${name} does not fit strict mode`;
  }
  if (/"(tool_choice|toolChoice|mode)":(\{"type":)?\{?"(required|any|tool|function)"/i.test(text))
    yield "A tool cannot be forced";
  if (/nova/.test(model) && text.includes('"strict"')) yield "This model doesn't support the strict field";
  const replies = format === FORMATS.chat ? body.messages.filter(({ role }) => role === "assistant") : [];
  if (/kimi/.test(model) && replies.some((reply) => !reply.reasoning_content))
    yield "thinking is enabled but reasoning_content is missing in assistant tool call message";
  if (/gpt-oss/.test(model) && text.includes("reasoning_content"))
    yield "for 'role:assistant' the following must be satisfied[property 'reasoning_content' is unsupported]";
  if (
    /gemini-(3|flash-latest)/.test(model) &&
    replies.some(({ tool_calls }) => tool_calls && !tool_calls[0].extra_content)
  )
    yield "Function call is missing a thought_signature";
  if (/llama/.test(model) && text.includes("cachePoint")) yield "This model does not support prompt caching";
  if (/"(url|fileUri|file_url)":"data:/.test(text) && format !== FORMATS.chat) yield "Only HTTPS URLs can be fetched";
}

/**
 * `events` are sent at once, unless the reply has a `fault`. After half a reply, `end` closes the response, `reset` the
 * socket, `outage` sends an error, `stall` nothing, and `keep-alive` only keep-alives. `slow` spaces the events out.
 * `opensWith` is an event that comes in place of the reply.
 */
async function stream(response, format, reply) {
  const { fault, error = format.outage } = reply;
  const send = (event) => new Promise((resolve) => response.write(format.encode(event), resolve));
  response.writeHead(200, { "content-type": "text/event-stream" });
  const events = reply.opensWith ? [reply.opensWith] : format.events(reply);
  for (const event of events.slice(0, fault && fault !== "slow" ? 3 : undefined)) {
    if (fault === "slow") await sleep(reply.gapMs);
    await send(event);
  }
  if (fault === "outage") await send(error);
  while (fault === "keep-alive" && !response.destroyed) await send(format.keepAlive).then(() => sleep(20));
  if (fault === "reset") await sleep(20).then(() => response.destroy());
  else if (fault !== "stall") response.end();
}

/** Starts a server for one test file. It answers from `replies`, and the fault `silence` sends not even headers. */
export async function providerServer() {
  const replies = [];
  const requests = [];
  const server = http.createServer(async (request, response) => {
    const { url, headers } = request;
    const body = await json(request);
    const format = Object.values(FORMATS).find(({ path }) => path.test(url));
    const streamed = body.stream === true || /stream/.test(url);
    requests.push({ url, headers, body, streamed, text: JSON.stringify(body), closed: once(response, "close") });
    const answer = (status, content, more = {}) =>
      response.writeHead(status, { "content-type": "application/json", ...more }).end(JSON.stringify(content));
    const [problem] = problemsOf(format, url, body);
    const reply = problem ? refusal(400, problem) : (replies.shift() ?? refusal(400, "No reply is left"));
    if (reply.status) answer(reply.status, reply.body, reply.headers);
    else if (reply.fault === "silence") return;
    else if (streamed) await stream(response, format, reply);
    else answer(200, format.whole(reply));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  beforeEach(() => {
    replies.length = 0;
    requests.length = 0;
  });
  afterAll(() => server.close().closeAllConnections());
  return { url: `http://127.0.0.1:${server.address().port}/v1`, requests, reply: (...more) => replies.push(...more) };
}

/** An HTTP error whose body every provider's package can read. */
export function refusal(status: number, message: string, error = {}) {
  const fields = { message, type: "invalid_request_error", param: null, code: null, status: "ERROR", ...error };
  return { status, body: { ...fields, object: "error", type: "error", error: fields } };
}

export function called(name: string, input: object, id = "call_0") {
  return { call: { id, name, input: JSON.stringify(input) } };
}
