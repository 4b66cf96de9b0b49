// A loopback Messages API that bills by Anthropic's caching rules. A mark writes the prefix up to its block, and reads
// the longest prefix that an earlier mark wrote within the 20 blocks that end at it. A token is four characters.

import { createHash } from "node:crypto";
import { once } from "node:events";
import http from "node:http";
import { json } from "node:stream/consumers";
import { afterAll, beforeEach } from "vitest";
import { FORMATS } from "./provider-formats.js";
import { refusal } from "./provider-server.js";

const MOST_MARKS = 4;
const LOOK_BACK = 20;
const FEWEST_TOKENS = 1024;

/** Each block of a request, with the hash and the tokens of all up to it. */
function prefixesOf({ model, tools = [], system = [], messages }) {
  const blocks = [
    ...tools,
    ...system,
    ...messages.flatMap(({ role, content }) => content.map((block) => ({ role, ...block }))),
  ];
  const hash = createHash("sha256").update(model);
  let tokens = 0;
  return blocks.map(({ cache_control, ...block }) => {
    const text = JSON.stringify(block);
    tokens += Math.ceil(text.length / 4);
    return { key: hash.update(text).copy().digest("hex"), tokens, isMarked: Boolean(cache_control), block };
  });
}

function bill(prefixes, cache: Set<string>) {
  const marks = [...prefixes.keys()].filter((at) => prefixes[at].isMarked && prefixes[at].tokens >= FEWEST_TOKENS);
  const searched = marks.flatMap((at) => prefixes.slice(Math.max(0, at + 1 - LOOK_BACK), at + 1));
  const read = Math.max(0, ...searched.filter(({ key }) => cache.has(key)).map(({ tokens }) => tokens));
  const cached = prefixes[marks.at(-1)]?.tokens ?? 0;
  for (const at of marks) cache.add(prefixes[at].key);
  return {
    input_tokens: prefixes.at(-1).tokens - cached,
    cache_read_input_tokens: read,
    cache_creation_input_tokens: cached - read,
    output_tokens: 20,
  };
}

function* eventsOf(calls, usage, serial: number) {
  yield { type: "message_start", message: { ...FORMATS.anthropic.whole({}), stop_reason: null, usage } };
  for (const [index, [name, input]] of calls.entries()) {
    const block = { type: "tool_use", id: `toolu_${serial}_${index}`, name, input: {} };
    yield { type: "content_block_start", index, content_block: block };
    yield {
      type: "content_block_delta",
      index,
      delta: { type: "input_json_delta", partial_json: JSON.stringify(input) },
    };
    yield { type: "content_block_stop", index };
  }
  yield { type: "message_delta", delta: { stop_reason: "tool_use" }, usage: { output_tokens: usage.output_tokens } };
  yield { type: "message_stop" };
}

/** Starts a server for one test file. Each reply is a list of calls, as `[name, input]`. */
export async function cachingServer() {
  const cache = new Set<string>();
  const replies = [];
  const requests = [];
  const server = http.createServer(async (request, response) => {
    const prefixes = prefixesOf(await json(request));
    const marked = prefixes.filter(({ isMarked }) => isMarked).map(({ block }) => block);
    if (marked.length > MOST_MARKS) {
      response.writeHead(400).end(JSON.stringify(refusal(400, "A maximum of 4 blocks may be marked.").body));
      return;
    }
    const usage = bill(prefixes, cache);
    requests.push({ marked, usage, tokens: prefixes.at(-1).tokens });
    response.writeHead(200, { "content-type": "text/event-stream" });
    response.end(Array.from(eventsOf(replies.shift(), usage, requests.length), FORMATS.anthropic.encode).join(""));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  beforeEach(() => {
    cache.clear();
    replies.length = 0;
    requests.length = 0;
  });
  afterAll(() => server.close().closeAllConnections());
  return { url: `http://127.0.0.1:${server.address().port}/v1`, requests, reply: (...more) => replies.push(...more) };
}
