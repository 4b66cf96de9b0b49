import * as ai7 from "ai";
import * as ai6 from "ai6";
import { expect, vi } from "vitest";

export const SDKS = [
  ["ai 6", ai6],
  ["ai 7", ai7],
];

const WAIT = { timeout: 20_000, interval: 5 };

export const plain = (value) => JSON.parse(JSON.stringify(value));

/** A model whose replies are lists of stream parts. A function among them is awaited, and may throw. */
export function partsModel(...replies) {
  async function* play(parts) {
    for (const part of parts) {
      if (typeof part === "function") await part();
      else yield typeof part === "string" ? { type: "text-delta", id: "t", delta: part } : part;
    }
    const unified = parts.some(({ type }) => type === "tool-call") ? "tool-calls" : "stop";
    yield { type: "finish", finishReason: { unified }, usage: { inputTokens: {}, outputTokens: {} } };
  }
  return {
    specificationVersion: "v3",
    provider: "test",
    modelId: "parts",
    supportedUrls: {},
    doGenerate: () => Promise.reject(new Error("This model only streams.")),
    doStream: async () => ({ stream: ReadableStream.from(play(replies.shift())) }),
  };
}

/** The official client on a handler, as `useChat` sets it up. It sends approvals by itself. */
export function page(sdk, handler, settings = {}) {
  const { origin = "http://localhost", agent = "desk", id = "c", user = "boss", messages = [], ...options } = settings;
  const api = `${origin}/agents/${agent}/chat`;
  const headers = { "x-user": user };
  const posts = [];
  const fetch = (url, init) => {
    if (init.body) posts.push(JSON.parse(init.body));
    if (posts.length > 200) throw new Error(`The client keeps posting: ${outline(state.messages).at(-1)}`);
    return handler(new Request(url, init));
  };
  const state = {
    status: "ready",
    messages,
    pushMessage: (message) => {
      state.messages = [...state.messages, structuredClone(message)];
    },
    replaceMessage: (index, message) => {
      state.messages = state.messages.with(index, structuredClone(message));
    },
    snapshot: structuredClone,
  };
  const chat = new sdk.AbstractChat({
    id,
    state,
    transport: new sdk.DefaultChatTransport({ api, headers, fetch }),
    sendAutomaticallyWhen: sdk.lastAssistantMessageIsCompleteWithApprovalResponses,
    ...options,
  });
  const history = async () => (await handler(new Request(`${api}/${encodeURIComponent(id)}`, { headers }))).json();
  return {
    chat,
    posts,
    history,
    say: (text, more = {}) => chat.sendMessage({ text, ...more }),
    shown: () => outline(chat.messages),
    /** Waits until the last message shows this. */
    shows: (text) => vi.waitFor(() => expect(outline(chat.messages).at(-1)).toContain(text), WAIT),
    /** Responds to each open approval in turn, and waits for the reply to go on and rest. */
    async decide(...responses) {
      const before = posts.length;
      const asked = chat.lastMessage.parts.filter((part) => part.state === "approval-requested");
      expect(asked).toHaveLength(responses.length);
      for (const [index, { approval }] of asked.entries()) {
        await chat.addToolApprovalResponse({ id: approval.id, ...responses[index] });
      }
      await vi.waitFor(() => expect(posts.length > before && /ready|error/.test(chat.status)).toBe(true), WAIT);
    },
    /** The history is valid, holds no secret, and equals what the client has built, less the parts marked as discarded. */
    async expectSameHistory() {
      const stored = await history();
      const kept = chat.messages.map((message) => ({ ...message, parts: message.parts.filter(isKept) }));
      expect(stored).toEqual(plain(kept));
      expect(JSON.stringify(stored)).not.toContain("SECRET");
      await sdk.validateUIMessages({ messages: stored.filter(({ parts }) => parts.length > 0) });
    },
    reload: async () => page(sdk, handler, { ...settings, messages: await history() }),
  };
}

const isKept = (part) => !part.providerMetadata?.agentc?.discarded;

/** A line for each message, with its texts and its calls' states. */
export function outline(messages) {
  const describe = (part) => {
    if (part.type === "text") return isKept(part) ? part.text : `~${part.text}~`;
    return part.type.startsWith("tool-") ? `${part.type.slice(5)}:${part.state}` : [];
  };
  return messages.map(({ parts }) => parts.flatMap(describe).join(" | "));
}
