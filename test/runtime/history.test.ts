import { describe, expect, it } from "vitest";
import { loadAgents } from "../support/project.js";
import { eventLog, failsWith } from "../support/runs.js";

const agents = await loadAgents({
  "agents/chat.yaml": {
    name: "chat",
    signature: "say:string, rules?:string(cache), clip?:audio -> reply",
    functions: [{ name: "look", description: "Looks.", signature: "->" }],
  },
});

const text = (text) => ({ type: "text", text });
const thought = { type: "reasoning", text: "Hm.", providerMetadata: { anthropic: { signature: "s" } } };
const look = { type: "tool-call", toolCallId: "a", toolName: "look", input: "" };
const stop = { unified: "stop", raw: "end_turn" };
const hi = { say: "hi" };
const inS = { sessionId: "s" };

/** An agent on a bare AI SDK model, which answers "ok" once its replies have run out. */
function chat(replies = [], options = {}) {
  const prompts = [];
  const next = ({ prompt }) => {
    prompts.push(prompt);
    const reply = replies.shift() ?? { content: [text("ok")] };
    if (reply instanceof Error) throw reply;
    return { finishReason: stop, ...reply };
  };
  const main = {
    specificationVersion: "v3",
    doGenerate: async (request) => next(request),
    ...(replies[0]?.parts && { doStream: async (request) => ({ stream: ReadableStream.from(next(request).parts) }) }),
  };
  return { prompts, agent: agents.createChat({ models: { main }, functions: { look() {} }, ...options }) };
}

const partsOf = (prompt, role) => prompt.filter((message) => message.role === role).flatMap(({ content }) => content);

describe("history stays fit to send", () => {
  it.each([
    [[thought], []],
    [[thought, text("\n")], []],
    [[text(" \n")], []],
    [[text("\n\n"), look], ["tool-call"]],
    [
      [thought, text("\n\n"), look],
      ["reasoning", "text", "tool-call"],
    ],
  ])("after a reply with nothing to read (%#)", async (content, kept) => {
    const { agent, prompts } = chat([{ content }]);
    await agent.forward(hi);
    expect(partsOf(prompts[1], "assistant").map((part) => part.type)).toEqual(kept);
  });

  it("after a file that the provider refused, and keeps one that it took", async () => {
    const { agent, prompts } = chat([new Error("Unsupported media type")]);
    const clip = (mimeType) => ({ ...hi, clip: { mimeType, data: "aGk=" } });
    await failsWith(agent.forward(clip("audio/odd"), inS), "model-failed");
    await agent.forward(clip("audio/wav"), inS);
    await agent.forward(hi, inS);
    expect(partsOf(prompts[2], "user").flatMap((part) => part.mediaType ?? [])).toEqual(["audio/wav"]);
    expect(prompts[2].slice(0, prompts[1].length)).toEqual(prompts[1]);
  });

  it("with at most four cache points, however many rounds mark an input", async () => {
    const { agent, prompts } = chat();
    for (let round = 0; round < 6; round++) await agent.forward({ ...hi, rules: "Be kind." }, inS);
    const counts = prompts.map((prompt) => partsOf(prompt, "user").filter((part) => part.providerOptions).length);
    expect(counts).toEqual([1, 2, 3, 4, 4, 4]);
  });

  it("when an input or an error ends in half a character", async () => {
    const cut = "🍵🍵".slice(0, 3);
    const functions = { look: () => Promise.reject(new Error(cut)) };
    const { agent, prompts } = chat([{ content: [look] }], { functions });
    await agent.forward({ say: cut });
    expect(partsOf(prompts[1], "user")[0].text).toContain("🍵\ufffd");
    expect(partsOf(prompts[1], "tool")[0].output.value).toBe("🍵\ufffd");
  });
});

describe("what provider packages leave unsaid", () => {
  it.each([
    ["other", "model_context_window_exceeded", "context-overflow"],
    ["length", "model_context_window_exceeded", "context-overflow"],
    ["length", "model_length", "context-overflow"],
    ["other", "error", "model-failed"],
    ["other", "malformed_model_output", "model-failed"],
  ])("a reply that ends for the reason %s (%s) is no success", async (unified, raw, code) => {
    const { agent } = chat([{ content: [text("Half a rep")], finishReason: { unified, raw } }]);
    await failsWith(agent.forward(hi), code, raw);
  });

  it("a server's own word for a normal end is one", async () => {
    const { agent } = chat([{ content: [text("Whole")], finishReason: { unified: "other", raw: "eos_token" } }]);
    expect(await agent.forward(hi)).toEqual({ reply: "Whole" });
  });

  const tooLong = "Your input exceeds the context window of this model. Please adjust your input and try again.";
  it.each([
    [{ message: "Too many tokens, please wait before trying again." }, "model-failed", 2],
    [{ type: "error", error: { code: "context_length_exceeded", message: tooLong } }, "context-overflow", 1],
    [{ type: "invalid_request_error", message: tooLong }, "context-overflow", 1],
  ])("throttling inside a stream is told from an overflow (%#)", async (error, code, calls) => {
    const reply = { parts: [{ type: "error", error }] };
    const { agent, prompts } = chat([reply, reply], { maxRetries: 1 });
    await failsWith(agent.forward(hi, eventLog()), code);
    expect(prompts).toHaveLength(calls);
  });
});
