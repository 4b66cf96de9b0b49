// The five wire formats of the ten providers: how each holds a request, and how it sends a reply.

import { crc32 } from "node:zlib";

/** A message of a request, in no particular format. */
const turn = (role, { calls = [], results = [], texts = [], running = [] }) => ({
  role,
  calls,
  results,
  texts,
  running,
});
const pick = (parts, read) => parts.map(read).filter((value) => value !== undefined);
const listOf = (content) => (typeof content === "string" ? [{ text: content }] : (content ?? []));
const sse = (data) => `${data.type ? `event: ${data.type}\n` : ""}data: ${JSON.stringify(data)}\n\n`;
const halves = (text) => (text ? [text.slice(0, 4), text.slice(4)] : []);

const chatUsage = { prompt_tokens: 10, completion_tokens: 5, total_tokens: 15 };
const chatHead = { id: "r", object: "chat.completion.chunk", created: 1, model: "m" };
const chatChunk = (delta, more = {}) => ({ ...chatHead, choices: [{ index: 0, delta, ...more }] });
const chatCalls = (call) => [
  { index: 0, id: call.id, type: "function", function: { name: call.name, arguments: call.input }, ...call.more },
];
const chatReason = ({ reason, call }) => reason ?? (call ? "tool_calls" : "stop");

const chat = {
  path: /chat\/completions/,
  read: ({ messages, tools = [] }) => ({
    tools: tools.map((tool) => tool.function),
    turns: messages
      .filter(({ role }) => role !== "system" && role !== "developer")
      .map(({ role, content, tool_calls = [], tool_call_id }) =>
        turn(role, {
          calls: tool_calls.map(({ id }) => id),
          results: role === "tool" ? [tool_call_id] : [],
          texts: tool_calls.length > 0 ? [] : pick(listOf(content), (part) => part.text),
        }),
      ),
  }),
  whole: ({ text = "", call, ...reply }) => ({
    ...chatHead,
    object: "chat.completion",
    choices: [
      {
        index: 0,
        message: { role: "assistant", content: text, ...(call && { tool_calls: chatCalls(call) }) },
        finish_reason: chatReason({ ...reply, call }),
      },
    ],
    usage: chatUsage,
  }),
  events: (reply) => [
    chatChunk({ role: "assistant", content: "" }),
    ...halves(reply.text).map((content) => chatChunk({ content })),
    ...(reply.call ? [chatChunk({ tool_calls: chatCalls(reply.call) })] : []),
    { ...chatChunk({}, { finish_reason: chatReason(reply) }), usage: chatUsage, x_groq: { usage: chatUsage } },
  ],
  keepAlive: chatChunk({ content: "" }),
  outage: { error: { message: "Upstream broke", type: "internal", code: 502 } },
  encode: sse,
};

const responseItems = ({ text, call, own = [] }) => [
  ...own,
  ...(text
    ? [
        {
          type: "message",
          id: "msg_1",
          role: "assistant",
          status: "completed",
          content: [{ type: "output_text", text, annotations: [] }],
        },
      ]
    : []),
  ...(call
    ? [
        {
          type: "function_call",
          id: "fc_1",
          call_id: call.id,
          name: call.name,
          arguments: call.input,
          status: "completed",
        },
      ]
    : []),
];
const response = (reply) => ({
  id: "resp_1",
  object: "response",
  created_at: 1,
  model: "m",
  status: "completed",
  output: responseItems(reply),
  usage: { input_tokens: 10, output_tokens: 5, total_tokens: 15 },
});

const responses = {
  path: /responses/,
  read: ({ input, tools = [] }) => ({
    tools: tools.filter(({ type }) => type === "function"),
    turns: input
      .filter(({ role }) => role !== "system" && role !== "developer")
      .map(({ type, role, content, call_id }) => {
        if (type === "function_call") return turn("assistant", { calls: [call_id] });
        if (type === "function_call_output") return turn("tool", { results: [call_id] });
        if (type === "web_search_call") return turn("assistant", {});
        return turn(role ?? type, { texts: pick(listOf(content), (part) => part.text) });
      }),
  }),
  whole: response,
  events: (reply) => [
    { type: "response.created", response: { ...response({}), status: "in_progress" } },
    ...responseItems(reply).flatMap((item, output_index) => [
      { type: "response.output_item.added", output_index, item: { ...item, content: [] } },
      ...halves(item.content?.[0].text).map((delta) => ({
        type: "response.output_text.delta",
        item_id: item.id,
        output_index,
        content_index: 0,
        delta,
      })),
      { type: "response.output_item.done", output_index, item },
    ]),
    { type: "response.completed", response: response(reply) },
  ],
  keepAlive: { type: "response.in_progress", response: { ...response({}), status: "in_progress" } },
  outage: {
    type: "error",
    sequence_number: 9,
    code: "server_error",
    message: "Upstream broke",
    error: { type: "server_error", code: "server_error", message: "Upstream broke" },
  },
  encode: sse,
};

const message = ({ text, call, own = [], reason }) => ({
  id: "msg_1",
  type: "message",
  role: "assistant",
  model: "m",
  content: [
    ...own,
    ...(text ? [{ type: "text", text }] : []),
    ...(call ? [{ type: "tool_use", id: call.id, name: call.name, input: JSON.parse(call.input) }] : []),
  ],
  stop_reason: reason ?? (call ? "tool_use" : "end_turn"),
  usage: { input_tokens: 10, output_tokens: 5 },
});

const anthropic = {
  path: /messages/,
  read: ({ messages, tools = [] }) => ({
    tools: tools.filter(({ type }) => !type).map((tool) => ({ ...tool, parameters: tool.input_schema })),
    turns: messages.map(({ role, content }) =>
      turn(role, {
        calls: pick(content, (part) => (part.type === "tool_use" ? part.id : undefined)),
        results: pick(content, (part) => (part.type === "tool_result" ? part.tool_use_id : undefined)),
        running: content
          .filter(({ type, id }) => type === "server_tool_use" && !content.some((part) => part.tool_use_id === id))
          .map(({ id }) => id),
        texts: pick(content, (part) => part.text),
      }),
    ),
  }),
  whole: message,
  events: (reply) => [
    { type: "message_start", message: { ...message({}), stop_reason: null } },
    ...message(reply).content.flatMap((block, index) => [
      {
        type: "content_block_start",
        index,
        content_block: { ...block, ...(block.text ? { text: "" } : { input: {} }) },
      },
      ...halves(block.text ?? (block.type === "tool_use" ? reply.call.input : JSON.stringify(block.input))).map(
        (piece) => ({
          type: "content_block_delta",
          index,
          delta: block.text ? { type: "text_delta", text: piece } : { type: "input_json_delta", partial_json: piece },
        }),
      ),
      { type: "content_block_stop", index },
    ]),
    { type: "message_delta", delta: { stop_reason: message(reply).stop_reason }, usage: { output_tokens: 5 } },
    { type: "message_stop" },
  ],
  keepAlive: { type: "ping" },
  outage: { type: "error", error: { type: "overloaded_error", message: "Upstream broke" } },
  encode: sse,
};

const candidate = (parts, finishReason?: string) => ({
  candidates: [{ content: { role: "model", parts }, finishReason }],
  usageMetadata: { promptTokenCount: 10, candidatesTokenCount: 5, totalTokenCount: 15 },
});
const geminiCalls = (call) =>
  call ? [{ functionCall: { name: call.name, args: JSON.parse(call.input) }, thoughtSignature: call.signature }] : [];

const gemini = {
  path: /enerateContent/,
  // Its calls are paired by name.
  hasNoIds: true,
  read: ({ contents, tools = [] }) => ({
    tools: (tools[0]?.functionDeclarations ?? []).map((tool) => ({
      ...tool,
      parameters: tool.parameters ?? tool.parametersJsonSchema ?? { type: "object" },
    })),
    turns: contents.map(({ role, parts }) =>
      turn(role === "model" ? "assistant" : role, {
        calls: pick(parts, (part) => part.functionCall?.name),
        results: pick(parts, (part) => part.functionResponse?.name),
        texts: pick(parts, (part) => part.text),
      }),
    ),
  }),
  whole: ({ text, call, reason = "STOP" }) => candidate([...(text ? [{ text }] : []), ...geminiCalls(call)], reason),
  events: ({ text, call, reason = "STOP" }) => [
    candidate([]),
    ...halves(text).map((piece) => candidate([{ text: piece }])),
    candidate(geminiCalls(call), reason),
  ],
  keepAlive: candidate([{ text: "" }]),
  outage: { error: { code: 503, message: "Upstream broke", status: "UNAVAILABLE" } },
  encode: sse,
};

function int32(value: number) {
  const bytes = Buffer.alloc(4);
  bytes.writeUInt32BE(value);
  return bytes;
}

/** A frame of Amazon's binary event stream. */
function eventFrame(event: object) {
  const [[type, payload]] = Object.entries(event);
  const headers = Buffer.concat(
    Object.entries({ ":message-type": "event", ":event-type": type }).map(([name, value]) =>
      Buffer.from([name.length, ...Buffer.from(name), 7, 0, value.length, ...Buffer.from(value)]),
    ),
  );
  const body = Buffer.from(JSON.stringify(payload));
  const lengths = Buffer.concat([int32(16 + headers.length + body.length), int32(headers.length)]);
  const frame = Buffer.concat([lengths, int32(crc32(lengths)), headers, body]);
  return Buffer.concat([frame, int32(crc32(frame))]);
}

const bedrockUsage = { inputTokens: 10, outputTokens: 5, totalTokens: 15 };
const bedrockReason = ({ reason, call }) => reason ?? (call ? "tool_use" : "end_turn");

const bedrock = {
  path: /converse/,
  read: ({ messages, toolConfig = { tools: [] } }) => ({
    tools: toolConfig.tools.map(({ toolSpec }) => ({ ...toolSpec, parameters: toolSpec.inputSchema.json })),
    turns: messages.map(({ role, content }) =>
      turn(role, {
        calls: pick(content, (part) => part.toolUse?.toolUseId),
        results: pick(content, (part) => part.toolResult?.toolUseId),
        texts: pick(content, (part) => part.text),
      }),
    ),
  }),
  whole: ({ text, call, ...reply }) => ({
    output: {
      message: {
        role: "assistant",
        content: [
          ...(text ? [{ text }] : []),
          ...(call ? [{ toolUse: { toolUseId: call.id, name: call.name, input: JSON.parse(call.input) } }] : []),
        ],
      },
    },
    stopReason: bedrockReason({ ...reply, call }),
    usage: bedrockUsage,
  }),
  events: ({ text, call, ...reply }) => [
    { messageStart: { role: "assistant" } },
    ...(call?.signature
      ? [
          { contentBlockDelta: { contentBlockIndex: 0, delta: { reasoningContent: { text: "Hm. " } } } },
          { contentBlockDelta: { contentBlockIndex: 0, delta: { reasoningContent: { signature: call.signature } } } },
          { contentBlockStop: { contentBlockIndex: 0 } },
        ]
      : []),
    ...halves(text).map((piece) => ({ contentBlockDelta: { contentBlockIndex: 0, delta: { text: piece } } })),
    ...(text ? [{ contentBlockStop: { contentBlockIndex: 0 } }] : []),
    ...(call
      ? [
          { contentBlockStart: { contentBlockIndex: 1, start: { toolUse: { toolUseId: call.id, name: call.name } } } },
          { contentBlockDelta: { contentBlockIndex: 1, delta: { toolUse: { input: call.input } } } },
          { contentBlockStop: { contentBlockIndex: 1 } },
        ]
      : []),
    { messageStop: { stopReason: bedrockReason({ ...reply, call }) } },
    { metadata: { usage: bedrockUsage } },
  ],
  keepAlive: { contentBlockDelta: { contentBlockIndex: 0, delta: { text: "" } } },
  outage: { internalServerException: { message: "Upstream broke" } },
  encode: eventFrame,
};

export const FORMATS = { chat, responses, anthropic, gemini, bedrock };
