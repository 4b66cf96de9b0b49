// An agent with five tools, and a model that answers at once, so that only the loop is left to measure.
import { compiled } from "./compiled.mjs";

export const TOOLS = ["tool0", "tool1", "tool2", "tool3", "tool4"];
export const DESCRIPTION = "Looks up the records of one kind.";
export const SYSTEM = "Answer with the help of your tools.";
export const lookUp = async ({ query }) => ({ items: [query, "second"], total: 2 });

const { createBench } = await compiled({
  name: "bench",
  signature: "question:string -> answer:string",
  systemPrompt: SYSTEM,
  maxTurns: 2000,
  functions: TOOLS.map((name) => ({
    name,
    description: DESCRIPTION,
    signature: "query:string, count?:integer -> items:string[], total:number",
  })),
});

/** Calls one tool a turn, and answers in text on the last. */
export function instantModel(turns) {
  const usage = { inputTokens: { total: 10 }, outputTokens: { total: 5 } };
  return {
    specificationVersion: "v3",
    provider: "instant",
    modelId: "instant",
    supportedUrls: {},
    async doGenerate({ prompt }) {
      const turn = prompt.length >> 1;
      const call = {
        type: "tool-call",
        toolCallId: `call${turn}`,
        toolName: TOOLS[turn % 5],
        input: '{"query":"tea","count":2}',
      };
      const [part, unified] = turn < turns ? [call, "tool-calls"] : [{ type: "text", text: "done" }, "stop"];
      return { content: [part], finishReason: { unified, raw: unified }, usage, warnings: [] };
    },
  };
}

export const DELTAS = 20;

/** The same replies as streams, each with `DELTAS` pieces of text before its call. */
export function streamingModel(turns) {
  const model = instantModel(turns);
  const text = Array.from({ length: DELTAS - 1 }, () => ({ type: "text-delta", id: "t", delta: "word " }));
  return {
    ...model,
    async doStream(request) {
      const { content, finishReason, usage } = await model.doGenerate(request);
      const parts = [
        { type: "stream-start", warnings: [] },
        { type: "text-start", id: "t" },
        ...text,
        { type: "text-delta", id: "t", delta: "done" },
        { type: "text-end", id: "t" },
        ...content.filter(({ type }) => type === "tool-call"),
        { type: "finish", finishReason, usage },
      ];
      const start = (controller) => {
        for (const part of parts) controller.enqueue(part);
        controller.close();
      };
      return { stream: new ReadableStream({ start }) };
    },
  };
}

export function instantAgent(turns, store, main = instantModel(turns)) {
  const functions = Object.fromEntries(TOOLS.map((name) => [name, lookUp]));
  return createBench({ models: { main }, functions, limits: { modelCalls: turns }, store });
}
