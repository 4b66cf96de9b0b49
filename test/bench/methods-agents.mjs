// The agents, the model and the stored sessions on which methods.bench.mjs times the runtime.
import { InputRequiredError } from "@agentc/core";
import { compiled } from "./compiled.mjs";
import { prose } from "./realistic-prose.mjs";

const lookUp = { name: "lookUp", description: "Finds rows.", signature: "query -> rows:Row[]" };
const refund = { name: "refund", description: "Pays back.", signature: "id -> receipt", approval: "required" };
const types = { Row: "id, total:number, tags:string[]" };

function catalogue(count) {
  const text = prose(count);
  const tool = (n) => ({ name: `tool${n}`, description: text.sentence(), signature: "id, limit?:integer -> text" });
  const group = (_, n) => ({
    namespace: `area${n}`,
    title: `Area ${n}`,
    description: text.sentence(),
    functions: Array.from({ length: 10 }, (_, k) => tool(k)),
  });
  const functions = Array.from({ length: count / 10 }, group);
  return { name: `tools${count}`, signature: "question -> answer", functionDiscovery: true, functions };
}

export const generated = await compiled(
  {
    name: "desk",
    description: "Answers questions.",
    signature: "question, rows?:Row[] -> answer",
    historyRounds: 5,
    maxTurns: 5000,
    types,
    functions: [lookUp, refund],
  },
  { name: "diary", signature: "question -> answer" },
  { name: "copier", signature: "question -> rows:Row[]", types },
  {
    name: "batch",
    signature: "queries:string[] -> found:integer[]",
    types,
    functions: [lookUp],
    steps: [
      { id: "all", each: "queries", do: [{ function: "lookUp", inputs: { query: "item" } }] },
      { return: { found: "all.map(one => one.rows.length)" } },
    ],
  },
  catalogue(20),
  catalogue(2000),
);

export const rows = (count) =>
  Array.from({ length: count }, (_, n) => ({
    id: `row-${n}`,
    total: n,
    tags: ["a rather ordinary tag", "x".repeat(40)],
  }));

/** A model that answers at once with `reply(prompt)`: a text, or a tool's name and arguments. It streams in pieces of 64. */
export function modelOf(reply) {
  const usage = { inputTokens: { total: 10 }, outputTokens: { total: 5 } };
  let calls = 0;
  const generate = ({ prompt }) => {
    const given = reply(prompt);
    const [part, unified] = Array.isArray(given)
      ? [
          { type: "tool-call", toolCallId: `c${calls++}`, toolName: given[0], input: JSON.stringify(given[1]) },
          "tool-calls",
        ]
      : [{ type: "text", text: given }, "stop"];
    return { content: [part], finishReason: { unified, raw: unified }, usage, warnings: [] };
  };
  function* parts(request) {
    const { content, finishReason } = generate(request);
    const [{ text, input = text, toolCallId: id = "t", toolName }] = content;
    const kind = toolName ? "tool-input" : "text";
    yield { type: `${kind}-start`, id, toolName };
    for (let at = 0; at < input.length; at += 64) yield { type: `${kind}-delta`, id, delta: input.slice(at, at + 64) };
    yield { type: `${kind}-end`, id };
    if (toolName) yield content[0];
    yield { type: "finish", finishReason, usage };
  }
  return {
    specificationVersion: "v3",
    provider: "instant",
    modelId: "instant",
    supportedUrls: {},
    doGenerate: async (request) => generate(request),
    doStream: async (request) => ({ stream: ReadableStream.from(parts(request)) }),
  };
}

export const ASK = { question: "Where is my order?" };
export const PAY = { question: "PAY it back." };

/** Calls one function, which for `PAY` needs an approval, and then answers. */
function deskReply(prompt) {
  const last = prompt.at(-1);
  if (last.role === "tool") return "It is on its way.";
  return last.content.some(({ text }) => text?.includes("PAY"))
    ? ["refund", { id: "r1" }]
    : ["lookUp", { query: "order" }];
}

export function desk({ reply = deskReply, found = rows(2), ...options } = {}) {
  const functions = { lookUp: () => ({ rows: found }), refund: () => ({ receipt: "paid" }) };
  return generated.createDesk({ models: { main: modelOf(reply) }, functions, ...options });
}

export const SCOPE = { scope: "user" };

/** Opens a round that waits for an approval, and gives the decisions that let it go on. */
export async function paused(agent, sessionId) {
  const error = await agent.forward(PAY, { ...SCOPE, sessionId }).catch((thrown) => thrown);
  if (!(error instanceof InputRequiredError)) throw error;
  return { decisions: { [error.requests[0].id]: true } };
}

/** Fills a store with `count` sessions of one round, and the session `long` of `count` rounds. */
export async function filled(store, count) {
  const agent = desk({ store });
  for (let n = 0; n < count; n += 10)
    await Promise.all(Array.from({ length: 10 }, (_, k) => agent.forward(ASK, { ...SCOPE, sessionId: `s${n + k}` })));
  for (let n = 0; n < count; n++) await agent.forward(ASK, { ...SCOPE, sessionId: "long" });
  return agent;
}

export async function drain(events) {
  for await (const event of events) if (event.type === "failed") throw new Error(event.error.message);
}
